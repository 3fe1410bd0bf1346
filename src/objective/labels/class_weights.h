// The total weight of each class, and the factors from --class-weights and --positive-weight.
#pragma once

#include "objective/labels/targets.h"

// Sums each class's row weights into `totals`, which has an item for each class.
stave_status class_totals(const labelled_rows *data, const float *targets, int64_t classes,
                          double *totals);
// Allocates each class's positive factor from --class-weights and --positive-weight, or gives NULL
// if neither is in use. The caller frees it even after a failure.
stave_status class_factors(const labelled_rows *data, const float *targets, const forest *model,
                           const stave_options *options, double **factors);
