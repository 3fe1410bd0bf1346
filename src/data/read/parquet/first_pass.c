// Reads the labels, weights, IDs, queries and margins of a Parquet file.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/parquet/parquet.h"
#include "data/read/queries.h"
#include "data/read/word_labels.h"
#include "data/table/label_spelling.h"

// A pass over one field: the label, weight, ID or query, or one of the margins.
typedef struct {
    int64_t role; // ROLES + k for margin k
    int64_t label_column;
    table_reader *reader;
    row_metadata *metadata;
    text_pool queries, label_texts;
    int64_t last_query;
} first_pass_state;

static stave_status refuse(const parquet_chunk *chunk, int64_t row, const char *what,
                           const char *fault) {
    char complaint[QUOTE_BYTES];
    (void)snprintf(complaint, sizeof complaint, "cannot be the %s, as it %s", what, fault);
    return parquet_refuse_cell(chunk, row, complaint);
}

static stave_status read_number(const parquet_chunk *chunk, int64_t row, const char *what,
                                const char *(*fault_of)(double), double *value) {
    const cell_kind kind = parquet_cell_value(chunk, row, value);
    if (kind == CELL_MISSING) return STAVE_OK;
    const char *fault = kind == CELL_NUMBER ? fault_of(*value) : "is not a number";
    return fault ? refuse(chunk, row, what, fault) : STAVE_OK;
}

static stave_status add_text(const parquet_chunk *chunk, int64_t row, text_pool *texts) {
    cell word;
    TRY(parquet_cell_word(chunk, row, &word));
    return pool_add_text(texts, word.begin, word.end - word.begin);
}

static stave_status take_label(first_pass_state *state, const parquet_chunk *chunk, int64_t row) {
    table_labels *labels = &state->metadata->labels;
    if (labels->several)
        return read_number(chunk, row, "label", no_fault,
                           &labels->values[row * labels->several + state->label_column]);
    const cell_kind kind = parquet_cell_value(chunk, row, &labels->values[row]);
    if (chunk->as_text)
        TRY(kind == CELL_MISSING ? pool_add_text(&state->label_texts, "", 0)
                                 : add_text(chunk, row, &state->label_texts));
    if (kind != CELL_WORD)
        return read_number(chunk, row, "label", label_fault, &labels->values[row]);
    if (*labels->first_word_place) return STAVE_OK;
    cell word;
    TRY(parquet_cell_word(chunk, row, &word));
    (void)snprintf(labels->first_word_place, PLACE_BYTES, "%s at %s row %" PRId64,
                   quote_span(word.begin, word.end).text, chunk->reader->base.path, row);
    return STAVE_OK;
}

static stave_status take_query(first_pass_state *state, const parquet_chunk *chunk, int64_t row) {
    double value;
    if (parquet_cell_value(chunk, row, &value) == CELL_MISSING)
        return refuse(chunk, row, "query", "is missing");
    cell word;
    TRY(parquet_cell_word(chunk, row, &word));
    return queries_add_row(&state->queries, &state->last_query, word.begin, word.end - word.begin);
}

static stave_status take_cell(first_pass_state *state, const parquet_chunk *chunk, int64_t row) {
    row_metadata *metadata = state->metadata;
    if (state->role == ROLE_LABEL) return take_label(state, chunk, row);
    if (state->role == ROLE_ID) return add_text(chunk, row, &metadata->ids);
    if (state->role == ROLE_GROUP) return take_query(state, chunk, row);
    if (state->role >= ROLES)
        return read_number(
            chunk, row, "margin", label_fault,
            &metadata->margins[row * metadata->margin_outputs + state->role - ROLES]);
    double weight;
    TRY(read_number(chunk, row, "weight", weight_fault, &weight));
    metadata->weights[row] = (float)weight;
    return STAVE_OK;
}

static stave_status take_column_chunk(void *context, const parquet_chunk *chunk, int64_t first_row,
                                      int64_t rows) {
    first_pass_state *state = context;
    for (int64_t row = first_row; row < first_row + rows; row++) TRY(take_cell(state, chunk, row));
    reader_spill_ids(state->reader, &state->metadata->ids);
    return STAVE_OK;
}

// For labels that are strings, all of which read as numbers.
static stave_status check_spellings(const text_pool *texts, row_metadata *metadata) {
    uint8_t *paddings;
    TRY(ALLOCATE(paddings, metadata->rows));
    const char *text = texts->bytes;
    for (int64_t row = 0; row < metadata->rows; row++, text += strlen(text) + 1)
        paddings[row] = label_padding(text, text + strlen(text));
    const stave_status status = find_merged_labels(metadata->labels.values, paddings,
                                                   metadata->rows, metadata->labels.merged_pair);
    free(paddings);
    return status;
}

static stave_status read_roles(parquet_reader *reader, const int64_t roles[ROLES],
                               first_pass_state *state) {
    table_reader *base = &reader->base;
    row_metadata *metadata = state->metadata;
    metadata->rows = reader->rows;
    metadata->margin_outputs = base->use.margin_count;
    TRY(reader_name_labels(base, roles, &metadata->labels));
    const int64_t columns = label_columns(&metadata->labels);
    if (roles[ROLE_LABEL] != NO_FIELD)
        TRY(ALLOCATE(metadata->labels.values, metadata->rows * columns));
    if (roles[ROLE_WEIGHT] != NO_FIELD) TRY(ALLOCATE(metadata->weights, metadata->rows));
    if (base->use.margin_count)
        TRY(ALLOCATE(metadata->margins, metadata->rows * base->use.margin_count));
    // The label's first column is read below, as the field of its role.
    for (state->label_column = columns - 1; state->label_column; state->label_column--)
        TRY(parquet_read(reader, &(int32_t){(int32_t)base->use.label_fields[state->label_column]},
                         &(bool){false}, 1, take_column_chunk, state));
    for (; state->role < ROLES + base->use.margin_count; state->role++) {
        const int32_t field =
            (int32_t)(state->role < ROLES ? roles[state->role]
                                          : base->use.margin_fields[state->role - ROLES]);
        const bool as_text = state->role == ROLE_ID || state->role == ROLE_GROUP;
        if (field == NO_FIELD || !reader_keeps_role(base, state->role)) continue;
        TRY(parquet_read(reader, &field, &as_text, 1, take_column_chunk, state));
    }
    TRY(queries_find_starts(base, &state->queries, metadata));
    if (!*metadata->labels.first_word_place)
        return state->label_texts.size ? check_spellings(&state->label_texts, metadata) : STAVE_OK;
    free(metadata->labels.values); // if any label is a word, all are read as words
    metadata->labels.values = NULL;
    return labels_from_words(&state->label_texts, metadata->rows, &metadata->labels);
}

stave_status parquet_first_pass(table_reader *base, const int64_t roles[ROLES],
                                row_metadata *metadata) {
    first_pass_state state = {.reader = base, .metadata = metadata};
    const stave_status status = read_roles((parquet_reader *)base, roles, &state);
    free(state.queries.bytes);
    free(state.label_texts.bytes);
    return status;
}
