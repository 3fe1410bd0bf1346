// Warns where labels lose differences that matter on their way to becoming classes or targets.
//
// Neither function is collective, and one rank gives the warning. If the labels are words that all
// spell numbers, `spelt` has each word's number; otherwise it is NULL.
#pragma once

#include "metric/rows.h"
#include "model/forest.h"

BEGIN_C

// For labels that are numbers. `classes` has their different values, ascending.
stave_status warn_of_merged_classes(const labelled_rows *data, const double *spelt,
                                    const double *classes, int64_t count);
// For labels that are amounts, which are trained on and measured as float32.
void warn_of_rounded_labels(const labelled_rows *data, const double *spelt, const forest *model);

END_C
