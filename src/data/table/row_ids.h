// The IDs of a table's rows, which rank 0 keeps for the predictions' lines.
//
// Those of one long table go to a temporary file as they are read, so that memory does not follow
// its length. A join needs all its IDs at once, so those of one file a rank stay in memory.
#pragma once

#include "data/table/reader.h"

BEGIN_C

// For a survey, after it has added to `ids`. Empties them if they have grown large, or warns that
// the file cannot take them.
void row_ids_spill(table_reader *reader, text_pool *ids);
// Drops those that were spilled.
void row_ids_forget(table_reader *reader);

// Goes through a table's IDs, once. It starts zeroed but for `data`.
typedef struct {
    const table *data;
    int64_t row, at; // of the next ID, and the bytes of all before it
    char *text;
    size_t capacity;
} id_cursor;

// Appends a row's ID as it was written, with a terminator. Rows must come in ascending order.
stave_status id_cursor_append(id_cursor *cursor, int64_t row, text_pool *out);
void id_cursor_clear(id_cursor *cursor);

END_C
