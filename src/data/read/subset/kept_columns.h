// Finds the columns that --only keeps.
#pragma once

#include "data/table/name_index.h"
#include "data/table/reader.h"

BEGIN_C

// The columns to choose from: all those of a table's files, whatever their roles.
typedef struct {
    comm *ranks;
    const char *origin;        // what messages call the table
    const name_index *by_name; // it is empty if the columns have no names
    char *const *names;        // or NULL; any of them may be NULL too
    int64_t count;
    bool open_ended; // as in LibSVM, an index past the last column is no mistake
} column_offer;

// Not collective. `only` is a comma-separated list of names, indexes, patterns and files that list
// names. The caller frees `*kept`, which has an item for each column, after a failure too.
stave_status find_kept_columns(const column_offer *offer, const char *only, bool **kept);
// Not collective. Applies --only to a LibSVM file after its first pass. A column's index is its
// only name, so the others keep their places, and lose their entries.
stave_status keep_libsvm_columns(table_reader *reader, const char *only);

END_C
