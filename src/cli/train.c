// Runs the train command: bins the table, boosts, and saves checkpoints and the model.
#include "cli/train.h"

#include <signal.h>
#include <stdio.h>

#include "cli/old_checkpoint.h"

static volatile sig_atomic_t signalled;

static void note_signal(int number) {
    signalled = 1;
}

int show_round(void *context, const stave_progress *progress) {
    run_state *run = context;
    console_progress(run->screen, progress);
    for (int64_t i = 0; i < progress->metric_count; i++) {
        const stave_metric *metric = &progress->metrics[i];
        if (run->args->report && stats_add_metric(&run->stats, metric)) return 1;
        if (!metric->watched || !progress->finished) continue;
        char set[SET_NAME_BYTES];
        console_name_set(run->screen, metric->set, set);
        console_info(run->screen, "keeping round %lld, which has the best %s %s: %.6g",
                     (long long)progress->best_round, set, metric->name, progress->best_value);
    }
    return 0;
}

static stave_status load_shard(run_state *run) {
    TRY(stave_shard_load(run->job, run->args->load_shard, run->options, &run->shard));
    int has_files = 0;
    for (int kind = 0; kind < TABLE_FILES; kind++) has_files |= run->args->tables[0][kind] != NULL;
    TRY(stave_job_any(run->job, has_files, &has_files));
    if (!has_files) return STAVE_OK;
    run->viewed = run->shard;
    return stave_shard_view_with_files(run->viewed, run->options, &run->shard);
}

stave_status make_shard(run_state *run) {
    const arguments *args = run->args;
    // A table that is only binned needs no labels, and this objective says so.
    if (args->command == STAVE_FOR_TRAIN && !args->model)
        TRY(share_status(run, stave_options_set(run->options, "objective", "custom")));
    TRY(args->load_shard ? load_shard(run)
                         : stave_shard_build(run->tables[0], run->options, &run->shard));
    run->stats.rows = stave_shard_rows(run->shard);
    run->stats.columns = stave_shard_columns(run->shard);
    if (!args->save_shard) return STAVE_OK;
    TRY(stave_shard_save(run->shard, args->save_shard));
    if (run->is_writer) name_all_files(run, args->save_shard, run->shard_note, NOTE_BYTES);
    // With --checkpoint, give the shards their final names before training, so that a job that
    // resumes from the checkpoint can load them.
    return args->checkpoint && args->model ? commit_outputs(run) : STAVE_OK;
}

static stave_status start_trainer(run_state *run) {
    run_stats *stats = &run->stats;
    if (!run->input_model) TRY(stave_trainer_create(run->shard, run->options, &run->trainer));
    stats->boost_s = lap_seconds(run);
    for (int set = 1; set <= run->args->valid_sets; set++)
        TRY(stave_trainer_add_validation(run->trainer, run->tables[set]));
    int64_t rounds = -1;
    if (run->args->resume) TRY(stave_trainer_resume(run->trainer, run->args->checkpoint, &rounds));
    if (rounds >= 0) console_info(run->screen, "resuming after round %lld", (long long)rounds);
    stats->prepare_s += lap_seconds(run);
    return STAVE_OK;
}

// If any rank gets SIGTERM or SIGUSR1, all ranks save a checkpoint and stop after the same round.
static stave_status run_with_checkpoints(run_state *run) {
    const arguments *args = run->args;
    const struct sigaction handling = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &handling, NULL);
    sigaction(SIGUSR1, &handling, NULL);
    const stave_progress *progress;
    TRY(stave_trainer_progress(run->trainer, &progress));
    if (progress->finished) return save_checkpoint(run);
    // Another organisation may save a round before this one does. It can resume only if this one
    // has recorded which training that is.
    stave_links links;
    TRY(stave_job_links(run->job, &links));
    if (links.count && !progress->round) TRY(save_checkpoint(run));
    for (bool finished = false; !finished;) {
        TRY(stave_trainer_step(run->trainer, NULL, &progress));
        const int64_t round = progress->round;
        finished = progress->finished;
        const bool failed = show_round(run, progress);
        TRY(stave_job_agree(run->job, failed ? STAVE_ERROR_MEMORY : STAVE_OK,
                            "out of host memory"));
        int stops;
        TRY(stave_job_any(run->job, signalled, &stops));
        if (stops || finished || progress->wants_checkpoint || round % args->checkpoint_every == 0)
            TRY(save_checkpoint(run));
        if (!stops || finished) continue;
        char message[ERROR_BYTES];
        (void)snprintf(
            message, sizeof message,
            "stopped by a signal after round %lld; add --resume to continue from the checkpoint",
            (long long)round);
        return stave_job_agree(run->job, STAVE_ERROR_CALLER, message);
    }
    return STAVE_OK;
}

static const stave_outputs *uncommitted_shards;

static void discard_shards(int number) {
    stave_outputs_unlink(uncommitted_shards);
    (void)raise(number);
}

// Saved shards keep their temporary names until the model is written. They are large, so if a
// signal ends the training, its handler deletes them first.
static stave_status run_without_checkpoints(run_state *run) {
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    const int count = run->args->save_shard ? 3 : 0;
    const struct sigaction handling = {.sa_handler = discard_shards, .sa_flags = (int)SA_RESETHAND};
    struct sigaction before[3];
    uncommitted_shards = run->outputs;
    for (int i = 0; i < count; i++) {
        sigaction(endings[i], NULL, &before[i]);
        if (before[i].sa_handler == SIG_DFL) sigaction(endings[i], &handling, NULL);
    }
    const stave_status status = stave_trainer_run(run->trainer, show_round, run);
    for (int i = 0; i < count; i++) sigaction(endings[i], &before[i], NULL);
    return status;
}

stave_status train(run_state *run) {
    const arguments *args = run->args;
    if (args->model) old_checkpoint_warn(run);
    TRY(open_inputs(run, args->init_model));
    if (args->resume) TRY(stave_options_take_cuts(run->options, run->job, args->checkpoint));
    TRY(run->input_model
            ? stave_trainer_continue(run->input_model, run->tables[0], run->options, &run->trainer)
            : make_shard(run));
    stave_table_free(run->tables[0]);
    run->tables[0] = NULL;
    run->stats.prepare_s = lap_seconds(run);
    if (!args->model) return STAVE_OK;
    TRY(start_trainer(run));
    TRY(args->checkpoint ? run_with_checkpoints(run) : run_without_checkpoints(run));
    TRY(stave_trainer_model(run->trainer, &run->output_model));
    run->stats.boost_s += lap_seconds(run);
    return save_model(run, args->model);
}
