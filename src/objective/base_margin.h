// A model's margins before any tree.
#pragma once

#include "objective/labels/targets.h"

// Sets a new model's from --base-score, or else to the best constants. They stay zero where the
// rows have starting margins of their own, or the objective has no best constant.
stave_status base_margin_choose(const labelled_rows *data, const float *targets,
                                const stave_options *options, forest *model);
// Refuses a --base-score that is not the one that the model started from.
stave_status base_margin_check(const labelled_rows *data, const stave_options *options,
                               const forest *model);
