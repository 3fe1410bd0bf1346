// Reads the labels, weights, IDs, queries and margins of a file whose cells are all numbers.
#include "data/read/number_roles.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "data/read/queries.h"

// A pass over one field: the label, weight, ID or query, or one of the margins.
typedef struct {
    table_reader *reader;
    bool integers;
    int64_t role; // ROLES + k for margin k
    int64_t label_column;
    row_metadata *metadata;
    text_pool queries;
    int64_t last_query;
} role_pass;

static stave_status keep_name(role_pass *state, double value, int64_t row) {
    char text[NUMBER_BYTES];
    const char *path = state->reader->path, *what = state->role == ROLE_ID ? "ID" : "query";
    if (fabs(value) >= 0x1p53 && state->integers)
        return FAIL(STAVE_ERROR_INPUT, "%s row %" PRId64 ": the %s is too large to keep exactly",
                    path, row, what);
    if (!reader_keeps_role(state->reader, state->role)) return STAVE_OK;
    const int length = fabs(value) < 0x1p53 && value == floor(value)
                           ? number_format_whole((int64_t)value, text)
                           : number_format(value, text);
    if (state->role == ROLE_ID) return pool_add_text(&state->metadata->ids, text, length);
    if (isnan(value))
        return FAIL(STAVE_ERROR_INPUT, "%s row %" PRId64 ": the query is missing", path, row);
    return queries_add_row(&state->queries, &state->last_query, text, length);
}

static stave_status keep_number(const role_pass *state, double value, int64_t row) {
    const bool label = state->role == ROLE_LABEL, weight = state->role == ROLE_WEIGHT;
    row_metadata *metadata = state->metadata;
    const char *fault = weight                              ? weight_fault(value)
                        : label && metadata->labels.several ? NULL
                                                            : label_fault(value);
    if (fault && !isnan(value))
        return FAIL(STAVE_ERROR_INPUT, "%s row %" PRId64 ": the %s %s", state->reader->path, row,
                    label    ? "label"
                    : weight ? "weight"
                             : "margin",
                    fault);
    if (label)
        metadata->labels.values[row * label_columns(&metadata->labels) + state->label_column] =
            value;
    else if (weight)
        metadata->weights[row] = (float)value;
    else
        metadata->margins[row * metadata->margin_outputs + state->role - ROLES] = value;
    return STAVE_OK;
}

static stave_status keep_role(void *context, const batch *view, int64_t first) {
    role_pass *state = context;
    const bool names = state->role == ROLE_ID || state->role == ROLE_GROUP;
    for (int64_t r = 0; r < view->rows; r++) {
        const double value = batch_array_value(
            &view->array,
            r * view->array.row_stride + batch_array_column(view, 0) * view->array.column_stride);
        TRY(names ? keep_name(state, value, first + r) : keep_number(state, value, first + r));
    }
    reader_spill_ids(state->reader, &state->metadata->ids);
    return STAVE_OK;
}

static stave_status scan_field(role_pass *state, int64_t field) {
    if (field == NO_FIELD) return STAVE_OK;
    pass cells = {.fields = &(int32_t){(int32_t)field},
                  .field_count = 1,
                  .row_count = state->metadata->rows,
                  .sink = keep_role,
                  .context = state};
    return state->reader->ops->scan(state->reader, &cells);
}

stave_status first_pass_of_numbers(table_reader *reader, int64_t rows, bool integers,
                                   const int64_t roles[ROLES], row_metadata *metadata) {
    role_pass state = {.reader = reader, .integers = integers, .metadata = metadata};
    metadata->rows = rows;
    metadata->margin_outputs = reader->use.margin_count;
    TRY(reader_name_labels(reader, roles, &metadata->labels));
    if (roles[ROLE_LABEL] != NO_FIELD)
        TRY(ALLOCATE(metadata->labels.values, rows * label_columns(&metadata->labels)));
    if (roles[ROLE_WEIGHT] != NO_FIELD) TRY(ALLOCATE(metadata->weights, metadata->rows));
    if (reader->use.margin_count)
        TRY(ALLOCATE(metadata->margins, metadata->rows * reader->use.margin_count));
    // The label's first column is read below, as the field of its role.
    for (state.label_column = label_columns(&metadata->labels) - 1; state.label_column;
         state.label_column--)
        TRY(scan_field(&state, reader->use.label_fields[state.label_column]));
    stave_status status = STAVE_OK;
    for (; !status && state.role < ROLES + reader->use.margin_count; state.role++)
        status =
            scan_field(&state, state.role < ROLES ? roles[state.role]
                                                  : reader->use.margin_fields[state.role - ROLES]);
    if (!status) status = queries_find_starts(reader, &state.queries, metadata);
    free(state.queries.bytes);
    return status;
}
