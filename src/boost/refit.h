// Refits a model's leaf values to new rows, and keeps its splits.
#pragma once

#include "data/table/table.h"
#include "model/forest.h"

// Collective, with the contract of stave_refit(). It announces its own failure.
stave_status refit_model(const forest *model, table *source, const stave_options *options,
                         forest **out);

// Clamps a tree's leaf values, so that it rises with each column whose sign is 1, and falls with
// each whose sign is -1. A tree that was grown under those constraints is left as it is.
stave_status refit_keep_monotone(forest_node *nodes, int64_t count, const int8_t *signs);
