// From margins to predicted values, for training and prediction alike.
#pragma once

#include "base/arithmetic.h"

SHARED double sigmoid(double margin) {
    return 1 / (1 + exact_exp(-margin));
}

// What the softmax of one row's margins is relative to.
typedef struct {
    double largest, sum; // sum of exp(margin - largest)
} softmax_norm;

// The row's margins lie `stride` apart.
SHARED softmax_norm softmax_norm_of(const double *margins, int64_t stride, int64_t classes) {
    softmax_norm norm = {margins[0], 0};
    for (int64_t k = 1; k < classes; k++)
        if (margins[k * stride] > norm.largest) norm.largest = margins[k * stride];
    for (int64_t k = 0; k < classes; k++) norm.sum += exact_exp(margins[k * stride] - norm.largest);
    return norm;
}

SHARED double softmax(double margin, softmax_norm norm) {
    return exact_exp(margin - norm.largest) / norm.sum;
}
