// Starting a prediction over a table: agreeing on it, finding the columns, and choosing the split.
#include <stdlib.h>

#include "base/memory.h"
#include "predict/scoring.h"

static stave_status check_ranks_agree(const predictor *scorer, const stave_options *options) {
    if (comm_size(scorer->ranks) == 1) return STAVE_OK;
    static const char *const faults[] = {"loaded a different model",
                                         "has a different output option",
                                         "has a different split option"};
    const int64_t mine[] = {forest_checksum(scorer->model), options->output, options->split};
    int64_t first[] = {mine[0], mine[1], mine[2]};
    TRY(comm_broadcast(scorer->ranks, first, sizeof first, 0));
    stave_status status = STAVE_OK;
    for (int i = 0; i < 3 && !status; i++)
        if (mine[i] != first[i])
            status = FAIL(i ? STAVE_ERROR_USAGE : STAVE_ERROR_INPUT, "this rank %s from rank 0",
                          faults[i]);
    return comm_agree(scorer->ranks, status);
}

// Fills the start of `found`, which has room for every column, with each slot's column in the
// table.
static stave_status find_slots(const predictor *scorer, table *data, int32_t *found) {
    const forest *model = scorer->model;
    bool *used;
    TRY(ALLOCATE(used, model->columns));
    for (int64_t s = 0; s < scorer->layout.slots; s++) used[scorer->map.column[s]] = true;
    stave_status status = table_match_columns(data, model->columns, model->names, used,
                                              model->dropped, model->dropped_count, found);
    free(used);
    if (!status) status = table_match_categories(data, model->columns, model->categories, found);
    for (int64_t s = 0; s < scorer->layout.slots; s++) found[s] = found[scorer->map.column[s]];
    return status;
}

static stave_status check_request(const forest *model, const table *data,
                                  const stave_options *options) {
    if (data->layout == STAVE_OWN_COLUMNS && options->split == SPLIT_ROWS)
        return FAIL(STAVE_ERROR_USAGE, "split=rows needs the whole table on every rank, but each "
                                       "rank has its own columns");
    if (options->output == STAVE_OUTPUT_LEAF && (options->margin || options->margin_file))
        return FAIL(STAVE_ERROR_USAGE, "%s has no effect on output=leaf",
                    options->margin ? "margin" : "margin-file");
    if (options->output != STAVE_OUTPUT_LEAF && data->margins &&
        data->margin_outputs != model->outputs)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s has %lld starting margins a row, but the model has %lld outputs",
                    data->origin, (long long)data->margin_outputs, (long long)model->outputs);
    return STAVE_OK;
}

bool request_margins(const table_request *request, int64_t first, int64_t rows, void *out) {
    const table *data = request->data;
    if (!data->margins || request->output == STAVE_OUTPUT_LEAF) return false;
    double *margins = out;
    for (int64_t r = 0; r < rows; r++)
        for (int64_t k = 0; k < data->margin_outputs; k++)
            *margins++ = data->margins[k * data->rows + first + r];
    return true;
}

stave_status predict_to_sink(predictor *scorer, table *data, const stave_options *options,
                             results_sink receive, void *context) {
    TRY(check_ranks_agree(scorer, options));
    TRY(comm_agree(scorer->ranks, check_request(scorer->model, data, options)));
    const bool own_columns = data->layout == STAVE_OWN_COLUMNS;
    const bool by_columns = (own_columns || options->split == SPLIT_COLUMNS) &&
                            (comm_size(scorer->ranks) > 1 || scorer->bits_on_one_rank);
    int32_t *found;
    TRY(ALLOCATE(found, scorer->model->columns));
    const table_request request = {scorer, data,    (stave_output)options->output,
                                   found,  receive, context};
    stave_status status = find_slots(scorer, data, found);
    if (!status) status = by_columns ? predict_by_columns(&request) : predict_by_rows(&request);
    free(found);
    // No rank may report success before rank 0 has delivered the last rows.
    return status ? status : comm_agree(scorer->ranks, STAVE_OK);
}

typedef struct {
    stave_results_fn receive;
    void *context;
} callback;

static stave_status call_back(void *context, int64_t first_row, int64_t rows, const void *results) {
    const callback *caller = context;
    const int code = caller->receive(caller->context, first_row, rows, results);
    return code ? FAIL(STAVE_ERROR_CALLER, "the receiver of results returned %d", code) : STAVE_OK;
}

stave_status predict_table(predictor *scorer, table *data, const stave_options *options,
                           stave_results_fn receive, void *context) {
    callback caller = {receive, context};
    return predict_to_sink(scorer, data, options, call_back, &caller);
}
