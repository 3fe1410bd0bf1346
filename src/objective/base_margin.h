// The base margin, which is a model's margin before the first tree.
#pragma once

#include "objective/labels/targets.h"

// Sets a new model's base margins from --base-score, or else by the objective's rule. They stay
// zero if the rows have starting margins of their own.
stave_status base_margin_choose(const labelled_rows *data, const scored_rows *rows,
                                const stave_options *options, forest *model);
// Refuses a --base-score that is not the one that the model started from.
stave_status base_margin_check(const labelled_rows *data, const stave_options *options,
                               const forest *model);
