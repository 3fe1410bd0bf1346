// What a table asks of the reader behind it, and the steps that all kinds of table share.
//
// A field is a column of one rank's file or array, counted with the label and the like.
#pragma once

#include <stdio.h>

#include "base/quote.h"
#include "data/table/column_choice.h"
#include "data/table/table.h"

BEGIN_C

enum { NO_FIELD = -1 };
enum { ROLE_LABEL, ROLE_WEIGHT, ROLE_ID, ROLE_GROUP, ROLES };
#define NO_ROLES                                                                                   \
    { NO_FIELD, NO_FIELD, NO_FIELD, NO_FIELD }

// Strings end to end, each with its terminator.
typedef struct {
    char *bytes;
    int64_t size, capacity;
} text_pool;

stave_status pool_append(text_pool *pool, const void *bytes, int64_t size);
// Appends a terminator too.
stave_status pool_add_text(text_pool *pool, const char *text, int64_t length);

typedef struct word_set word_set;
typedef struct lexicon lexicon;

// IDs in a temporary file: see data/table/row_ids.h.
typedef struct {
    FILE *file; // or NULL
    int64_t bytes;
    bool failed; // it takes no more
} id_spill;

// What a column holds. The first two are wishes, which its cells then settle.
typedef enum {
    COLUMN_UNKNOWN,
    COLUMN_CATEGORICAL,
    COLUMN_NUMBERS,
    COLUMN_NUMBERS_AND_WASTE, // it has words too, but only in rows of weight zero
    COLUMN_CODES,             // categories that are numbers
    COLUMN_WORDS,
} column_kind;

// What the opening pass finds. Whoever asked for it frees it, after a failure too.
typedef struct {
    int64_t rows;
    table_labels labels;
    float *weights;
    int64_t *group_start, groups;
    double *margins; // row-major
    int64_t margin_outputs;
    text_pool ids; // if the ranks share the file, on rank 0 alone
} row_facts;

void labels_clear(table_labels *labels);
void row_facts_clear(row_facts *facts);
// Each returns why a value cannot be used, as in "is negative", or NULL.
const char *label_fault(double label);
const char *weight_fault(double weight);

// One pass, in a reader's terms.
typedef struct {
    const int32_t *fields; // ascending
    int64_t field_count;
    const int32_t *field_places; // of a sparse table: each field's place in `fields`, or -1
    const int64_t *rows;         // NULL means all
    int64_t row_count;           // of the selected rows, even if that is all
    int64_t share_rows;          // if not zero, the ranks divide the rows: see table_scan_share()
    batch_sink sink;
    void *context;
    // Where integers first merged, or INT64_MAX: as a view's column, and as a field.
    int64_t merged_pick, merged_field;
    int64_t unseen_field; // the first with a word that is not among its categories, or INT64_MAX
} pass;

// The number of selected rows that come before `row`.
int64_t pass_rows_before(const pass *cells, int64_t row);

typedef struct table_reader table_reader;

typedef struct {
    // Files only. Counts the rows, and reads the margins and the field of each role that has one.
    stave_status (*survey)(table_reader *reader, const int64_t roles[ROLES], row_facts *facts);
    stave_status (*scan)(table_reader *reader, pass *cells);
    // Fills the set of each held column of COLUMN_WORDS, by the rows of positive weight. A reader
    // that `has_words` first settles the kinds. A set may stop growing past MAX_CATEGORIES.
    stave_status (*find_words)(table_reader *reader, const float *weights, uint8_t *kinds,
                               word_set *words);
    // Of a caller's data, or NULL. Sets `coded` in the lexicons, which hold a model's words.
    stave_status (*find_codes)(table *data);
    // Returns a row's line, or 0. NULL where there are no lines.
    int64_t (*line_of)(table_reader *reader, int64_t row);
    // Frees what the reader added to this struct.
    void (*close)(table_reader *reader);
    bool gives_numbers; // scan() leaves a number as it is, even in a column of words
} reader_ops;

// The first member of each reader's own struct.
struct table_reader {
    const reader_ops *ops;
    comm *ranks;
    bool shared;    // all ranks read this one table, so the operations are collective
    char *path;     // NULL for a caller's own data
    bool side_file; // it has only the labels, weights, queries or margins of another file's rows
    int64_t fingerprint[2]; // a file's size, and a checksum of its start
    int64_t fields;
    char **names;        // one a field, or NULL
    bool sparse;         // its batches are
    bool open_ended;     // the label is no field, and fields past the last are zero
    bool has_words;      // its cells are text, and can be words
    bool guessed_header; // no number or option shows that the first line is not a row
    word_set *first_row; // its cells, if it was inferred not to be a header
    bool spare_last; // the last field is nameless and always empty: perhaps a trailing separator

    // The table fills these in.
    int64_t *margin_fields, margin_count;
    int32_t *features; // the field of each column that this rank holds
    bool *needed;      // by field, once a model has been matched; NULL means every feature
    int64_t feature_count;
    int64_t *dropped, dropped_count; // over all ranks' fields, side by side
    char *id_name;
    text_pool ids;
    id_spill spilled_ids;  // those that come before `ids`
    int64_t *order;        // after a join, the file's row for each of the table's, or -1; else NULL
    recodings recoded;     // by field; the reader owns `columns`
    bool sink_on_device;   // the present pass's sink takes views of device memory
    bool gives_remainders; // a pass over text gives each number less its float32 value
    bool warned_of_merging, resolution_checked;
    unsigned unread_files; // a bit for each that has drawn its warning
    // By field, or NULL: its column_kind, and its categories.
    uint8_t *kinds;
    lexicon *lexicons;
    int32_t *word_fields; // those of COLUMN_WORDS, ascending
    int64_t word_field_count;
    bool quiet; // passes warn of nothing, as the categories are still to be settled
    bool warns_of_unseen;
    char *categorical, *numeric;       // the options, as typed
    int64_t *declared, declared_count; // the columns that a caller made categorical
    bool categories_found;             // the table's categories are those for training on it
};

// The IDs of a shared file are for rank 0 alone.
static inline bool reader_keeps_role(const table_reader *reader, int64_t role) {
    return role != ROLE_ID || !reader->shared || comm_rank(reader->ranks) == 0;
}

// The reader's scan(), with its numbers replaced wherever the table's categories call for it.
stave_status reader_scan(table_reader *reader, pass *cells);
// One pass, which is not collective, over some fields of an array as they are.
stave_status reader_scan_numbers(table_reader *reader, const int32_t *fields, int64_t count,
                                 batch_sink sink, void *context);
// The find_words() of an array of numbers. It fills the sets of COLUMN_WORDS that are not `coded`.
stave_status reader_find_number_words(table_reader *reader, const float *weights, uint8_t *kinds,
                                      word_set *words);

void reader_free(table_reader *reader);
// table_locate_row(), before there is a table.
void reader_locate_row(table_reader *reader, int64_t row, char *text, size_t bytes);

// Collective. Makes a table of a reader whose features are set, on which `status` is the outcome so
// far. It takes over the reader, even if it fails.
stave_status table_assemble(comm *ranks, stave_status status, table_reader *reader,
                            const char *origin, int64_t rows, table **out);
// Makes a feature of each field that is not marked in `excluded`, which may be NULL.
stave_status reader_set_features(table_reader *reader, const bool *excluded);

// Collective. Each gives every rank the values of the ranks that have them, which must agree.
stave_status table_share_labels(table *data);
stave_status table_share_weights(table *data);
stave_status table_share_groups(table *data);
stave_status table_share_margins(table *data);
// Collective. The same for the reader's IDs, which rank 0 keeps. `name` is NULL on a rank without.
stave_status table_share_ids(table *data, const char *name);

void table_forget_categories(table *data);

// Sets this rank's margins from a row-major array.
stave_status table_keep_margins(table *data, const double *by_row, int64_t outputs);
// Checks that queries of these sizes make up the rows, and allocates their starts.
stave_status group_starts_from_sizes(const int64_t *sizes, int64_t groups, int64_t rows,
                                     int64_t **starts);

column_names table_column_names(const table *data);
// A column's quoted name, or its index in the user's file.
quotation table_quote_column(const table *data, int64_t column);

END_C
