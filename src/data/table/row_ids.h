// The IDs of a table's rows, which rank 0 keeps for the predictions' lines.
//
// When all ranks share one long file, its IDs go to a temporary file as they are read, so that
// memory does not grow with its length. A join needs all its IDs at once, so with one file a rank
// they stay in memory.
#pragma once

#include <stdio.h>

#include "comm/comm.h"
#include "data/table/text/text_pool.h"

BEGIN_C

// IDs in a temporary file.
typedef struct {
    FILE *file; // or NULL
    int64_t bytes;
    bool failed; // a write has failed, so later IDs stay in memory
} id_spill;

// It starts zeroed. Each ID is a string with its terminator.
typedef struct {
    char *name;          // of the ID column, or NULL if there is none
    id_spill spilled;    // the first IDs
    text_pool in_memory; // the rest
} row_ids;

// Moves `pending` to the temporary file once it has grown large. If the file cannot take it, this
// warns, naming the table's `path`, and leaves it in memory.
void row_ids_spill(row_ids *ids, text_pool *pending, const comm *ranks, const char *path);
// Drops the IDs in the temporary file, for a first pass that starts again.
void row_ids_forget(row_ids *ids);
void row_ids_clear(row_ids *ids);

// Goes through the IDs once. It comes from table_id_cursor().
typedef struct {
    const row_ids *ids;
    const char *path; // of the table, for messages
    int64_t row, at;  // of the next ID, and the bytes of all before it
    char *text;
    size_t capacity;
} id_cursor;

// Appends a row's ID as it was written, with a terminator. Rows must come in ascending order.
stave_status id_cursor_append(id_cursor *cursor, int64_t row, text_pool *out);
void id_cursor_clear(id_cursor *cursor);

END_C
