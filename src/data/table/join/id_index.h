// Indexing a table's IDs for a join.
#pragma once

#include "data/table/reader.h"
#include "data/table/word_set.h"

BEGIN_C

// Adds the ID of the reader's next row to `ids`, which holds those of the rows before it. It fails
// if the ID is missing, or is there already.
stave_status join_add_id(table_reader *reader, const char *id, word_set *ids);
// The number of an ID in such a set, or -1.
int32_t join_find_id(const word_set *ids, const char *id);
// The length of the part of an ID that is compared. A program that reads integers as floats writes
// 17 as 17.0, so zeros after a decimal point are left out.
int64_t join_id_length(const char *id);

// For messages. These count rows in the reader's order, if it has one.
stave_status join_refuse_duplicate(table_reader *reader, const char *id, int64_t row,
                                   int64_t first);
void join_locate_row(table_reader *reader, int64_t row, char place[PLACE_BYTES]);

END_C
