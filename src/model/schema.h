// Giving a new model the columns of the table that it is trained on, and the reverse.
#pragma once

#include "data/bin/shard.h"
#include "model/forest.h"

// Copies the columns' names and categories into a forest that has as many columns and no trees.
stave_status forest_take_schema(forest *model, const table_schema *schema);

// For continuing a model that has variants. Makes a new shard number and describe its columns as
// the model does. `found` has the shard's column for each of the model's, in the same order, or a
// number past its last. The shard's other columns must be ones that cannot be split.
stave_status shard_take_model_columns(shard *data, const forest *model, const int32_t *found);
