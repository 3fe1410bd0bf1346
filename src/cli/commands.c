// Each command that ranks run together, as a sequence of calls to the public API.
#include <stdio.h>
#include <stdlib.h>

#include "cli/outputs.h"
#include "cli/run.h"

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

static stave_status predict(run *work) {
    TRY(load_model(work, work->call->model));
    TRY(open_table(work, 0));
    if (!work->call->federated)
        TRY(share(work, stave_predictor_create(work->job, work->given, &work->predictor)));
    work->figures.prepare_s = lap(work);
    char path[PATH_MAX] = "";
    if (work->writes) fill_in_rank(work->call->out, stave_job_rank(work->job), path);
    TRY(stave_predict_to_file(work->predictor, work->tables[0], work->options, path));
    work->figures.predict_s = lap(work);
    if (work->writes)
        (void)snprintf(work->result_note, NOTE_BYTES, "%s: %lld row%s scored", path,
                       (long long)work->figures.rows, plural(work->figures.rows));
    return STAVE_OK;
}

// A value is printed with digits enough to read back exactly.
static int on_metric(void *context, const stave_metric *metric) {
    run *work = context;
    char value[32];
    (void)snprintf(value, sizeof value, "%.15g", metric->value);
    if (strtod(value, NULL) != metric->value)
        (void)snprintf(value, sizeof value, "%.17g", metric->value);
    if (work->writes) printf("%s %s\n", metric->name, value);
    return figures_add_metric(&work->figures, metric);
}

static stave_status evaluate(run *work) {
    TRY(open_inputs(work, work->call->model));
    TRY(stave_evaluate(work->given, work->tables[0], work->options, on_metric, work));
    work->figures.predict_s = lap(work);
    const bool failed = fflush(stdout) || ferror(stdout);
    return stave_job_agree(work->job, failed ? STAVE_ERROR_IO : STAVE_OK, "cannot write to stdout");
}

static stave_status refit(run *work) {
    TRY(open_inputs(work, work->call->model));
    TRY(stave_refit(work->given, work->tables[0], work->options, &work->made));
    work->figures.boost_s = lap(work);
    return save_model(work, work->call->out);
}

// Collective. Parties' parts must not overwrite each other. A report that they share is the
// holder's.
static stave_status meet_parties(run *work) {
    bool shared;
    TRY(outputs_find_shared(work->job, work->call->report, &shared));
    work->own_report = !shared;
    const bool trains = work->call->command == STAVE_FOR_TRAIN;
    TRY(outputs_find_shared(work->job, trains ? work->call->model : NULL, &shared));
    TRY(stave_job_agree(work->job, shared ? STAVE_ERROR_USAGE : STAVE_OK,
                        "parties would write their parts to one file; put {rank} in --model"));
    if (stave_job_rank(work->job) == 0)
        console_say(work->screen,
                    trains ? "stave: federated: gradients travel in the clear and reveal labels to "
                             "a curious party; all see which rows went where; nothing is encrypted"
                           : "stave: federated: all parties see which way each row goes at each "
                             "split that it meets; nothing is encrypted");
    return STAVE_OK;
}

static stave_status run_steps(run *work) {
    const arguments *call = work->call;
    TRY(stave_job_compare(work->job, "the command", call->command));
    TRY(stave_job_compare(work->job, "the count of --valid", call->sets));
    TRY(stave_job_compare(work->job, "the count of --init-model", call->init_model != NULL));
    TRY(stave_job_compare(work->job, "--checkpoint-every",
                          call->checkpoint ? call->checkpoint_every : 0));
    TRY(stave_job_compare(work->job, "the count of --resume", call->resume));
    TRY(stave_job_compare(work->job, "the count of --save-shard", call->save_shard != NULL));
    TRY(stave_job_compare(work->job, "the count of --load-shard", call->load_shard != NULL));
    TRY(stave_job_compare(work->job, "the count of --model", call->model != NULL));
    work->writes = stave_job_rank(work->job) == 0 && !call->federated;
    TRY(outputs_check(work->job, call, work->writes));
    if (!call->federated) TRY(outputs_check_others(work->job, call, work->writes, false));
    show_ranks(work);
    if (call->federated) TRY(meet_parties(work));
    TRY(share(work, stave_outputs_open(&work->outputs)));
    lap(work);
    TRY(call->command == STAVE_FOR_TRAIN     ? train(work)
        : call->command == STAVE_FOR_PREDICT ? predict(work)
        : call->command == STAVE_FOR_EVAL    ? evaluate(work)
                                             : refit(work));
    char path[PATH_MAX];
    const bool reports = call->report && (work->writes || work->own_report);
    if (reports) fill_in_rank(call->report, stave_job_rank(work->job), path);
    TRY(report_write(work->job, &work->figures, reports ? path : NULL));
    return commit_outputs(work);
}

stave_status command_run(stave_job *job, const arguments *call, stave_options *options,
                         console *screen) {
    run work = {.job = job, .call = call, .options = options, .screen = screen};
    work.figures = (run_figures){.command = command_name(call->command),
                                 .metrics = json_object(),
                                 .validation = json_array()};
    const stave_status status = run_steps(&work);
    stave_outputs_free(work.outputs);
    stave_predictor_free(work.predictor);
    stave_trainer_free(work.trainer);
    stave_model_free(work.made);
    stave_model_free(work.given);
    stave_shard_free(work.shard);
    for (int set = 0; set <= call->sets; set++) stave_table_free(work.tables[set]);
    json_decref(work.figures.metrics);
    json_decref(work.figures.validation);
    return status;
}
