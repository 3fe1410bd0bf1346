// The steps of opening a table: choosing the file's format, giving its columns their roles, and
// reading the files that go with it.
#pragma once

#include "data/read/file_list.h"
#include "data/read/format.h"
#include "data/table/join/join.h"
#include "data/table/table.h"

BEGIN_C

enum { TEXT_BLOCK_BYTES = 1 << 20 };

// table_open(), with the size of a text block, which changes no result.
stave_status table_open_in_blocks(comm *ranks, const char *path, const stave_options *options,
                                  int64_t block_bytes, table **out);

// table_open(), for a table that may have several paths.
stave_status table_open_files(comm *ranks, table_paths paths, const stave_options *options,
                              table **out);

// table_open(), for a reader that is already open on every rank. It frees the reader if it fails.
stave_status table_open_reader(table_reader *reader, const stave_options *options, table **out);

// The steps of opening a table that a caller may replace.
typedef struct {
    comm *table_ranks; // the job that the table will belong to: the whole job, or comm_alone()
    // Collective over the whole job, once each rank has opened its file. It may change `options`.
    stave_status (*check_files)(comm *job, const table_reader *reader, stave_options *options);
    join_method join;
} open_hooks;

// table_open_files(), with the caller's own steps.
stave_status table_open_with(comm *job, table_paths paths, const stave_options *options,
                             const open_hooks *hooks, table **out);

// Opens this rank's file, and is not collective. The caller frees `*out`, after a failure too.
stave_status open_reader(comm *ranks, const char *pattern, const stave_options *options,
                         file_use use, table_reader **out);
// Not collective. Reads the files named by --label-file, --weight-file, --group-file and
// --margin-file, or else FILE.query, into the metadata.
stave_status read_side_files(const table_reader *reader, const stave_options *options,
                             int64_t block_bytes, row_metadata *metadata);

// Whether its file is text, or any of them is.
static inline bool reader_is_text(const table_reader *reader) {
    for (int64_t k = 0; reader->parts && k < reader->part_count; k++)
        if (reader->parts[k].reader->ops->line_of) return true;
    return reader->ops->line_of != NULL;
}

// The roles that the options give to one rank's fields.
typedef struct {
    int64_t roles[ROLES];
    int64_t fold;          // the field of --fold
    int64_t copies[ROLES]; // unnamed fields that get the role if they equal another rank's
    bool *excluded;        // by field; the caller frees it
} field_plan;

// Collective, except for a side file. It also sets the reader's margin fields.
stave_status plan_fields(table_reader *reader, const char *origin, const stave_options *options,
                         field_plan *plan);
// The reader's first pass over the fields of a plan. A column of folds takes a pass of its own.
stave_status read_planned_fields(table_reader *reader, const int64_t roles[ROLES], int64_t fold,
                                 row_metadata *metadata);
// The number of leading fields that are row indexes, which pandas and R write without a name.
int64_t index_fields(const table_reader *reader);

END_C
