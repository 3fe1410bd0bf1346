// Reads the labels, weights, IDs, queries and margins of a Parquet file.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/parquet/parquet.h"
#include "data/read/queries.h"
#include "data/read/text/text.h"
#include "data/table/label_spelling.h"

// A pass over the field of one role, or of one margin.
typedef struct {
    int64_t role; // past ROLES for the margins
    table_reader *reader;
    row_facts *facts;
    text_pool queries, label_texts;
    int64_t last_query;
} survey;

static stave_status refuse(const parquet_strip *strip, int64_t row, const char *what,
                           const char *fault) {
    char complaint[QUOTE_BYTES];
    (void)snprintf(complaint, sizeof complaint, "cannot be the %s, as it %s", what, fault);
    return strip_refuse(strip, row, complaint);
}

static stave_status read_number(const parquet_strip *strip, int64_t row, const char *what,
                                const char *(*fault_of)(double), double *value) {
    const cell_kind kind = strip_value(strip, row, value);
    const char *fault =
        kind == CELL_NUMBER || kind == CELL_MISSING ? fault_of(*value) : "is not a number";
    return fault ? refuse(strip, row, what, fault) : STAVE_OK;
}

static stave_status add_text(const parquet_strip *strip, int64_t row, text_pool *texts) {
    cell word;
    TRY(strip_word(strip, row, &word));
    return pool_add_text(texts, word.begin, word.end - word.begin);
}

static stave_status take_label(survey *job, const parquet_strip *strip, int64_t row) {
    table_labels *labels = &job->facts->labels;
    if (strip->as_text) TRY(add_text(strip, row, &job->label_texts));
    if (strip_value(strip, row, &labels->values[row]) != CELL_WORD)
        return read_number(strip, row, "label", label_fault, &labels->values[row]);
    if (*labels->first_word_place) return STAVE_OK;
    cell word;
    TRY(strip_word(strip, row, &word));
    (void)snprintf(labels->first_word_place, PLACE_BYTES, "%s at %s row %" PRId64,
                   quote_span(word.begin, word.end).text, strip->reader->base.path, row);
    return STAVE_OK;
}

static stave_status take_query(survey *job, const parquet_strip *strip, int64_t row) {
    double value;
    if (strip_value(strip, row, &value) == CELL_MISSING)
        return refuse(strip, row, "query", "is missing");
    cell word;
    TRY(strip_word(strip, row, &word));
    return queries_add_row(&job->queries, &job->last_query, word.begin, word.end - word.begin);
}

static stave_status take_cell(survey *job, const parquet_strip *strip, int64_t row) {
    row_facts *facts = job->facts;
    if (job->role == ROLE_LABEL) return take_label(job, strip, row);
    if (job->role == ROLE_ID) return add_text(strip, row, &facts->ids);
    if (job->role == ROLE_GROUP) return take_query(job, strip, row);
    if (job->role >= ROLES)
        return read_number(strip, row, "margin", label_fault,
                           &facts->margins[row * facts->margin_outputs + job->role - ROLES]);
    double weight;
    TRY(read_number(strip, row, "weight", weight_fault, &weight));
    facts->weights[row] = (float)weight;
    return STAVE_OK;
}

static stave_status take_strip(void *context, const parquet_strip *strip, int64_t first_row,
                               int64_t rows) {
    survey *job = context;
    for (int64_t row = first_row; row < first_row + rows; row++) TRY(take_cell(job, strip, row));
    reader_spill_ids(job->reader, &job->facts->ids);
    return STAVE_OK;
}

// For labels that are strings, all of which read as numbers.
static stave_status check_spellings(const text_pool *texts, row_facts *facts) {
    uint8_t *paddings;
    TRY(ALLOCATE(paddings, facts->rows));
    const char *text = texts->bytes;
    for (int64_t row = 0; row < facts->rows; row++, text += strlen(text) + 1)
        paddings[row] = label_padding(text, text + strlen(text));
    const stave_status status =
        find_merged_labels(facts->labels.values, paddings, facts->rows, facts->labels.merged_pair);
    free(paddings);
    return status;
}

static stave_status read_roles(parquet_reader *reader, const int64_t roles[ROLES], survey *job) {
    table_reader *base = &reader->base;
    row_facts *facts = job->facts;
    facts->rows = reader->rows;
    facts->margin_outputs = base->use.margin_count;
    if (roles[ROLE_LABEL] != NO_FIELD) TRY(ALLOCATE(facts->labels.values, facts->rows));
    if (roles[ROLE_WEIGHT] != NO_FIELD) TRY(ALLOCATE(facts->weights, facts->rows));
    if (base->use.margin_count) TRY(ALLOCATE(facts->margins, facts->rows * base->use.margin_count));
    for (; job->role < ROLES + base->use.margin_count; job->role++) {
        const int32_t field =
            (int32_t)(job->role < ROLES ? roles[job->role]
                                        : base->use.margin_fields[job->role - ROLES]);
        const bool as_text = job->role == ROLE_ID || job->role == ROLE_GROUP;
        if (field == NO_FIELD || !reader_keeps_role(base, job->role)) continue;
        TRY(parquet_read(reader, &field, &as_text, 1, take_strip, job));
    }
    TRY(queries_find_starts(base, &job->queries, facts));
    if (!*facts->labels.first_word_place)
        return job->label_texts.size ? check_spellings(&job->label_texts, facts) : STAVE_OK;
    free(facts->labels.values); // one word makes words of all labels
    facts->labels.values = NULL;
    return labels_from_words(&job->label_texts, facts->rows, &facts->labels);
}

stave_status parquet_survey(table_reader *base, const int64_t roles[ROLES], row_facts *facts) {
    survey job = {.reader = base, .facts = facts};
    const stave_status status = read_roles((parquet_reader *)base, roles, &job);
    free(job.queries.bytes);
    free(job.label_texts.bytes);
    return status;
}
