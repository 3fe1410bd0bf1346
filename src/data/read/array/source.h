// The reader behind a table of a caller's own data.
#pragma once

#include "data/table/batch/input.h"
#include "data/table/reader.h"
#include "data/table/table.h"

BEGIN_C

typedef struct {
    char **words;
    int64_t count; // 0 for a field of numbers
} word_list;

typedef struct {
    table_reader base;
    stave_source source;
    void (*release)(void *context); // frees the source's context, or is NULL
    int64_t rows;
    stave_batch array; // of a table of one batch, which is then its own source
    bool array_given;
    sparse_copy copy;
    word_list *words; // by field, or NULL
    word_codes codes; // during a pass that selects words
    double *host_copy;
    int64_t host_copy_capacity;
    const int16_t *remainders; // of the source's latest batch, as in `batch`; or NULL
    int16_t *copied_remainders;
    int64_t remainder_capacity;
    missing_number missing;
    bool by_value; // see table_match_by_value()
    bool warned_of_codes;
} source_reader;

extern const reader_ops source_ops;

// Collective. table_from_source(), where `status` is the outcome so far. The context is released
// with the table, or on failure.
stave_status table_adopt_source(comm *ranks, stave_status status, const stave_source *source,
                                void (*release)(void *context), stave_layout layout, table **out);
// Sets the number that stands for a missing value in this rank's batches. NaN sets none.
stave_status table_set_missing(table *data, double value);
// One pass over the caller's batches, with whatever `codes` are set.
stave_status source_read_batches(source_reader *reader, pass *cells);

// ---- source_words.c ----

stave_status source_find_words(table_reader *base, const float *weights, uint8_t *kinds,
                               word_set *words);
stave_status source_find_codes(table *data);
// Sets `codes` for a pass, from the table's categories. Forget them after a failure too.
stave_status source_code_words(source_reader *reader, pass *cells);
void source_forget_codes(source_reader *reader);
void source_forget_words(source_reader *reader);

END_C
