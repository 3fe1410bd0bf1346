// Runs the trials of a search one after another, and ranks them.
#include "boost/cv/search.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"

stave_status cv_create(const stave_options *options, cross_validation **out) {
    TRY(ALLOCATE(*out, 1));
    return options_copy(&(*out)->options, options);
}

void cv_free(cross_validation *cv) {
    if (!cv) return;
    for (int64_t i = 0; cv->trials && i < cv->trial_count; i++) trial_record_clear(&cv->trials[i]);
    free(cv->trials);
    free((void *)cv->ranked);
    free((void *)cv->names);
    free(cv->predictions);
    forest_free(cv->model);
    folds_clear(&cv->folds);
    labels_clear(&cv->given_folds);
    grid_clear(&cv->grid);
    options_clear(&cv->options);
    free(cv);
}

stave_status cv_set_folds(cross_validation *cv, const double *folds, int64_t rows) {
    if (rows < 1) return FAIL(STAVE_ERROR_USAGE, "the list of the rows' folds is empty");
    for (int64_t row = 0; row < rows; row++)
        if (label_fault(folds[row]))
            return FAIL(STAVE_ERROR_INPUT, "row %lld: the fold %s", (long long)row,
                        label_fault(folds[row]));
    labels_clear(&cv->given_folds);
    cv->given_rows = rows;
    return DUPLICATE(cv->given_folds.values, folds, rows);
}

// Adds a trial's values to the message of its failure, if there is a search.
static stave_status name_trial(stave_status status, const option_grid *grid,
                               const char *const *values) {
    if (!status || !grid->count) return status;
    char text[PLACE_BYTES];
    size_t used = 0;
    for (int64_t i = 0; i < grid->count && used < sizeof text; i++)
        used += (size_t)snprintf(text + used, sizeof text - used, " --%s %s",
                                 grid->axes[i].entry->about.name, values[i]);
    return FAIL(status, "with%s: %s", text, status_message());
}

// ---- Checking ----

// `ranked_by` starts zeroed, and becomes the metric that the trial watches.
static stave_status check_settings(const settings *config, const own_functions *callers,
                                   metric *ranked_by) {
    const stave_options *options = &config->options;
    if (takes_callers_gradients(options->objective) && !callers->objective)
        return FAIL(STAVE_ERROR_USAGE, "the objective custom needs a function for its gradients, "
                                       "which only Python and C can give");
    if (!options->rounds)
        return FAIL(STAVE_ERROR_USAGE, "cross-validation needs --rounds of 1 or more");
    if (callers->metrics && !(options->first_metric_only && config->metrics.count)) return STAVE_OK;
    if (!config->metrics.count) return FAIL(STAVE_ERROR_USAGE, "cross-validation needs a --metric");
    const metric *own =
        &config->metrics.items[options->first_metric_only ? 0 : config->metrics.count - 1];
    // aft-nloglik is the whole likelihood of the same times, whatever the scale.
    const bool comparable = own->parameter == ranked_by->parameter || is_aft(options->objective);
    if (*ranked_by->name && (own->kind != ranked_by->kind || !comparable))
        return FAIL(STAVE_ERROR_USAGE,
                    "the metric %s would not measure the same thing as in the first trial, so the "
                    "trials could not be ranked; choose a --metric that the search does not change",
                    own->name);
    *ranked_by = *own;
    return STAVE_OK;
}

static stave_status check_trial(const cross_validation *cv, int64_t number, metric *ranked_by) {
    const char *values[MAX_OPTIONS];
    grid_values(&cv->grid, &cv->options, number, values);
    stave_options options;
    settings config = {0};
    stave_status status = grid_apply(&cv->grid, &cv->options, values, &options);
    if (!status) status = settings_open(&config, &options, NULL);
    if (!status) status = check_settings(&config, &cv->own, ranked_by);
    settings_close(&config);
    options_clear(&options);
    return name_trial(status, &cv->grid, values);
}

// The name of an option about drawing the folds that was given, or NULL.
static const char *drawing_option(const stave_options *options) {
    static const char *const names[] = {"folds", "stratified", "shuffle"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (options_given(options, names[i])) return names[i];
    return NULL;
}

stave_status cv_check(const cross_validation *cv) {
    const char *unused = drawing_option(&cv->options);
    if (cv->options.fold && cv->given_rows) unused = "fold";
    if (unused && (cv->options.fold || cv->given_rows))
        return FAIL(STAVE_ERROR_USAGE, "--%s has no effect, because %s each row's fold", unused,
                    cv->given_rows ? "a list gives" : "--fold gives");
    const bool shuffles = cv->options.shuffle && !cv->options.fold && !cv->given_rows;
    if (cv->options.fold_seed != OPTION_AUTO && !shuffles && !cv->options.trials)
        return FAIL(STAVE_ERROR_USAGE,
                    "--fold-seed has no effect without shuffled folds or --trials");
    int64_t trials;
    TRY(grid_count_trials(&cv->grid, &cv->options, &trials));
    metric ranked_by = {0};
    for (int64_t number = 0; number < trials; number++) TRY(check_trial(cv, number, &ranked_by));
    return STAVE_OK;
}

// Collective.
static stave_status check_same_folds(const fold_list *folds, const shard *data) {
    uint64_t digest = 0;
    for (int64_t row = 0; row < data->rows; row++)
        digest = random_draw(digest, (uint64_t)folds->of_row[row]);
    return comm_check_alike(data->ranks, digest, "the ranks must give each row the same fold");
}

// Collective.
static stave_status check_same_grid(const option_grid *grid, comm *ranks) {
    uint64_t digest = 0;
    for (const grid_axis *axis = grid->axes; axis < grid->axes + grid->count; axis++)
        for (int64_t i = 0; i < axis->count; i++) {
            digest = random_draw(digest, (uint64_t)(axis->entry - option_table));
            for (const char *at = axis->values[i]; *at; at++)
                digest = random_draw(digest, (uint8_t)*at);
        }
    return comm_check_alike(ranks, digest, "the ranks must search the same values, in one order");
}

// ---- Running ----

static stave_status list_trials(cross_validation *cv) {
    if (cv->started) return FAIL(STAVE_ERROR_USAGE, "a cross-validation can run only once");
    cv->started = true;
    const option_grid *grid = &cv->grid;
    TRY(cv_check(cv));
    TRY(grid_count_trials(grid, &cv->options, &cv->trial_count));
    TRY(ALLOCATE(cv->names, grid->count));
    for (int64_t i = 0; i < grid->count; i++) cv->names[i] = grid->axes[i].entry->about.name;
    TRY(ALLOCATE(cv->trials, cv->trial_count));
    TRY(ALLOCATE(cv->ranked, cv->trial_count));
    for (int64_t number = 0; number < cv->trial_count; number++) {
        trial_record *record = &cv->trials[number];
        TRY(ALLOCATE(record->values, grid->count));
        grid_values(grid, &cv->options, number, record->values);
        record->about = (stave_trial){.number = number,
                                      .trials = cv->trial_count,
                                      .option_count = grid->count,
                                      .names = cv->names,
                                      .values = record->values};
    }
    return STAVE_OK;
}

// The rows' own folds count unless the options ask for folds to be drawn.
static stave_status find_folds(cross_validation *cv, const shard *data,
                               const stave_options *options) {
    const labelled_rows *rows = &data->meta;
    if (!rows->labels.values)
        return FAIL(STAVE_ERROR_USAGE, "%s has no labels: name them with --label or --label-file",
                    rows->origin);
    if (cv->given_rows && cv->given_rows != data->rows)
        return FAIL(STAVE_ERROR_INPUT, "there are folds for %lld rows, but %s has %lld",
                    (long long)cv->given_rows, rows->origin, (long long)data->rows);
    if (options->fold && !rows->folds.values)
        return FAIL(STAVE_ERROR_USAGE, "--fold has no effect, as %s was binned without it",
                    rows->origin);
    const table_labels *column = cv->given_rows                                   ? &cv->given_folds
                                 : rows->folds.values && !drawing_option(options) ? &rows->folds
                                                                                  : NULL;
    comm_mute_warnings(true); // the first trainer gives those about the labels
    const stave_status status = folds_choose(data, column, options, &cv->folds);
    comm_mute_warnings(false);
    return status;
}

// Collective.
static stave_status run_rounds(trial *current, stave_trial_fn report, void *context) {
    stave_trial *about = &current->record->about;
    while (!about->finished) {
        TRY(trial_step(current));
        const int answer = report ? report(context, about) : 0;
        device_reselect();
        int64_t answers[] = {answer == STAVE_END_TRIAL, answer && answer != STAVE_END_TRIAL};
        TRY(comm_max_host(current->data->ranks, answers, 2));
        if (answers[1])
            return comm_agree(current->data->ranks,
                              FAIL(STAVE_ERROR_CALLER,
                                   "the callback stopped the cross-validation at round %lld",
                                   (long long)about->round));
        about->finished |= (int)answers[0];
    }
    return STAVE_OK;
}

// Inserts a finished trial after the earlier ones that it does not beat.
static stave_status rank_trial(cross_validation *cv, const trial *current) {
    int64_t place = current->record->about.number;
    for (; place && trial_is_better(current->record, &cv->trials[cv->ranked[place - 1]->number]);
         place--)
        cv->ranked[place] = cv->ranked[place - 1];
    cv->ranked[place] = &current->record->about;
    if (place) return STAVE_OK;
    forest_free(cv->model);
    free(cv->predictions);
    cv->model = NULL;
    cv->predictions = NULL;
    TRY(forest_slice(trial_model(current), 0, 0, &cv->model));
    TRY(ALLOCATE(cv->predictions, current->data->rows * cv->model->outputs));
    return trial_predict(current, cv->predictions);
}

// Collective.
static stave_status run_trial(cross_validation *cv, const shard *data, trial_record *record,
                              stave_trial_fn report, void *context) {
    comm *ranks = data->ranks;
    stave_options options;
    trial current = {data, &cv->folds, &options, record, .own.functions = cv->own};
    stave_status status = grid_apply(&cv->grid, &cv->options, record->values, &options);
    const bool is_first = !record->about.number;
    if (!status && is_first) status = find_folds(cv, data, &options);
    status = comm_agree(ranks, status);
    if (!status && is_first) status = check_same_folds(&cv->folds, data);
    if (!status) status = trial_open(&current);
    if (!status) status = run_rounds(&current, report, context);
    if (!status) status = comm_agree(ranks, rank_trial(cv, &current));
    status = comm_announce(ranks, status);
    trial_close(&current);
    options_clear(&options);
    return status;
}

stave_status cv_run(cross_validation *cv, const shard *data, stave_trial_fn report, void *context) {
    stave_status status = comm_agree(data->ranks, list_trials(cv));
    if (!status) status = check_same_grid(&cv->grid, data->ranks);
    if (!status)
        status = comm_check_alike(data->ranks, 2U * !cv->own.objective + !cv->own.metrics,
                                  "all ranks must give your objective and metrics, or none");
    TRY(comm_announce(data->ranks, status));
    for (int64_t number = 0; number < cv->trial_count; number++)
        TRY(run_trial(cv, data, &cv->trials[number], report, context));
    cv->result = (stave_cv_result){.trials = cv->ranked,
                                   .trial_count = cv->trial_count,
                                   .rows = data->rows,
                                   .outputs = cv->model->outputs,
                                   .predictions = cv->predictions,
                                   .folds = cv->folds.of_row,
                                   .model = cv->model};
    return STAVE_OK;
}

stave_status cv_best_options(const cross_validation *cv, stave_options *best) {
    TRY(grid_apply(&cv->grid, &cv->options, cv->ranked[0]->values, best));
    static const char *const unused[] = {
        "early-stopping", "first-metric-only", "train-metric", "folds",
        "stratified",     "shuffle",           "fold-seed",    "trials"};
    for (size_t i = 0; i < sizeof unused / sizeof *unused; i++) TRY(options_unset(best, unused[i]));
    char rounds[NUMBER_BYTES];
    number_format_whole(cv->ranked[0]->best_round, rounds);
    return options_set(best, "rounds", rounds);
}
