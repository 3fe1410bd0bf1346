// Collects the categories of a Parquet file's columns of words.
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/parquet/parquet.h"
#include "data/table/category/datetime.h"
#include "data/table/category/lexicon.h"

// The arrays are by place among the columns that may hold words.
typedef struct {
    const float *weights;
    uint8_t *kinds; // these two are by held column
    word_set *words;
    int32_t *fields, *columns;
    bool *as_text;
    int64_t count;
} inquiry;

static stave_status take_words(void *context, const parquet_strip *strips, int64_t first_row,
                               int64_t rows) {
    const inquiry *job = context;
    for (int64_t i = 0; i < job->count; i++) {
        word_set *seen = &job->words[job->columns[i]];
        const lexicon *known = &strips[i].reader->base.categories.lexicons[job->fields[i]];
        const bool words = stored_as_words(strips[i].reader->types[job->fields[i]]);
        for (int64_t row = first_row; row < first_row + rows; row++) {
            if (seen->count > MAX_CATEGORIES) break;
            double value;
            if (job->weights && job->weights[row] == 0) continue;
            if (strip_value(&strips[i], row, &value) == CELL_MISSING) continue;
            cell word;
            TRY(strip_word(&strips[i], row, &word));
            number_word number;
            if (!words && number_word_read(word, &number))
                TRY(lexicon_collect(known, &number, seen));
            else
                TRY(word_set_add(seen, word.begin, word.end - word.begin, NULL));
            // As in text, integers that float32 would merge are kept apart as words.
            if (integer_merges(value)) job->kinds[job->columns[i]] = COLUMN_WORDS;
        }
    }
    return STAVE_OK;
}

// Replaces DuckDB's spellings of dates and times with those that a CSV file from pandas has.
static stave_status respell_moments(word_set *words) {
    int precision = DATE_ALONE;
    moment when;
    for (int64_t i = 0; i < words->count; i++) {
        const cell word = whole_word(word_set_at(words, i, NULL));
        if (moment_parse(word.begin, word.end, &when))
            precision = (int)max_i64(precision, moment_precision(when));
    }
    word_set respelt = {0};
    stave_status status = STAVE_OK;
    for (int64_t i = 0; !status && i < words->count; i++) {
        char text[MOMENT_BYTES];
        cell word = whole_word(word_set_at(words, i, NULL));
        if (moment_parse(word.begin, word.end, &when))
            word = (cell){text, text + moment_format(when, precision, text), false};
        status = word_set_add(&respelt, word.begin, word.end - word.begin, NULL);
    }
    word_set_clear(words);
    *words = respelt;
    return status;
}

static stave_status inquire(parquet_reader *reader, inquiry *job) {
    const table_reader *base = &reader->base;
    TRY(ALLOCATE(job->fields, base->use.feature_count));
    TRY(ALLOCATE(job->columns, base->use.feature_count));
    TRY(ALLOCATE(job->as_text, base->use.feature_count));
    // Ranks that share a table take its columns in turn, and the table then shares their sets.
    const int step = base->shared ? comm_size(base->ranks) : 1;
    for (int32_t c = base->shared ? comm_rank(base->ranks) : 0; c < base->use.feature_count;
         c += step) {
        const int type = reader->types[base->use.features[c]];
        uint8_t *kind = &job->kinds[c];
        if (stored_as_words(type) && (*kind == COLUMN_UNKNOWN || *kind == COLUMN_CATEGORICAL))
            *kind = COLUMN_WORDS;
        if (*kind != COLUMN_WORDS && (*kind != COLUMN_CATEGORICAL || type != STORED_INTEGERS))
            continue;
        job->fields[job->count] = base->use.features[c];
        job->columns[job->count] = c;
        job->as_text[job->count++] = true;
    }
    TRY(parquet_read(reader, job->fields, job->as_text, job->count, take_words, job));
    for (int64_t i = 0; i < job->count; i++)
        if (job->kinds[job->columns[i]] != COLUMN_WORDS)
            word_set_clear(&job->words[job->columns[i]]);
        else if (reader->types[job->fields[i]] == STORED_MOMENTS)
            TRY(respell_moments(&job->words[job->columns[i]]));
    return STAVE_OK;
}

stave_status parquet_find_words(table_reader *base, const float *weights, uint8_t *kinds,
                                word_set *words) {
    inquiry job = {.weights = weights, .words = words};
    job.kinds = kinds;
    parquet_warn_of_index((parquet_reader *)base);
    const stave_status status = inquire((parquet_reader *)base, &job);
    free(job.fields);
    free(job.columns);
    free(job.as_text);
    return status;
}
