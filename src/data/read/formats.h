// The readers of files, and the choice of their columns' roles.
#pragma once

#include "data/read/bytes.h"
#include "data/table/reader.h"

BEGIN_C

enum { TEXT_BLOCK_BYTES = 1 << 20 };

typedef struct {
    bool shared;     // by all ranks
    bool one_column; // an array may have one dimension
    int64_t block_bytes;
} file_use;

// table_open(), with the size of a text block, which changes no result.
stave_status table_open_in_blocks(comm *ranks, const char *path, const stave_options *options,
                                  int64_t block_bytes, table **out);

// Opens this rank's file, and is not collective. The caller frees `*out`, after a failure too.
stave_status open_reader(comm *ranks, const char *pattern, const stave_options *options,
                         file_use use, table_reader **out);
// Not collective. Adds what the options' other files, or FILE.query, say of the reader's rows.
stave_status read_side_files(const table_reader *reader, const stave_options *options,
                             int64_t block_bytes, row_facts *facts);

// Each reads the start of the file, and is not collective. `*out` starts as a bare reader that has
// its ranks, path and layout. It becomes the format's own, which takes over `file`.
stave_status text_open(table_reader **out, byte_file *file, const stave_options *options,
                       int64_t block_bytes);
stave_status npy_open(table_reader **out, byte_file *file, bool one_column);
stave_status parquet_open(table_reader **out, byte_file *file, const stave_options *options);
static inline bool reader_is_text(const table_reader *reader) {
    return reader->ops->line_of != NULL;
}
// Grows a bare reader into a zeroed struct of `size` bytes that starts with it.
stave_status reader_extend(table_reader **reader, size_t size, const reader_ops *ops);

// Collective over the federated job. Takes out of the options the columns that are other parties'.
stave_status sift_party_options(comm *job, const table_reader *reader, stave_options *options);

// What the options make of one rank's fields.
typedef struct {
    int64_t roles[ROLES];
    int64_t copies[ROLES]; // nameless fields that have the role if they equal another rank's
    bool *excluded;        // by field; the caller frees it
} field_plan;

// Collective. It also sets the reader's margin fields.
stave_status plan_fields(table_reader *reader, const char *origin, const stave_options *options,
                         field_plan *plan);
// The number of leading fields that are row indexes, which pandas and R write without a name.
int64_t index_fields(const table_reader *reader);

END_C
