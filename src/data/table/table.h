// A table, whatever it is read from: its shape, its labels and weights, and passes over its cells.
//
// Feature columns are numbered from 0 over the whole job, without the label, weight, ID and ignored
// columns. One file a rank numbers them in rank order. A table may belong to one rank alone, within
// a larger job: its `ranks` is then comm_alone(), and "every rank" below means that one rank.
#pragma once

#include "base/quote.h"
#include "comm/comm.h"
#include "data/table/batch/batch.h"
#include "data/table/category/categories.h"
#include "data/table/column_choice.h"
#include "data/table/column_span.h"
#include "data/table/labelled_rows.h"
#include "data/table/recoding.h"
#include "data/table/row_ids.h"

BEGIN_C

// What a table has warned of, so that each warning comes once however many passes there are.
typedef struct {
    bool quiet;             // passes warn of nothing, because the categories are not final yet
    bool watches_unseen;    // the next pass that meets a category unknown to the model will warn
    bool warned_of_merging; // of integers that float32 cannot tell apart
    bool warned_of_alleles; // that cannot be compared with a model's
    bool resolution_checked;
    unsigned unread_files; // a bit for each kind of file, such as FILE.weight, that was warned of
} table_warnings;

// How a table's variants differ from those of the model that it was matched to. Passes give 2 - x
// for a variant whose alleles are swapped. A variant that the model needs and the table lacks gets
// an *absent column*, whose values are all missing. Those are numbered after the table's own
// columns, and any rank can read them.
typedef struct {
    double absent_limit; // the value of --max-absent-variants
    uint32_t reported;   // a checksum of the latest report, so that it is not given twice

    // These last until table_forget_alignment().
    bool *hidden;  // by column, or NULL: passes give missing values in place of these columns'
    bool *swapped; // by column; NULL if none is
    int64_t absent_columns;
} variant_alignment;

typedef struct stave_table {
    comm *ranks;
    stave_layout layout;
    int64_t rows, columns;        // the same on every rank
    int64_t first_held, end_held; // the columns this rank can read: all, for a whole table
    char **names;                 // of all columns, on every rank; NULL without a header
    char **variants;              // likewise, or NULL: see variant/variant.h
    categories *categories;       // of all columns, on every rank, once found or matched; or NULL
    bool sparse;                  // this rank's batches are sparse, so use batch_read_sparse()
    labelled_rows meta;
    int64_t file_rows, matched_rows; // the rows in this rank's file, and those that a join kept
    int lead;                        // the rank whose row order a join took, or -1 without a join
    // On rank 0 of a job that asks servers, [server][row]: where each lists the row, or -1.
    int32_t *server_positions;
    bool compared; // with the tables of the other organisations that train with this one
    table_warnings warnings;
    variant_alignment alignment;
    struct table_reader *reader;
} table;

// The cells of one pass.
typedef struct {
    const int32_t *columns; // ascending, and held by this rank; ranks choose their own, or none
    int64_t column_count;
    const int64_t *rows; // ascending, and the same on every rank; NULL means all rows
    int64_t row_count;
} selection;

// Collective. Counts the rows, and reads the labels, weights and IDs that the options name.
stave_status table_open(comm *ranks, const char *path, const stave_options *options, table **out);
// Collective.
stave_status table_from_source(comm *ranks, const stave_source *source, stave_layout layout,
                               table **out);
stave_status table_from_batch(comm *ranks, const stave_batch *array, const char *const *names,
                              stave_layout layout, table **out);
stave_status table_from_arrow(comm *ranks, struct ArrowArrayStream *stream, stave_layout layout,
                              table **out);
stave_status table_set_words(table *data, const stave_words *lists, int64_t count);
// Makes the numbers in a caller's batches match a model's words by value, and not as codes.
void table_match_by_value(table *data);
stave_status table_set_label_words(table *data, const char *const *labels, int64_t rows);
stave_status table_set_labels(table *data, const double *labels, int64_t rows);
// `labels` is row-major, and `names` may be NULL. One column is the same as table_set_labels().
stave_status table_set_label_columns(table *data, const double *labels, int64_t rows,
                                     int64_t columns, const char *const *names);
stave_status table_set_weights(table *data, const double *weights, int64_t rows);
// Collective. As with labels and weights, a rank that lacks them passes NULL. `sizes` has the
// number of rows in each query, and `margins` is row-major.
stave_status table_set_groups(table *data, const int64_t *sizes, int64_t groups);
stave_status table_set_margins(table *data, const double *margins, int64_t rows, int64_t outputs);
// Collective. The categorical columns are all that any rank lists, as numbered over the whole job.
stave_status table_set_categorical(table *data, const int64_t *columns, int64_t count);
void table_free(table *data);

// Collective. One pass. A rank that selects no columns still gets its batches, with no cells.
// The sink may call collectives if it does so at row counts that all ranks agree on, such as after
// every 4,096 rows: a reader that has collectives of its own cuts batches alike on all ranks.
stave_status table_scan(table *data, const selection *cells, batch_sink sink, void *context);

// While this is allowed, a caller's dense array in device memory is not copied to the host: sinks
// get views of it, which they read with batch_gather().
void table_allow_device_views(table *data, bool allowed);
// The same for a caller's array of words in host memory, which sinks read with batch_read().
void table_allow_word_views(table *data, bool allowed);

// Collective. One pass over a whole table that divides the rows between the ranks, which all select
// the same columns, and every row. It goes in rounds. In each, every rank's sink is called exactly
// once, with at most `most_rows` rows and perhaps none, so it may call collectives. `first` is the
// batch's first row; a round's batches, in rank order, are the table's next rows.
stave_status table_scan_share(table *data, const selection *cells, int64_t most_rows,
                              batch_sink sink, void *context);

// The columns of a model, or of the table that it is trained on. It owns nothing.
typedef struct {
    int64_t columns;
    char *const *names, *const *variants; // either may be NULL
    const bool *used;
    // Where the training file had columns that were not features, ascending, so that a file without
    // a header may have them or not.
    const int64_t *dropped;
    int64_t dropped_count;
} model_columns;

// The model_columns of a forest or a table_schema.
#define MODEL_COLUMNS(of, is_used)                                                                 \
    (&(model_columns){(of)->columns, (of)->names, (of)->variants, is_used, (of)->dropped,          \
                      (of)->dropped_count})

// Collective. Finds a model's columns in the table. found[i] becomes the table's column for the
// model's column i, or -1 where used[i] is false. It goes by variant where both have variants, by
// name where both have names, and else by position. It may widen the table: a LibSVM file has zeros
// in the columns that it never mentions.
stave_status table_match_columns(table *data, const model_columns *model, int32_t *found);

// Collective. The same, if only the columns in `own` are in this table. The arrays still cover all
// columns, and the others are not found.
stave_status table_match_own_columns(table *data, column_span own, const model_columns *model,
                                     int32_t *found);

// Whoever has matched a table to a model calls this after the last pass for that model.
void table_forget_alignment(table *data);

// Whether this rank reads a matched column, where each rank has its own. Rank 0 takes the absent.
static inline bool table_holds(const table *data, int64_t column) {
    if (column >= data->columns) return comm_rank(data->ranks) == 0;
    return column >= data->first_held && column < data->end_held;
}

// How many columns a pass on this rank can select.
static inline int64_t table_readable_columns(const table *data) {
    return data->end_held - data->first_held + data->alignment.absent_columns;
}

// These three are collective, and set `categories`, which passes then go by.
// For training: finds the categories in the rows of positive weight, unless that has been done.
stave_status table_find_categories(table *data);
// For prediction: takes a model's categories, or NULL. `found` is from table_match_columns().
stave_status table_match_categories(table *data, int64_t columns, const categories *known,
                                    const int32_t *found);
// For training a model further: finds the categories, and adds the model's to them.
stave_status table_extend_categories(table *data, int64_t columns, const categories *known,
                                     const int32_t *found);

// The hash tables of one model's categories, which are built when they are first needed. It starts
// zeroed.
typedef struct {
    struct category_lookup *lookups; // by the model's column
    int64_t count;
} lookup_cache;

// Collective. Like table_match_categories(), but it leaves `categories` unset and borrows from the
// cache, so its time does not grow with their number. Undo it before you clear the cache.
stave_status table_borrow_categories(table *data, int64_t columns, const categories *known,
                                     const int32_t *found, lookup_cache *cache);
void lookup_cache_clear(lookup_cache *cache);

// Undoes any of those four.
void table_forget_categories(table *data);

// While this is set, passes do not warn of unknown categories or of rounding.
void table_set_quiet(table *data, bool quiet);

// Makes a text table recode `count` columns as it parses them, because afterwards they are already
// rounded to float32. `columns` are the table's, or -1, and a count of 0 turns recoding off. `done`
// is set if the table will recode; otherwise the caller must.
stave_status table_recode(table *data, recodings how, const int32_t *columns, int64_t count,
                          bool *done);

// The positions of the file's columns that are not features, which a model without names keeps as
// `dropped`. The table owns the list.
const int64_t *table_dropped_columns(const table *data, int64_t *count);

// The job that the caller opened, even if the table belongs to one of its ranks alone.
static inline comm *table_job(const table *data) {
    return comm_whole(data->ranks);
}

// Warns, once for each, of files such as FILE.weight that lie beside the table and are not read.
// For a table that is only scored, just the files of margins matter.
typedef enum { TABLE_SCORED, TABLE_LABELLED, TABLE_VALIDATION } table_use;
void table_warn_of_unread_files(table *data, table_use use);
// Warns if the column PHENOTYPE of a PLINK .raw file is among the features.
void table_warn_of_phenotype(const table *data);

// The ID column's name, or NULL if there is none. The same on every rank.
const char *table_id_name(const table *data);

// A cursor over the IDs, for rank 0. Clear it after use.
id_cursor table_id_cursor(const table *data);

column_names table_column_names(const table *data);
// A column's quoted name, or its index in the user's file.
quotation table_quote_column(const table *data, int64_t column);

// Says where a row is, for a message: "train.csv line 12", or "row 11".
void table_locate_row(const table *data, int64_t row, char *text, size_t bytes);

END_C
