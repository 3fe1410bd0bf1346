// Giving a new model the columns of the table that it is trained on.
#pragma once

#include "data/bin/shard.h"
#include "model/forest.h"

// Copies the columns' names and categories into a forest that has as many columns and no trees.
stave_status forest_take_schema(forest *model, const table_schema *schema);
