// Runs a command that needs a job on all ranks, as a sequence of calls to the public API.
#include "cli/commands.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli/cv.h"
#include "cli/outputs.h"
#include "cli/run.h"
#include "cli/serve.h"
#include "cli/train.h"

static void show_ranks(run_state *run) {
    const int ranks = stave_job_ranks(run->job);
    console_info(run->screen, "stave %s: %d rank%s, transport %s", stave_version(), ranks,
                 plural(ranks), stave_job_transport(run->job));
    stave_placement placement;
    for (int rank = 0; rank < ranks && !stave_job_placement(run->job, rank, &placement); rank++)
        if (placement.ordinal < 0)
            console_info(run->screen, "rank %d on %s: CPU, %lld thread%s", rank, placement.host,
                         (long long)placement.threads, plural(placement.threads));
        else
            console_info(run->screen, "rank %d on %s: GPU %lld, %s", rank, placement.host,
                         (long long)placement.ordinal, placement.device_name);
}

static stave_status predict(run_state *run) {
    TRY(load_model(run, run->args->model));
    TRY(open_table(run, 0));
    if (!run->predictor)
        TRY(share_status(run, stave_predictor_create(run->job, run->input_model, &run->predictor)));
    run->stats.prepare_s = lap_seconds(run);
    char path[PATH_MAX] = "";
    if (run->is_writer) fill_in_rank(run->args->out, stave_job_rank(run->job), path);
    TRY(stave_predict_to_file(run->predictor, run->tables[0], run->options, path));
    run->stats.predict_s = lap_seconds(run);
    if (run->is_writer)
        (void)snprintf(run->result_note, NOTE_BYTES, "%s: %lld row%s scored", path,
                       (long long)run->stats.rows, plural(run->stats.rows));
    return STAVE_OK;
}

// Prints a metric with enough digits to be read back exactly.
static int on_metric(void *context, const stave_metric *metric) {
    run_state *run = context;
    char value[32];
    (void)snprintf(value, sizeof value, "%.15g", metric->value);
    if (strtod(value, NULL) != metric->value)
        (void)snprintf(value, sizeof value, "%.17g", metric->value);
    if (run->is_writer) printf("%s %s\n", metric->name, value);
    return stats_add_metric(&run->stats, metric);
}

static stave_status evaluate(run_state *run) {
    TRY(open_inputs(run, run->args->model));
    TRY(stave_evaluate(run->input_model, run->tables[0], run->options, on_metric, run));
    run->stats.predict_s = lap_seconds(run);
    const bool failed = fflush(stdout) || ferror(stdout);
    return stave_job_agree(run->job, failed ? STAVE_ERROR_IO : STAVE_OK, "cannot write to stdout");
}

static stave_status refit(run_state *run) {
    TRY(open_inputs(run, run->args->model));
    TRY(stave_refit(run->input_model, run->tables[0], run->options, &run->output_model));
    run->stats.boost_s = lap_seconds(run);
    return save_model(run, run->args->out);
}

// Collective. Checks that the parties will not overwrite each other's parts of the model, and
// prints what the job reveals. If they name the same --report file, only the label holder writes
// it.
static stave_status start_federated(run_state *run) {
    bool shared;
    TRY(outputs_find_shared(run->job, run->args->report, &shared));
    run->own_report = !shared;
    const bool trains = run->args->command == STAVE_FOR_TRAIN;
    TRY(outputs_find_shared(run->job, trains ? run->args->model : NULL, &shared));
    TRY(stave_job_agree(
        run->job, shared ? STAVE_ERROR_USAGE : STAVE_OK,
        "the parties would all write their parts of the model to one file; put {rank} in --model"));
    if (stave_job_rank(run->job) == 0)
        console_print(run->screen, trains
                                       ? "stave: federated: nothing is encrypted; gradients travel "
                                         "in the clear, so any party can work out the labels, and "
                                         "every party sees which way each row goes at each split"
                                       : "stave: federated: nothing is encrypted; all parties see "
                                         "which way each row goes at each split on its path");
    return STAVE_OK;
}

static stave_status run_steps(run_state *run) {
    const arguments *args = run->args;
    TRY(stave_job_compare(run->job, "the command", args->command));
    TRY(stave_job_compare(run->job, "the number of uses of --valid", args->valid_sets));
    TRY(stave_job_compare(run->job, "the number of uses of --init-model",
                          args->init_model != NULL));
    TRY(stave_job_compare(run->job, "--checkpoint-every",
                          args->checkpoint ? args->checkpoint_every : 0));
    TRY(stave_job_compare(run->job, "the number of uses of --resume", args->resume));
    TRY(stave_job_compare(run->job, "the number of uses of --save-shard",
                          args->save_shard != NULL));
    TRY(stave_job_compare(run->job, "the number of uses of --load-shard",
                          args->load_shard != NULL));
    TRY(stave_job_compare(run->job, "the number of uses of --model", args->model != NULL));
    run->is_writer = stave_job_rank(run->job) == 0 && !args->federated;
    TRY(outputs_check(run->job, args, run->is_writer));
    if (!args->federated) TRY(outputs_check_others(run->job, args, run->is_writer, false));
    show_ranks(run);
    if (args->federated) TRY(start_federated(run));
    TRY(share_status(run, stave_outputs_open(&run->outputs)));
    lap_seconds(run);
    TRY(args->command == STAVE_FOR_TRAIN     ? train(run)
        : args->command == STAVE_FOR_CV      ? cross_validate(run)
        : args->command == STAVE_FOR_PREDICT ? predict(run)
        : args->command == STAVE_FOR_EVAL    ? evaluate(run)
        : args->command == STAVE_FOR_SERVE   ? serve(run)
                                             : refit(run));
    char path[PATH_MAX];
    const bool reports = args->report && (run->is_writer || run->own_report);
    if (reports) fill_in_rank(args->report, stave_job_rank(run->job), path);
    TRY(report_write(run->job, &run->stats, reports ? path : NULL));
    return commit_outputs(run);
}

stave_status command_run(stave_job *job, const arguments *args, stave_options *options,
                         console *screen) {
    run_state run = {.job = job, .args = args, .options = options, .screen = screen};
    run.stats = (run_stats){.command = command_name(args->command),
                            .metrics = json_object(),
                            .validation = json_array()};
    const stave_status status = run_steps(&run);
    stave_outputs_free(run.outputs);
    stave_predictor_free(run.predictor);
    stave_trainer_free(run.trainer);
    stave_model_free(run.output_model);
    stave_model_free(run.input_model);
    stave_shard_free(run.shard);
    stave_shard_free(run.viewed);
    stave_cv_free(run.cv);
    for (int set = 0; set <= args->valid_sets; set++) stave_table_free(run.tables[set]);
    json_decref(run.stats.metrics);
    json_decref(run.stats.validation);
    json_decref(run.stats.trials);
    return status;
}
