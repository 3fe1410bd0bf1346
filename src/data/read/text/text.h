// The reader of text tables, whose ranks and threads each parse different blocks of records.
//
// Opening infers the form from the first lines (sniff.c), cuts the file into blocks (index.c) and
// counts their rows (survey.c). Training seeks their words (kinds.c). A pass converts them
// (scan.c). A format says how to read one record.
#pragma once

#include "data/read/bytes.h"
#include "data/read/text/cell_cache.h"
#include "data/table/reader.h"

BEGIN_C

// Whole records. It ends where the next block starts.
typedef struct {
    int64_t offset, line, row;
    bool plain; // it has only numbers and empty cells
} text_block;

// One thread's text, and the outcome of its work on it.
typedef struct {
    char *text;
    int64_t size, capacity;
    int64_t block;                 // whose text it holds, or -1
    int64_t next_row, next_offset; // where the last conversion in that block ended
    text_pool scratch;
    memo_entry *memo; // of this pass
    cell *margins;    // of the record being surveyed
    stave_status status;
    char message[MESSAGE_BYTES];
} text_slot;

// What the survey learns from one record.
typedef struct {
    cell roles[ROLES];
    int64_t fields;   // that a sparse record reaches
    bool last_filled; // the last cell is not empty
} record_facts;

// The fields to convert.
typedef struct {
    int32_t *fields;   // ascending
    int32_t *place_of; // each field's index among them, or -1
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

// A failure's message is to follow the file and line: ": ..." or ", column 3: ...".
typedef struct {
    bool (*is_row)(const text_reader *reader, const record *line);
    // Checks the record's form.
    stave_status (*survey)(const text_reader *reader, const record *line, text_slot *slot,
                           record_facts *facts);
    stave_status (*convert)(const text_reader *reader, const record *line, conversion *out);
} text_format;

extern const text_format csv_format, libsvm_format;

struct text_reader {
    table_reader base;
    byte_file file;
    const text_format *format;
    dialect form;
    text_block start;     // of the first row
    int64_t cells;        // in a delimited record
    bool extra_empty;     // a record may have more, if they are empty
    bool keeps_hollow;    // a record of separators alone is a row of missing values
    bool keeps_empty;     // so is any that could be one: see empty_lines.h
    bool expects_labels;  // the options name labels, in this file or another
    bool labelled;        // sparse records start with a label
    int64_t roles[ROLES]; // their fields

    // For doubts.c.
    text_pool header; // its text, if it is all words
    int32_t *watched; // ascending fields
    int64_t watched_count;
    bool warned, warned_of_empty; // by an earlier survey

    int64_t block_bytes;
    text_block *blocks; // one more than their count, for the end
    int64_t block_count, block_capacity;

    // In each round, every rank of the team takes up to `slot_count` blocks, in rank order.
    int team_size, team_rank, threads;
    text_slot *slots;
    int64_t slot_count;
};

// What a pass gives for a number in place of itself, if the reader recodes or `gives_remainders`.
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

// These are collective over the team.
stave_status text_index(text_reader *reader);
stave_status text_survey(table_reader *base, const int64_t roles[ROLES], row_facts *facts);
stave_status text_scan(table_reader *base, pass *cells);
stave_status text_find_words(table_reader *base, const float *weights, uint8_t *kinds,
                             word_set *words);

// Gives all the team the lowest failed rank's failure, word for word.
stave_status team_settle(text_reader *reader, stave_status status);
// Replaces `bytes` with all the team's, in rank order. `status` is settled first.
stave_status team_join(text_reader *reader, stave_status status, text_pool *bytes);

// One kind of work on a round's slots. `load` runs in order if the file is gzip.
typedef struct {
    stave_status (*load)(text_reader *reader, void *context, int64_t slot);
    stave_status (*work)(text_reader *reader, void *context, int64_t slot);
    void *context;
} slot_task;

// Runs the task on the first `count` slots, in parallel, and returns the earliest failure.
stave_status text_run_slots(text_reader *reader, const slot_task *task, int64_t count);
// Gives each slot an empty memo.
stave_status text_clear_memos(text_reader *reader);
stave_status text_load_block(text_reader *reader, text_slot *slot, int64_t block);
int64_t text_line_at(const text_reader *reader, const text_slot *slot, const char *at);
// Says where a field is, to follow the file and line: `, column 3 "age"`.
typedef struct {
    char text[QUOTE_BYTES + 32];
} field_place;
field_place text_place_field(const text_reader *reader, int64_t field);
// Puts the file and the record's line before the present message.
stave_status text_blame(const text_reader *reader, const text_slot *slot, const record *line,
                        stave_status status);

// Numbers the distinct words of `texts`, which has one a row, in the order of their bytes.
stave_status labels_from_words(const text_pool *texts, int64_t rows, table_labels *labels);

END_C
