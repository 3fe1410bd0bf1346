// Each command as a sequence of calls to the public API.
#include "cli/commands.h"

#include <time.h>

#include "cli/outputs.h"
#include "cli/report.h"

// A command's inputs, and everything that it makes, which command_run() frees.
typedef struct {
    stave_job *job;
    const arguments *call;
    const stave_options *options;
    console *screen;
    run_figures figures;
    struct timespec lap_start;

    stave_table *table;
    stave_shard *shard;
    stave_model *model;
    stave_predictor *predictor;
} run;

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const stave_status tried = (call);                                                         \
        if (tried) return tried;                                                                   \
    } while (0)

// The seconds since the last call.
static double lap(run *work) {
    const struct timespec start = work->lap_start;
    clock_gettime(CLOCK_MONOTONIC, &work->lap_start);
    return (double)(work->lap_start.tv_sec - start.tv_sec) +
           1e-9 * (double)(work->lap_start.tv_nsec - start.tv_nsec);
}

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

// Collective. Shares the outcome of a call that is not collective.
static stave_status share(run *work, stave_status status) {
    return stave_job_agree(work->job, status, stave_last_error());
}

static void show_ranks(run *work) {
    const int ranks = stave_job_ranks(work->job);
    console_note(work->screen, "stave %s: %d rank%s, transport %s", stave_version(), ranks,
                 plural(ranks), stave_job_transport(work->job));
    stave_placement place;
    for (int rank = 0; rank < ranks && !stave_job_placement(work->job, rank, &place); rank++)
        if (place.ordinal < 0)
            console_note(work->screen, "rank %d on %s: CPU, %lld thread%s", rank, place.host,
                         (long long)place.threads, plural(place.threads));
        else
            console_note(work->screen, "rank %d on %s: GPU %lld, %s", rank, place.host,
                         (long long)place.ordinal, place.device_name);
}

static stave_status open_table(run *work) {
    TRY(stave_table_open(work->job, work->call->data, work->options, &work->table));
    run_figures *figures = &work->figures;
    figures->load_s = lap(work);
    figures->rows = stave_table_rows(work->table);
    figures->columns = stave_table_columns(work->table);
    console_note(work->screen, "%s: %lld row%s, %lld column%s", work->call->data,
                 (long long)figures->rows, plural(figures->rows), (long long)figures->columns,
                 plural(figures->columns));
    return STAVE_OK;
}

static int on_round(void *context, const stave_progress *progress) {
    run *work = context;
    console_progress(work->screen, progress);
    return work->call->report ? figures_add_round(&work->figures, progress) : 0;
}

static stave_status train(run *work) {
    TRY(open_table(work));
    TRY(stave_shard_build(work->table, work->options, &work->shard));
    stave_table_free(work->table);
    work->table = NULL;
    work->figures.prepare_s = lap(work);
    TRY(stave_train(work->shard, work->options, on_round, work, &work->model));
    work->figures.boost_s = lap(work);
    const int64_t trees = work->figures.trees = stave_model_trees(work->model);
    const bool writes = stave_job_rank(work->job) == 0;
    TRY(share(work, writes ? stave_model_save(work->model, work->call->model) : STAVE_OK));
    console_note(work->screen, "wrote %s: %lld tree%s", work->call->model, (long long)trees,
                 plural(trees));
    return STAVE_OK;
}

static stave_status predict(run *work) {
    TRY(share(work, stave_model_load(work->call->model, &work->model)));
    work->figures.trees = stave_model_trees(work->model);
    TRY(open_table(work));
    TRY(share(work, stave_predictor_create(work->job, work->model, &work->predictor)));
    work->figures.prepare_s = lap(work);
    TRY(stave_predict_to_file(work->predictor, work->table, work->options, work->call->out));
    work->figures.predict_s = lap(work);
    console_note(work->screen, "wrote %s: %lld row%s", work->call->out,
                 (long long)work->figures.rows, plural(work->figures.rows));
    return STAVE_OK;
}

static stave_status run_steps(run *work) {
    TRY(outputs_check(work->job, work->call));
    show_ranks(work);
    lap(work);
    TRY(work->call->command == STAVE_FOR_TRAIN ? train(work) : predict(work));
    return report_write(work->job, &work->figures, work->call->report);
}

stave_status command_run(stave_job *job, const arguments *call, const stave_options *options,
                         console *screen) {
    run work = {.job = job, .call = call, .options = options, .screen = screen};
    work.figures = (run_figures){.command = command_name(call->command), .metrics = json_object()};
    const stave_status status = run_steps(&work);
    stave_predictor_free(work.predictor);
    stave_model_free(work.model);
    stave_shard_free(work.shard);
    stave_table_free(work.table);
    json_decref(work.figures.metrics);
    return status;
}
