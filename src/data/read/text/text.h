// The reader of text tables, whose ranks and threads each parse different blocks of records.
//
// Opening infers the format from the first lines (sniff.c), cuts the file into blocks (index.c) and
// counts their rows (first_pass.c). Training then finds the columns of words (csv/kinds.c). Each
// later pass converts cells to floats (scan.c). A text_format, CSV or LibSVM, reads one record.
#pragma once

#include "data/read/bytes.h"
#include "data/read/text/cell_cache.h"
#include "data/table/reader.h"

BEGIN_C

// A stretch of the file that holds whole records. It ends where the next block starts.
typedef struct {
    int64_t offset, line, row;
    bool plain; // it has only numbers and empty cells
} text_block;

// One thread's buffers: the block that it has loaded, and the outcome of its work on it.
typedef struct {
    char *text;
    int64_t size, capacity;
    int64_t block;                 // whose text it holds, or -1
    int64_t next_row, next_offset; // where the last conversion in that block ended
    text_pool scratch;
    cell_cache_entry *cache; // of this pass
    cell *margins, *labels;  // of the record that the first pass is reading
    stave_status status;
    char message[MESSAGE_BYTES];
} text_slot;

// What the first pass learns from one record.
typedef struct {
    cell roles[ROLES];
    int64_t fields;   // of a sparse record: one more than its highest index
    bool last_filled; // the last cell is not empty
} record_info;

// The fields to convert.
typedef struct {
    int32_t *fields;   // ascending
    int32_t *index_of; // each field's index among them, or -1
    int64_t count;
} field_picks;

// Where one thread's values go, and what it has met: see `pass`.
typedef struct {
    const field_picks *picks;
    float *dense;        // the next row, for delimited text
    sparse_rows *sparse; // to append to, for LibSVM
    text_slot *slot;
    int64_t merged_field, unseen_field;
} conversion;

typedef struct text_reader text_reader;

// How one format reads a record. The caller puts the file and line in front of a failure's message,
// so that starts with ": " or ", column 3: ".
typedef struct {
    bool (*is_row)(const text_reader *reader, const record *line);
    // Checks the record's form.
    stave_status (*inspect)(const text_reader *reader, const record *line, text_slot *slot,
                            record_info *info);
    stave_status (*convert)(const text_reader *reader, const record *line, conversion *out);
} text_format;

extern const text_format csv_format, libsvm_format;

struct text_reader {
    table_reader base;
    byte_file file;
    const text_format *format;
    dialect form;
    text_block start;           // of the first row
    int64_t cells;              // in a delimited record
    bool extra_empty;           // a record may have more, if they are empty
    bool keeps_separator_lines; // a record of separators alone is a row of missing values
    bool keeps_empty;           // so is an empty line: see empty_lines.h
    bool expects_labels;        // the options name labels, in this file or another
    bool labelled;              // sparse records start with a label
    int64_t roles[ROLES];       // their fields
    bool *kept; // NULL, or by field of a LibSVM file: whether --only keeps its entries
    int64_t kept_count;

    // For suspicious_rows.c.
    text_pool header; // the header's text, if it is all words
    int32_t *watched; // the fields in which 1.200 may mean 1200, ascending
    int64_t watched_count;
    bool warned, warned_of_empty; // by an earlier run of the first pass

    int64_t block_bytes;
    text_block *blocks; // one more than their count, for the end
    int64_t block_count, block_capacity;

    // The ranks that parse this file: all of them if it is shared, and else this one alone, as rank
    // 0 of 1. In each round, each takes up to `slot_count` blocks, in rank order.
    int rank_count, rank, threads;
    text_slot *slots;
    int64_t slot_count;
};

// The value that a pass gives for a number, if the reader recodes or `gives_remainders`.
static inline double text_adjust(const table_reader *base, int64_t field, double value) {
    return base->pass_mode.gives_remainders ? value - saturate(value)
                                            : recode(base->use.recoded, field, value);
}

// Whether the first records are LibSVM's, and if so what they show.
typedef struct {
    bool labelled;
    bool like_times; // every entry could be a time of day, as 8:30 could
} libsvm_traits;
bool libsvm_recognise(const char *begin, const char *end, libsvm_traits *traits);

// The find_words() of a LibSVM file. It is not collective.
stave_status libsvm_find_words(text_reader *reader, const float *weights, const uint8_t *kinds,
                               word_set *words);

// Sets the format, form, start, fields and names.
stave_status text_sniff(text_reader *reader, const stave_options *options);
// The part of that which is for delimited text. `*at` moves to the first row.
stave_status csv_sniff(text_reader *reader, const stave_options *options, const char **at,
                       const char *end);

// These are collective over the ranks that share the file.
stave_status text_index(text_reader *reader);
stave_status text_first_pass(table_reader *base, const int64_t roles[ROLES],
                             row_metadata *metadata);
stave_status text_scan(table_reader *base, pass *cells);
stave_status text_find_words(table_reader *base, const float *weights, uint8_t *kinds,
                             word_set *words);

// If any of those ranks has failed, gives all of them the lowest such rank's status and message.
stave_status text_agree(text_reader *reader, stave_status status);
// Replaces `bytes` with those of all these ranks, in rank order. It first agrees on `status`.
stave_status text_allgather(text_reader *reader, stave_status status, text_pool *bytes);

// One kind of work on a round's slots. `load` runs in order if the file is gzip.
typedef struct {
    stave_status (*load)(text_reader *reader, void *context, int64_t slot);
    stave_status (*work)(text_reader *reader, void *context, int64_t slot);
    void *context;
} slot_task;

// Runs the task on the first `count` slots, in parallel, and returns the earliest failure.
stave_status text_run_slots(text_reader *reader, const slot_task *task, int64_t count);
// Gives each slot an empty cell cache.
stave_status text_clear_caches(text_reader *reader);
stave_status text_load_block(text_reader *reader, text_slot *slot, int64_t block);
int64_t text_line_at(const text_reader *reader, const text_slot *slot, const char *at);
// Says where a field is, to follow the file and line: `, column 3 "age"`.
typedef struct {
    char text[QUOTE_BYTES + 32];
} field_place;
field_place text_place_field(const text_reader *reader, int64_t field);
// Puts the file and the record's line in front of the error message.
stave_status text_add_location(const text_reader *reader, const text_slot *slot, const record *line,
                               stave_status status);

END_C
