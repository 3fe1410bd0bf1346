// Starting a prediction over a table: checking that the ranks agree, finding the features among the
// table's columns, and choosing whether the ranks divide the rows or the columns.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/reader.h"
#include "predict/request.h"

#include "model/exchange.h"

static stave_status check_ranks_agree(const predictor *scorer, const stave_options *options) {
    if (comm_size(scorer->ranks) == 1) return STAVE_OK;
    const forest *model = scorer->model;
    const bool part = forest_is_part(model);
    const char *const differences[] = {
        part ? "loaded a part of a different training" : "loaded a different model",
        "has a different output option", "has a different split option"};
    const int64_t mine[] = {(int64_t)exchange_of(scorer->ranks)->model_digest(model),
                            options->output, options->split};
    int64_t first[] = {mine[0], mine[1], mine[2]};
    TRY(comm_broadcast(scorer->ranks, first, sizeof first, 0));
    stave_status status = STAVE_OK;
    for (int i = 0; i < 3 && !status; i++)
        if (mine[i] != first[i])
            status =
                FAIL(i ? STAVE_ERROR_USAGE : STAVE_ERROR_INPUT,
                     "this rank %s from rank 0; start every rank with the same model and options",
                     differences[i]);
    return comm_agree(scorer->ranks, status);
}

// Writes each feature's column in the table to `found`, which must have room for all the model's
// columns.
static stave_status find_features(predictor *scorer, table *data, int32_t *found) {
    const forest *model = scorer->model;
    table_warn_of_unread_files(data, TABLE_SCORED);
    // LightGBM writes the spaces in a name as underscores.
    for (int64_t c = 0; model->rules == RULES_LIGHTGBM && data->names && c < data->columns; c++)
        for (char *space = data->names[c]; (space = strchr(space, ' '));) *space = '_';
    bool *used;
    TRY(ALLOCATE(used, model->columns));
    for (int64_t s = 0; s < scorer->layout.features; s++) used[scorer->map.column[s]] = true;
    stave_status status =
        table_match_own_columns(data, forest_own_columns(model), MODEL_COLUMNS(model, used), found);
    free(used);
    if (!status)
        status = table_borrow_categories(data, model->columns, model->categories, found,
                                         &scorer->lookups);
    for (int64_t s = 0; s < scorer->layout.features; s++) found[s] = found[scorer->map.column[s]];
    return status;
}

// A pass that leaves out or reorders a file's rows cannot be divided among the ranks.
static bool may_split_rows(const table *data) {
    return data->layout != STAVE_OWN_COLUMNS && !data->reader->order;
}

static stave_status check_request(const forest *model, const table *data,
                                  const stave_options *options) {
    if (data->layout == STAVE_OWN_COLUMNS && options->split == SPLIT_ROWS)
        return FAIL(STAVE_ERROR_USAGE, "split=rows needs the whole table on every rank, but each "
                                       "rank has its own columns");
    if (!may_split_rows(data) && options->split == SPLIT_ROWS && comm_size(data->ranks) > 1)
        return FAIL(STAVE_ERROR_USAGE, "split=rows cannot be used when some of a file's rows are "
                                       "left out; use split=columns");
    const bool contrib = options->output == STAVE_OUTPUT_CONTRIB;
    const char *unused = options->margin                 ? "margin"
                         : options->margin_file          ? "margin-file"
                         : options->where                ? "where"
                         : contrib && data->meta.margins ? "a starting margin"
                                                         : NULL;
    if (options->output > STAVE_OUTPUT_MARGIN && unused)
        return FAIL(STAVE_ERROR_USAGE, "%s has no effect on output=%s", unused,
                    contrib ? "contrib" : "leaf");
    TRY(exchange_of(table_job(data))->check_prediction(options));
    if (options->output != STAVE_OUTPUT_LEAF && data->meta.margins &&
        data->meta.margin_outputs != model->outputs)
        return FAIL(
            STAVE_ERROR_INPUT, "%s has %lld starting margins a row, but the model has %lld outputs",
            data->meta.origin, (long long)data->meta.margin_outputs, (long long)model->outputs);
    return STAVE_OK;
}

const char *output_name(const forest *model, int64_t output, char spare[NUMBER_BYTES]) {
    if (model->separate.names) return model->separate.names[output];
    if (has_output_per_class(model->objective)) return model->classes[output];
    if (model->outputs == 1) return "prediction";
    (void)snprintf(spare, NUMBER_BYTES, "output_%lld", (long long)output);
    return spare;
}

// Parses --where. It tries each output's name, because a class's name may itself hold a comparison,
// as "<=50K" does.
static stave_status read_where(const forest *model, const char *text, row_test *test) {
    char spare[NUMBER_BYTES];
    text += strspn(text, " ");
    for (test->column = 0; test->column < model->outputs; test->column++) {
        const char *name = output_name(model, test->column, spare);
        if (!strncmp(text, name, strlen(name)) && !row_test_read(text + strlen(name), test))
            return STAVE_OK;
    }
    return FAIL(STAVE_ERROR_USAGE,
                "--where must be a result's name (such as %s), then <, <=, >, >=, == or !=, then a "
                "number, but it is %s",
                quote_text(output_name(model, 0, spare)).text, quote_text(text).text);
}

// Collective.
static stave_status start_request(table_request *request, const stave_options *options,
                                  row_test *test) {
    predictor *scorer = request->scorer;
    const forest *model = scorer->model;
    stave_status status = check_request(model, request->data, options);
    if (options->where && forest_has_leaf_values(model)) request->where = test;
    if (!status && request->where) status = read_where(model, options->where, test);
    if (!status) status = scoring_prepare(scorer, request->output);
    TRY(comm_agree(scorer->ranks, status));
    if (predictor_receives(scorer))
        forest_warn_of_use(model, scorer->ranks, request->data->meta.origin,
                           request->output <= STAVE_OUTPUT_MARGIN && !request->data->meta.margins);
    return exchange_of(scorer->ranks)->check_rows(request->data, model);
}

// Collective. To XGBoost and LightGBM, a table of bare numbers holds codes in place of categories.
static stave_status choose_predictor(predictor **scorer, const table *data) {
    if (!(*scorer)->model->codes) return STAVE_OK;
    comm *ranks = (*scorer)->ranks;
    int64_t like_frame =
        data->names || data->reader->has_words || data->reader->categories.declared_count;
    TRY(comm_max_host(ranks, &like_frame, 1));
    return like_frame ? STAVE_OK : comm_agree(ranks, scoring_for_codes(*scorer, scorer));
}

stave_status predict_to_sink(predictor *scorer, table *data, const stave_options *options,
                             results_sink receive, void *context) {
    TRY(check_ranks_agree(scorer, options));
    TRY(choose_predictor(&scorer, data));
    table_request request = {scorer, data, (stave_output)options->output, .receive = receive,
                             .context = context};
    row_test test;
    TRY(start_request(&request, options, &test));
    if (scorer->model->part.kind) return exchange_of(scorer->ranks)->predict_part(&request);
    const bool by_columns = (!may_split_rows(data) || options->split == SPLIT_COLUMNS) &&
                            (comm_size(scorer->ranks) > 1 || scorer->bits_on_one_rank);
    int32_t *found;
    TRY(ALLOCATE(found, scorer->model->columns));
    request.table_column = found;
    stave_status status = find_features(scorer, data, found);
    if (!status)
        status = table_recode(data, scorer->map.recoded, found, scorer->layout.features,
                              &request.recoded);
    status = exchange_of(scorer->ranks)->agree_after_table(scorer->ranks, status);
    table_allow_device_views(data, !data->sparse && !scorer->map.recodes_doubles);
    if (!status) status = by_columns ? predict_by_columns(&request) : predict_by_rows(&request);
    table_allow_device_views(data, false);
    (void)table_recode(data, scorer->map.recoded, NULL, 0, &request.recoded);
    table_forget_alignment(data);
    table_forget_categories(data);
    free(found);
    // No rank may report success before the last rows are delivered.
    return status ? status : comm_agree(scorer->ranks, STAVE_OK);
}

typedef struct {
    stave_results_fn receive;
    void *context;
    int64_t row_bytes;
} callback;

// Calls the caller's function once for each range of consecutive rows.
static stave_status call_back(void *context, const result_rows *rows) {
    const callback *caller = context;
    for (int64_t begin = 0, end; begin < rows->count; begin = end) {
        end = rows->numbers ? begin + 1 : rows->count;
        while (end < rows->count && rows->numbers[end] == rows->numbers[end - 1] + 1) end++;
        const int code =
            caller->receive(caller->context, result_row_number(rows, begin), end - begin,
                            (const char *)rows->results + begin * caller->row_bytes);
        device_reselect();
        if (code)
            return FAIL(
                STAVE_ERROR_CALLER,
                "prediction stopped because the callback that receives the results returned %d",
                code);
    }
    return STAVE_OK;
}

stave_status predict_table(predictor *scorer, table *data, const stave_options *options,
                           stave_results_fn receive, void *context) {
    callback caller = {receive, context, scoring_row_bytes(scorer, (stave_output)options->output)};
    return predict_to_sink(scorer, data, options, call_back, &caller);
}
