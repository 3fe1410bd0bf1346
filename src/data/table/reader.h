// The interface between a table and the reader that supplies its rows, from a file or from a
// caller.
//
// A *field* is any column of one rank's file or array, including those with a role, such as the
// label. A table's *columns* are only the features. A *word* is a cell that holds a string.
#pragma once

#include <stdio.h>

#include "base/quote.h"
#include "data/table/batch/batch.h"
#include "data/table/category/categories.h"
#include "data/table/labelled_rows.h"
#include "data/table/row_ids.h"
#include "data/table/word_set.h"

BEGIN_C

enum { NO_FIELD = -1 };
enum { ROLE_LABEL, ROLE_WEIGHT, ROLE_ID, ROLE_GROUP, ROLES };
#define NO_ROLES                                                                                   \
    { NO_FIELD, NO_FIELD, NO_FIELD, NO_FIELD }

// What a column holds. The first two are provisional: reading the cells turns them into one of the
// others.
typedef enum {
    COLUMN_UNKNOWN,
    COLUMN_CATEGORICAL,
    COLUMN_NUMBERS,
    COLUMN_NUMBERS_IGNORING_WORDS, // it has words too, but only in rows of weight zero
    COLUMN_CODES,                  // categories that are numbers
    COLUMN_WORDS,
} column_kind;

// What the first pass over a file reads: all that is known of its rows apart from their features.
// The caller of first_pass() clears it, after a failure too.
typedef struct {
    int64_t rows;
    table_labels labels;
    table_labels folds; // from read_fold_column()
    float *weights;
    int64_t *group_start, groups;
    double *margins; // row-major
    int64_t margin_outputs;
    text_pool ids; // if the ranks share the file, on rank 0 alone
    // If a .fam repeats an ID, a checksum of its families' and individuals' IDs, and else 0. Equal
    // lists of `ids` are the same rows only if this is equal too.
    uint32_t families;
} row_metadata;

void row_metadata_clear(row_metadata *metadata);

// One pass over a reader's cells: which to read, where to send them, and what to warn of
// afterwards.
typedef struct {
    const int32_t *fields; // ascending
    int64_t field_count;
    const int32_t *field_places; // of a sparse table: each field's index in `fields`, or -1
    const int64_t *rows;         // NULL means all
    int64_t row_count;           // the number of selected rows, also when `rows` is NULL
    int64_t share_rows;          // if not zero, the ranks divide the rows: see table_scan_share()
    batch_sink sink;
    void *context;
    // The first column with an integer that float32 cannot tell from its neighbours, or INT64_MAX.
    // A reader sets either: the first is an index into `fields`, and the second is a field.
    int64_t merged_pick, merged_field;
    int64_t unseen_field; // the first with a word that is not among its categories, or INT64_MAX
} pass;

// The number of selected rows that come before `row`.
int64_t pass_rows_before(const pass *cells, int64_t row);

typedef struct table_reader table_reader;
typedef struct category_lookup category_lookup;
struct stave_table;

typedef struct {
    const char *name; // of a file format, as in "x is a Parquet file"
    // Files only. Counts the rows, and reads the margins and the field of each role that has one.
    stave_status (*first_pass)(table_reader *reader, const int64_t roles[ROLES],
                               row_metadata *metadata);
    stave_status (*scan)(table_reader *reader, pass *cells);
    // Collects the distinct words of each column of COLUMN_WORDS, from the rows of positive weight.
    // `kinds` and `words` have an item for each column that this rank holds. A reader that
    // `has_words` first decides the kinds. A set may stop growing once it is past MAX_CATEGORIES.
    stave_status (*find_words)(table_reader *reader, const float *weights, uint8_t *kinds,
                               word_set *words);
    // Only for a caller's data, and else NULL. Where a model has words and the caller passes
    // numbers, it decides whether those are codes, and sets `coded` in the column's lookup.
    stave_status (*find_codes)(struct stave_table *data);
    // Returns a row's line number, or 0 if it is not found. It is NULL for a format that is not
    // text.
    int64_t (*line_of)(table_reader *reader, int64_t row);
    // If not NULL, it describes a row's place for messages.
    void (*locate_row)(const table_reader *reader, int64_t row, char *text, size_t bytes);
    // Frees what the reader added to this struct.
    void (*close)(table_reader *reader);
    bool gives_numbers;      // scan() leaves a number as it is, even in a column of words
    bool transposes;         // its format honours --transposed
    bool reads_skipped_rows; // a pass over a few rows costs about as much as one over all
} reader_ops;

// What the options, and then any model, make of a reader's fields.
typedef struct {
    int32_t *features; // the field of each feature column that this rank holds
    int64_t feature_count;
    int64_t features_before; // in the earlier files, if the reader is a part of another
    int64_t *margin_fields, margin_count;
    // If the label has several columns, their fields, the first of which has ROLE_LABEL.
    int64_t *label_fields, label_count;
    int64_t *dropped, dropped_count; // the fields that are not features, counted over all ranks
    bool *needed;      // by field: whether the model uses it; NULL means every feature
    recodings recoded; // by field, for a model from another library; the reader owns `columns`
} field_use;

// Which fields are categorical, and how to find the category of a cell.
typedef struct {
    // What the user asked for. It lasts as long as the reader.
    char *categorical_option, *numeric_option; // --categorical and --numeric, as typed
    int64_t *declared, declared_count;         // the columns given to table_set_categorical()

    // What the rows or a model showed. It lasts until table_forget_categories().
    uint8_t *kinds;           // by field: a column_kind; NULL if all fields are plain numbers
    category_lookup *lookups; // by field; NULL when `kinds` is
    int32_t *word_fields;     // the fields of COLUMN_WORDS, ascending
    int64_t word_field_count;
    bool found; // they were found in the table's own rows, so it is ready for training
} field_categories;

// The views that a sink takes as they are. It gets any other as a plain copy on the host.
typedef struct {
    bool device_memory;
    bool words; // in host memory
} allowed_views;

// How the pass in progress hands over its cells. Whoever sets one clears it after the pass.
typedef struct {
    allowed_views views;
    bool gives_remainders; // a text reader gives each number minus its float32 value
} pass_mode;

// One file of a table whose columns are in several. See data/read/several/several.h.
typedef struct {
    table_reader *reader; // its `order` gives its row for each of the whole reader's
    int64_t rows;         // in its file
    int64_t first, count; // which of the whole reader's fields it has
    int32_t *fields;      // its own field for each of those
    int64_t roles[ROLES]; // its field that has each role's name, even if that is a hidden copy
} table_part;

// The members that all readers have. It is the first member of each format's own struct.
struct table_reader {
    const reader_ops *ops;
    comm *ranks;
    bool shared;    // all ranks read this one table, so the operations are collective
    char *path;     // NULL for a caller's own data
    bool side_file; // it has only the labels, weights, queries or margins of another file's rows
    int64_t fingerprint[2]; // a file's size, and a checksum of its start
    int64_t fields;
    char **names;          // one a field, or NULL
    char **variants;       // one a field, or NULL: see variant/variant.h
    int64_t sample_fields; // the first fields, which are never features: those of a PLINK .fam
    bool sparse;           // its batches are
    bool open_ended;       // as in LibSVM: the label is not a field, and fields past the last are 0
    bool has_words;        // its cells are text, and can be words
    bool codes_missing;    // it has only numbers, and --missing names one of them
    bool guessed_header;   // the first line was taken as a header only because it is all words
    word_set *first_row;   // the first line's cells, if it was inferred not to be a header
    bool empty_last_field; // the last field is nameless and always empty: perhaps a trailing
                           // separator

    table_part *parts; // if it is made of several readers, and else NULL
    int64_t part_count;
    bool is_part; // of another reader: scan() is then never collective

    // The table fills these in, and the format only reads them.
    field_use use;
    field_categories categories;
    row_ids row_ids;
    int64_t *order; // after a join, the file's row for each of the table's, or -1; else NULL
    pass_mode pass_mode;
};

// Whether scan() rounds to float32, and so must itself recode numbers or give their remainders.
static inline bool reader_gives_floats(const table_reader *reader) {
    return reader->ops->line_of || reader->parts;
}

// For a reader that has parts: the one that has a field.
const table_part *reader_part_of(const table_reader *reader, int64_t field);

// Whether this is the one rank that keeps the file's IDs and gives its warnings.
static inline bool reader_is_root(const table_reader *reader) {
    return !reader->shared || comm_rank(reader->ranks) == 0;
}

// Whether this rank should keep a role's values. Only rank 0 keeps the IDs of a shared file.
static inline bool reader_keeps_role(const table_reader *reader, int64_t role) {
    return role != ROLE_ID || reader_is_root(reader);
}

// For a first pass: the number of the label's columns if it has several, and otherwise 0.
static inline int64_t reader_several_labels(const table_reader *reader,
                                            const int64_t roles[ROLES]) {
    return roles[ROLE_LABEL] != NO_FIELD && reader->use.label_count > 1 ? reader->use.label_count
                                                                        : 0;
}

// A first pass starts with this, which gives the labels the number and names of those columns.
stave_status reader_name_labels(const table_reader *reader, const int64_t roles[ROLES],
                                table_labels *labels);

// A first pass calls this after it has added to `ids`, so that they need not all stay in memory.
void reader_spill_ids(table_reader *reader, text_pool *ids);

// Runs the reader's scan(), and replaces numbers with codes in the columns whose categories need
// it.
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

// Makes a feature of each field that is not set in `excluded`, which may be NULL.
stave_status reader_set_features(table_reader *reader, const bool *excluded);

END_C
