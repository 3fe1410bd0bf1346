// Warns if labels that differ become equal or inexact when they are read as classes or as float32.
//
// Neither function is collective, and one rank gives the warning. If the labels are words that all
// spell numbers, `word_numbers` has each word's number. Otherwise it is NULL.
#pragma once

#include "metric/rows.h"
#include "model/forest.h"

BEGIN_C

// For labels that are numbers. `classes` has their different values, ascending.
stave_status warn_of_merged_classes(const labelled_rows *data, const double *word_numbers,
                                    const double *classes, int64_t count);
// For regression and ranking, whose labels are rounded to float32.
void warn_of_rounded_labels(const labelled_rows *data, const double *word_numbers,
                            const forest *model);

END_C
