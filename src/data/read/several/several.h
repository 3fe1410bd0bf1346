// A reader made of several readers, its `parts`, whose files hold other columns of the same rows.
//
// It looks like the one table that a join of the files would give. Its rows are the first file's,
// less any that the join leaves out. Its fields are the files' fields side by side, without the
// later copies of the ID, label, weight and query.
//
// If the ranks share the files, first_pass() and find_words() are collective. scan() never is: a
// rank reads only the files that have the columns that it selected.
#pragma once

#include "data/read/file_list.h"
#include "data/read/formats.h"

BEGIN_C

// Opens this rank's files, and is not collective. One file gets its format's own reader. The caller
// frees `*out`, after a failure too.
stave_status open_files(comm *ranks, table_paths paths, const stave_options *options, file_use use,
                        table_reader **out);

// Once the fields have their roles, excludes the columns that describe PLINK's samples, and refuses
// or warns of features that suggest a mistake. It does nothing for a reader without parts.
stave_status several_finish_plan(table_reader *reader, field_plan *plan);

// ---- For the files of this folder ----

typedef struct {
    table_reader base;
    int unmatched; // an unmatched_option
    bool has_label_file;
    int64_t rows;
} several_reader;

static inline bool has_ids(const table_part *part) {
    return part->roles[ROLE_ID] != NO_FIELD;
}

// A part's failure may be one rank's alone, and the others must not go on to the next part.
static inline stave_status several_agree(const table_reader *reader, stave_status status) {
    return reader->shared ? comm_agree(reader->ranks, status) : status;
}

// Chooses the parts' fields that are the reader's, and names them.
stave_status several_lay_out(table_reader *reader, const stave_options *options);

// Tells a part what the table has told the whole reader: the features, categories and recodings.
// Call several_take_back() after the part's operation, and after a failure too.
stave_status several_lend(const table_reader *reader, const table_part *part);
void several_take_back(const table_part *part);

// The reader_ops of these names.
stave_status several_first_pass(table_reader *base, const int64_t roles[ROLES],
                                row_metadata *metadata);
stave_status several_scan(table_reader *base, pass *cells);

END_C
