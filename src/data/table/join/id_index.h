// Indexing a table's IDs for a join.
#pragma once

#include "data/table/reader.h"
#include "data/table/word_set.h"

BEGIN_C

// Adds the ID of the reader's next row to `ids`, which holds those of the rows before it. It fails
// if the ID is missing, or is there already.
stave_status join_add_id(table_reader *reader, const char *id, word_set *ids);

END_C
