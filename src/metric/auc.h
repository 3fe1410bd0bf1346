// The areas under the ROC curve (AUC) and the precision-recall curve (average precision).
//
// Rows with the same score are one point of a curve. The last of them carries the point's term.
#pragma once

#include "metric/classification.h"
#include "metric/ties.h"

SHARED bool ends_tie(const metric_pass *pass, int64_t at) {
    return at == pass->rows - 1 || pass->order.keys[at + 1] != pass->order.keys[at];
}

// The trapezoid between this point of the curve and the one before.
SHARED double auc_term(const metric_pass *pass, int64_t at) {
    if (!ends_tie(pass, at)) return 0;
    const int64_t *positives = pass->positives, *negatives = pass->negatives;
    const int64_t first = start_of_tie(pass->order.keys, 0, at), last = pass->rows - 1;
    const double width =
        (double)(negatives[at] - sum_before(negatives, first)) / (double)negatives[last];
    const double height =
        (double)(sum_before(positives, first) + positives[at]) / 2 / (double)positives[last];
    return pass->share * width * height;
}

// The recall that this point adds, times the precision here.
SHARED double average_precision_term(const metric_pass *pass, int64_t at) {
    if (!ends_tie(pass, at)) return 0;
    const int64_t *positives = pass->positives;
    const int64_t before = sum_before(positives, start_of_tie(pass->order.keys, 0, at));
    if (positives[at] == before) return 0;
    const double recall = (double)(positives[at] - before) / (double)positives[pass->rows - 1];
    const double right = (double)positives[at] / pass->positive_scale;
    const double wrong = (double)pass->negatives[at] / pass->negative_scale;
    return pass->share * recall * right / (right + wrong);
}

DEFINE_METRIC(auc, .spellings = "auc", .scope = SCOPE_CLASS, .outputs = FOR_EITHER,
              .higher_is_better = true, .check_label = check_probability_label);
DEFINE_METRIC(average_precision, .spellings = "average-precision aucpr", .scope = SCOPE_CLASS,
              .outputs = FOR_EITHER, .higher_is_better = true,
              .check_label = check_probability_label);
