// The train command: its shard, its rounds, and its checkpoints.
#include <signal.h>
#include <stdio.h>

#include "cli/old_checkpoint.h"
#include "cli/run.h"

static volatile sig_atomic_t signalled;

static void note_signal(int number) {
    signalled = 1;
}

static int on_round(void *context, const stave_progress *progress) {
    run *work = context;
    console_progress(work->screen, progress);
    for (int64_t i = 0; i < progress->metric_count; i++) {
        const stave_metric *metric = &progress->metrics[i];
        if (work->call->report && figures_add_metric(&work->figures, metric)) return 1;
        if (!metric->watched || !progress->finished) continue;
        char set[SET_NAME_BYTES];
        console_name_set(work->screen, metric->set, set);
        console_note(work->screen, "keeping round %lld, which has the best %s %s: %.6g",
                     (long long)progress->best_round, set, metric->name, progress->best_value);
    }
    return 0;
}

static stave_status make_shard(run *work) {
    const arguments *call = work->call;
    TRY(call->load_shard
            ? stave_shard_load(work->job, call->load_shard, work->options, &work->shard)
            : stave_shard_build(work->tables[0], work->options, &work->shard));
    work->figures.rows = stave_shard_rows(work->shard);
    work->figures.columns = stave_shard_columns(work->shard);
    if (!call->save_shard) return STAVE_OK;
    TRY(stave_shard_save(work->shard, call->save_shard));
    if (work->writes) name_all_files(work, call->save_shard, work->shard_note, NOTE_BYTES);
    // Like the checkpoint, the shards then serve a job that resumes after this one has stopped.
    return call->checkpoint && call->model ? commit_outputs(work) : STAVE_OK;
}

static stave_status start_trainer(run *work) {
    run_figures *figures = &work->figures;
    if (!work->given) TRY(stave_trainer_create(work->shard, work->options, &work->trainer));
    figures->boost_s = lap(work);
    for (int set = 1; set <= work->call->sets; set++)
        TRY(stave_trainer_add_validation(work->trainer, work->tables[set]));
    int64_t rounds = -1;
    if (work->call->resume)
        TRY(stave_trainer_resume(work->trainer, work->call->checkpoint, &rounds));
    if (rounds >= 0) console_note(work->screen, "resuming after round %lld", (long long)rounds);
    figures->prepare_s += lap(work);
    return STAVE_OK;
}

// A signal to any rank stops all after the same round.
static stave_status run_with_checkpoints(run *work) {
    const arguments *call = work->call;
    const struct sigaction handling = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &handling, NULL);
    sigaction(SIGUSR1, &handling, NULL);
    const stave_progress *progress;
    TRY(stave_trainer_progress(work->trainer, &progress));
    if (progress->finished) return save_checkpoint(work);
    for (bool finished = false; !finished;) {
        TRY(stave_trainer_step(work->trainer, NULL, &progress));
        const int64_t round = progress->round;
        finished = progress->finished;
        const bool failed = on_round(work, progress);
        TRY(stave_job_agree(work->job, failed ? STAVE_ERROR_MEMORY : STAVE_OK,
                            "out of host memory"));
        const stave_status heard =
            stave_job_agree(work->job, signalled ? STAVE_ERROR_CALLER : STAVE_OK, "a signal");
        if (heard != STAVE_ERROR_CALLER) TRY(heard);
        if (heard || finished || round % call->checkpoint_every == 0) TRY(save_checkpoint(work));
        if (!heard || finished) continue;
        char message[COMPLAINT_BYTES];
        (void)snprintf(message, sizeof message,
                       "stopped by a signal after round %lld; --resume goes on from the checkpoint",
                       (long long)round);
        return stave_job_agree(work->job, STAVE_ERROR_CALLER, message);
    }
    return STAVE_OK;
}

static const stave_outputs *waiting_shards;

static void discard_shards(int number) {
    stave_outputs_unlink(waiting_shards);
    (void)raise(number);
}

// Saved shards wait under temporary names for the model. They are large, so a signal that ends the
// training removes them first.
static stave_status run_without_checkpoints(run *work) {
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    const int count = work->call->save_shard ? 3 : 0;
    const struct sigaction handling = {.sa_handler = discard_shards, .sa_flags = (int)SA_RESETHAND};
    struct sigaction before[3];
    waiting_shards = work->outputs;
    for (int i = 0; i < count; i++) {
        sigaction(endings[i], NULL, &before[i]);
        if (before[i].sa_handler == SIG_DFL) sigaction(endings[i], &handling, NULL);
    }
    const stave_status status = stave_trainer_run(work->trainer, on_round, work);
    for (int i = 0; i < count; i++) sigaction(endings[i], &before[i], NULL);
    return status;
}

stave_status train(run *work) {
    const arguments *call = work->call;
    if (call->model) old_checkpoint_warn(work);
    TRY(open_inputs(work, call->init_model));
    TRY(work->given
            ? stave_trainer_continue(work->given, work->tables[0], work->options, &work->trainer)
            : make_shard(work));
    stave_table_free(work->tables[0]);
    work->tables[0] = NULL;
    work->figures.prepare_s = lap(work);
    if (!call->model) return STAVE_OK;
    TRY(start_trainer(work));
    TRY(call->checkpoint ? run_with_checkpoints(work) : run_without_checkpoints(work));
    TRY(stave_trainer_model(work->trainer, &work->made));
    work->figures.boost_s += lap(work);
    return save_model(work, call->model);
}
