// Decides which way a value goes at a split. Every way of predicting uses these functions.
#pragma once

#include "base/arithmetic.h"
#include "model/forest.h"

// What the rank that has a split's column finds out about a value. The two are never both true.
typedef struct {
    bool left, missing;
} split_answer;

// `value` has been through saturate().
SHARED split_answer ask_split(float value, float threshold) {
    const split_answer answer = {value <= threshold, value != value};
    return answer;
}

// `values` are the column's categories. They are usually consecutive, which saves the search.
SHARED split_answer ask_set(float value, const float *values, int32_t count, const uint32_t *set) {
    const float past_first = value - values[0];
    const int32_t guess = past_first >= 0 && past_first < (float)count ? (int32_t)past_first : 0;
    const int32_t code = values[guess] == value ? guess : category_code(values, count, value);
    const split_answer answer = {code != NO_CATEGORY && set_has(set, code), code == NO_CATEGORY};
    return answer;
}

// The child to go to, given the left one.
SHARED uint32_t route(split_answer answer, bool missing_left, uint32_t left) {
    return left + !(answer.left | (answer.missing & missing_left));
}
