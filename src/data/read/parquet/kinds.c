// Collects the categories of a Parquet file's columns of words.
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/parquet/parquet.h"
#include "data/word_set.h"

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
        for (int64_t row = first_row; row < first_row + rows; row++) {
            if (seen->count > MAX_CATEGORIES) break;
            double value;
            if (job->weights && job->weights[row] == 0) continue;
            if (strip_value(&strips[i], row, &value) == CELL_MISSING) continue;
            cell word;
            TRY(strip_word(&strips[i], row, &word));
            TRY(word_set_add(seen, word.begin, word.end - word.begin, NULL));
            // As in text, integers that float32 would merge are kept apart as words.
            if (integer_merges(value)) job->kinds[job->columns[i]] = COLUMN_WORDS;
        }
    }
    return STAVE_OK;
}

static stave_status inquire(parquet_reader *reader, inquiry *job) {
    const table_reader *base = &reader->base;
    TRY(ALLOCATE(job->fields, base->feature_count));
    TRY(ALLOCATE(job->columns, base->feature_count));
    TRY(ALLOCATE(job->as_text, base->feature_count));
    // Ranks that share a table take its columns in turn, and the table then shares their sets.
    const int step = base->shared ? comm_size(base->ranks) : 1;
    for (int32_t c = base->shared ? comm_rank(base->ranks) : 0; c < base->feature_count;
         c += step) {
        const int type = reader->types[base->features[c]];
        uint8_t *kind = &job->kinds[c];
        if (type == STORED_TEXT && (*kind == COLUMN_UNKNOWN || *kind == COLUMN_CATEGORICAL))
            *kind = COLUMN_WORDS;
        if (*kind != COLUMN_WORDS && (*kind != COLUMN_CATEGORICAL || type != STORED_INTEGERS))
            continue;
        job->fields[job->count] = base->features[c];
        job->columns[job->count] = c;
        job->as_text[job->count++] = true;
    }
    TRY(parquet_read(reader, job->fields, job->as_text, job->count, take_words, job));
    for (int64_t i = 0; i < job->count; i++)
        if (job->kinds[job->columns[i]] != COLUMN_WORDS)
            word_set_clear(&job->words[job->columns[i]]);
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
