// The readers of files, and the choice of their columns' roles.
#pragma once

#include "data/read/bytes.h"
#include "data/reader.h"

BEGIN_C

enum { TEXT_BLOCK_BYTES = 1 << 20 };

// table_open(), with the size of a text block, which changes no result.
stave_status table_open_in_blocks(comm *ranks, const char *path, const stave_options *options,
                                  int64_t block_bytes, table **out);

// Each reads the start of the file, and is not collective. `*out` starts as a bare reader that has
// its ranks, path and layout. It becomes the format's own, which takes over `file`.
stave_status text_open(table_reader **out, byte_file *file, const stave_options *options,
                       int64_t block_bytes);
stave_status npy_open(table_reader **out, byte_file *file, bool one_column);
// Grows a bare reader into a zeroed struct of `size` bytes that starts with it.
stave_status reader_extend(table_reader **reader, size_t size, const reader_ops *ops);

// What the options make of one rank's fields.
typedef struct {
    int64_t roles[ROLES];
    int64_t copies[ROLES]; // nameless fields that have the role if they equal another rank's
    bool *excluded;        // by field; the caller frees it
} field_plan;

// Collective.
stave_status plan_fields(const table_reader *reader, const char *origin,
                         const stave_options *options, field_plan *plan);
// Whether the first field is the row index that pandas and R write without a name.
bool has_index_field(const table_reader *reader);

END_C
