// Collects the categories of a Parquet file's columns of words.
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/parquet/parquet.h"
#include "data/table/category/datetime.h"
#include "data/table/category/lookup.h"

// The last three arrays have an item for each column that may hold words.
typedef struct {
    const float *weights;
    uint8_t *kinds; // this and `words`: for each column that this rank holds
    word_set *words;
    int32_t *fields, *columns;
    bool *as_text;
    int64_t count;
} word_search;

typedef struct {
    const word_search *search;
    const parquet_chunk *chunks;
    int64_t first_row, rows;
} word_chunks;

static stave_status take_column_words(void *context, int64_t i) {
    const word_chunks *taken = context;
    const word_search *search = taken->search;
    const parquet_chunk *chunk = &taken->chunks[i];
    word_set *seen = &search->words[search->columns[i]];
    const category_lookup *known = &chunk->reader->base.categories.lookups[search->fields[i]];
    const bool words = stored_as_words(chunk->reader->types[search->fields[i]]);
    for (int64_t row = taken->first_row; row < taken->first_row + taken->rows; row++) {
        if (seen->count > MAX_CATEGORIES) break;
        double value;
        if (search->weights && search->weights[row] == 0) continue;
        if (parquet_cell_value(chunk, row, &value) == CELL_MISSING) continue;
        cell word;
        TRY(parquet_cell_word(chunk, row, &word));
        number_word number;
        if (!words && number_word_read(word, &number))
            TRY(lookup_collect(known, &number, seen));
        else
            TRY(word_set_add(seen, word.begin, word.end - word.begin, NULL));
        // As in text, integers that float32 would merge are kept apart as words.
        if (integer_merges(value)) search->kinds[search->columns[i]] = COLUMN_WORDS;
    }
    return STAVE_OK;
}

static stave_status take_words(void *context, const parquet_chunk *chunks, int64_t first_row,
                               int64_t rows) {
    const word_search *search = context;
    if (!search->count) return STAVE_OK;
    return parquet_each(chunks->reader, true, search->count, take_column_words,
                        &(word_chunks){search, chunks, first_row, rows});
}

// Replaces DuckDB's spellings of dates and times with those that a CSV file from pandas has.
static stave_status respell_datetimes(word_set *words) {
    int precision = DATE_ALONE;
    datetime when;
    for (int64_t i = 0; i < words->count; i++) {
        const cell word = whole_word(word_set_at(words, i, NULL));
        if (datetime_parse(word.begin, word.end, &when))
            precision = (int)max_i64(precision, datetime_precision(when));
    }
    word_set respelt = {0};
    stave_status status = STAVE_OK;
    for (int64_t i = 0; !status && i < words->count; i++) {
        char text[DATETIME_BYTES];
        cell word = whole_word(word_set_at(words, i, NULL));
        if (datetime_parse(word.begin, word.end, &when))
            word = (cell){text, text + datetime_format(when, precision, text), false};
        status = word_set_add(&respelt, word.begin, word.end - word.begin, NULL);
    }
    word_set_clear(words);
    *words = respelt;
    return status;
}

static stave_status collect_words(parquet_reader *reader, word_search *search) {
    const table_reader *base = &reader->base;
    TRY(ALLOCATE(search->fields, base->use.feature_count));
    TRY(ALLOCATE(search->columns, base->use.feature_count));
    TRY(ALLOCATE(search->as_text, base->use.feature_count));
    // Ranks that share a table take its columns in turn, and the table then shares their sets.
    const int step = base->shared ? comm_size(base->ranks) : 1;
    const int turn = base->shared ? comm_rank(base->ranks) : 0;
    for (int32_t c = 0; c < base->use.feature_count; c++) {
        if ((base->use.features_before + c) % step != turn) continue;
        const int type = reader->types[base->use.features[c]];
        uint8_t *kind = &search->kinds[c];
        if (stored_as_words(type) && (*kind == COLUMN_UNKNOWN || *kind == COLUMN_CATEGORICAL))
            *kind = COLUMN_WORDS;
        if (*kind != COLUMN_WORDS && (*kind != COLUMN_CATEGORICAL || type != STORED_INTEGERS))
            continue;
        search->fields[search->count] = base->use.features[c];
        search->columns[search->count] = c;
        search->as_text[search->count++] = true;
    }
    TRY(parquet_read(reader, search->fields, search->as_text, search->count, take_words, search));
    for (int64_t i = 0; i < search->count; i++)
        if (search->kinds[search->columns[i]] != COLUMN_WORDS)
            word_set_clear(&search->words[search->columns[i]]);
        else if (reader->types[search->fields[i]] == STORED_DATETIMES)
            TRY(respell_datetimes(&search->words[search->columns[i]]));
    return STAVE_OK;
}

stave_status parquet_find_words(table_reader *base, const float *weights, uint8_t *kinds,
                                word_set *words) {
    word_search search = {.weights = weights, .words = words};
    search.kinds = kinds;
    parquet_warn_of_index((parquet_reader *)base);
    const stave_status status = collect_words((parquet_reader *)base, &search);
    free(search.fields);
    free(search.columns);
    free(search.as_text);
    return status;
}
