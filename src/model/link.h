// The link functions, which turn margins into predictions. Training and prediction both use them.
#pragma once

#include "base/arithmetic.h"
#include "options/objectives.h"

SHARED double sigmoid(double margin) {
    return 1 / (1 + exact_exp(-margin));
}

// The two numbers that normalise the softmax of one row.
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

// For every link but the softmax, which needs all of a row's margins.
SHARED double link_value(link_kind link, double margin) {
    return link == LINK_SIGMOID ? sigmoid(margin) : link == LINK_EXP ? exact_exp(margin) : margin;
}

// An insertion sort, since quantiles are few and seldom cross.
SHARED void sort_margins(double *margins, int64_t stride, int64_t outputs) {
    for (int64_t k = 1; k < outputs; k++) {
        const double margin = margins[k * stride];
        int64_t at = k * stride;
        for (; at > 0 && margins[at - stride] > margin; at -= stride)
            margins[at] = margins[at - stride];
        margins[at] = margin;
    }
}

// Turns one row's adjacent margins into its predicted values.
SHARED void apply_link(link_kind link, double *margins, int64_t outputs) {
    if (link == LINK_SORT) {
        sort_margins(margins, 1, outputs);
        return;
    }
    if (link != LINK_SOFTMAX) {
        for (int64_t k = 0; k < outputs; k++) margins[k] = link_value(link, margins[k]);
        return;
    }
    const softmax_norm norm = softmax_norm_of(margins, 1, outputs);
    for (int64_t k = 0; k < outputs; k++) margins[k] = softmax(margins[k], norm);
}
