// Which way a value goes at a split, for every way of predicting.
#pragma once

#include "base/arithmetic.h"

// The two facts that a split's owner knows of a value. They are never both true.
typedef struct {
    bool at_most, missing;
} split_answer;

// `value` has been through saturate().
SHARED split_answer ask_split(float value, float threshold) {
    const split_answer answer = {value <= threshold, value != value};
    return answer;
}

// The child to go to, given the left one.
SHARED uint32_t route(split_answer answer, bool missing_left, uint32_t left) {
    return left + !(answer.at_most | (answer.missing & missing_left));
}
