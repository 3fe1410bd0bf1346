// The public functions for training round by round.
#include "boost/trainer.h"

#include "api/checks.h"
#include "federated/job.h"
#include "federated/train/training.h"

// Every function of a trainer starts with this, and ends with finish().
static stave_status begin(stave_trainer *trainer) {
    TRY(comm_check_process(trainer->ranks));
    if (!trainer->failed) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE, "the trainer has failed before, and can only be freed");
}

static stave_status finish(stave_trainer *trainer, stave_status status) {
    trainer->failed |= status != STAVE_OK;
    return comm_announce(trainer->ranks, status);
}

// The failure is announced first, since freeing waits for collectives that may never end.
static stave_status announce_or_free(comm *ranks, stave_status status, stave_trainer **trainer) {
    status = comm_announce(ranks, status);
    if (!status) return STAVE_OK;
    trainer_free(*trainer);
    *trainer = NULL;
    return status;
}

stave_status stave_trainer_create(stave_shard *shard, const stave_options *options,
                                  stave_trainer **trainer) {
    if (trainer) *trainer = NULL;
    NEED(shard);
    NEED_ON(shard->ranks, options);
    NEED_ON(shard->ranks, trainer);
    USE_DEVICE(comm_device(shard->ranks));
    TRY(begin_collective(shard->ranks, options, false));
    const stave_status status = session_of(shard->ranks)
                                    ? linked_trainer_create(shard, options, trainer)
                                    : trainer_create(shard, options, trainer);
    return announce_or_free(shard->ranks, status, trainer);
}

stave_status stave_trainer_continue(const stave_model *model, stave_table *table,
                                    const stave_options *options, stave_trainer **trainer) {
    if (trainer) *trainer = NULL;
    NEED(table);
    NEED_ON(table_job(table), model);
    NEED_ON(table_job(table), options);
    NEED_ON(table_job(table), trainer);
    USE_DEVICE(comm_device(table_job(table)));
    TRY(begin_collective(table_job(table), options, false));
    TRY(federated_refuse(table_job(table), FEATURE_CONTINUING));
    return announce_or_free(table_job(table), trainer_continue(model, table, options, trainer),
                            trainer);
}

void stave_trainer_free(stave_trainer *trainer) {
    if (!trainer) return;
    USE_DEVICE(comm_device(trainer->ranks));
    trainer_free(trainer);
}

static stave_status begin_with_table(stave_trainer *trainer, const stave_table *table) {
    TRY(begin(trainer));
    if (table_job(table) == trainer->ranks) return STAVE_OK;
    return finish(trainer,
                  FAIL(STAVE_ERROR_USAGE, "the table and the trainer belong to different jobs"));
}

stave_status stave_trainer_add_validation(stave_trainer *trainer, stave_table *table) {
    NEED(trainer);
    NEED_ON(trainer->ranks, table);
    USE_DEVICE(comm_device(trainer->ranks));
    TRY(begin_with_table(trainer, table));
    return finish(trainer, trainer->ops->add_validation(trainer, table));
}

stave_status stave_trainer_add_validation_view(stave_trainer *trainer, const stave_shard *view) {
    NEED(trainer);
    NEED_ON(trainer->ranks, view);
    USE_DEVICE(comm_device(trainer->ranks));
    TRY(begin(trainer));
    TRY(finish(trainer, federated_refuse(trainer->ranks, FEATURE_VIEWS)));
    return finish(trainer, trainer_add_validation_view(trainer, view));
}

stave_status stave_trainer_set_table(stave_trainer *trainer, stave_table *table) {
    NEED(trainer);
    NEED_ON(trainer->ranks, table);
    USE_DEVICE(comm_device(trainer->ranks));
    TRY(begin_with_table(trainer, table));
    TRY(finish(trainer, federated_refuse(trainer->ranks, FEATURE_CONTINUING)));
    return finish(trainer, trainer_set_table(trainer, table));
}

stave_status stave_trainer_set_options(stave_trainer *trainer, const stave_options *options) {
    NEED(trainer);
    NEED_ON(trainer->ranks, options);
    USE_DEVICE(comm_device(trainer->ranks));
    TRY(begin(trainer));
    stave_status status = begin_collective(trainer->ranks, options, false);
    if (!status) status = federated_refuse(trainer->ranks, FEATURE_NEW_OPTIONS);
    if (!status) status = trainer_set_options(trainer, options);
    return finish(trainer, status);
}

static stave_status check_memory(const stave_trainer *trainer, stave_memory memory) {
    if (memory != STAVE_HOST && memory != STAVE_DEVICE)
        return FAIL(STAVE_ERROR_USAGE, "the memory must be STAVE_HOST or STAVE_DEVICE");
    if (memory == STAVE_DEVICE && comm_device(trainer->ranks)->kind != DEVICE_CUDA)
        return FAIL(STAVE_ERROR_USAGE, "STAVE_DEVICE memory needs a rank that runs on a GPU");
    return STAVE_OK;
}

static stave_status step_with(stave_trainer *trainer, const stave_gradients *own) {
    if (!own) return trainer->ops->step(trainer, NULL);
    const scored_rows *rows = trainer_rows(trainer, 0);
    if (!own->gradients || !own->hessians)
        return FAIL(STAVE_ERROR_USAGE, "stave_trainer_step(): the gradients or hessians are NULL");
    if (own->rows != rows->rows || own->outputs != rows->outputs)
        return FAIL(STAVE_ERROR_USAGE,
                    "the gradients are for %lld rows and %lld outputs, not %lld and %lld",
                    (long long)own->rows, (long long)own->outputs, (long long)rows->rows,
                    (long long)rows->outputs);
    if (own->type != STAVE_FLOAT32 && own->type != STAVE_FLOAT64)
        return FAIL(STAVE_ERROR_USAGE, "gradients must be STAVE_FLOAT32 or STAVE_FLOAT64");
    if (own->reserved[0] || own->reserved[1] || own->reserved[2] || own->reserved[3])
        return FAIL(STAVE_ERROR_USAGE, "the gradients' reserved fields must be zero");
    TRY(check_memory(trainer, own->memory));
    const caller_gradients given = {.g = own->gradients,
                                    .h = own->hessians,
                                    .doubles = own->type == STAVE_FLOAT64,
                                    .by_output = !own->row_major};
    return trainer->ops->step(trainer, &given);
}

stave_status stave_trainer_step(stave_trainer *trainer, const stave_gradients *own,
                                const stave_progress **progress) {
    if (progress) *progress = NULL;
    NEED(trainer);
    USE_DEVICE(comm_device(trainer->ranks));
    TRY(begin(trainer));
    TRY(finish(trainer, step_with(trainer, own)));
    if (progress) *progress = &trainer->progress;
    return STAVE_OK;
}

stave_status stave_trainer_progress(stave_trainer *trainer, const stave_progress **progress) {
    NEED(trainer);
    NEED_ON(trainer->ranks, progress);
    *progress = &trainer->progress;
    USE_DEVICE(comm_device(trainer->ranks));
    TRY(begin(trainer));
    return finish(trainer, trainer->ops->make_ready(trainer));
}

stave_status stave_trainer_run(stave_trainer *trainer, stave_progress_fn report, void *context) {
    NEED(trainer);
    USE_DEVICE(comm_device(trainer->ranks));
    TRY(begin(trainer));
    return finish(trainer, trainer_run(trainer, report, context));
}

static stave_status check_set(const stave_trainer *trainer, int64_t set) {
    if (set >= 0 && set <= trainer->set_count) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "there is no set %lld: the last is %lld (set 0 is the training data, and the "
                "validation sets follow it)",
                (long long)set, (long long)trainer->set_count);
}

stave_status stave_trainer_row_info(stave_trainer *trainer, int64_t set, stave_row_info *info) {
    NEED(trainer);
    NEED(info);
    TRY(begin(trainer));
    TRY(check_set(trainer, set));
    const shard *data = set ? trainer->sets[set - 1]->data : trainer->boost.data;
    if (!data) return FAIL(STAVE_ERROR_USAGE, "only the label holder has labels");
    *info = row_info_of(&data->meta);
    return STAVE_OK;
}

stave_status stave_trainer_margins(stave_trainer *trainer, int64_t set, stave_memory memory,
                                   double *margins, int64_t count) {
    NEED(trainer);
    NEED(margins);
    USE_DEVICE(comm_device(trainer->ranks));
    TRY(begin(trainer));
    TRY(check_memory(trainer, memory));
    TRY(check_set(trainer, set));
    const scored_rows *rows = trainer_rows(trainer, set);
    if (!rows->margins) return FAIL(STAVE_ERROR_USAGE, "only the label holder has margins");
    if (count != rows->outputs * rows->rows)
        return FAIL(STAVE_ERROR_USAGE, "the set has %lld margins, not %lld",
                    (long long)rows->outputs * rows->rows, (long long)count);
    device_copy(rows->dev, margins, rows->margins, (size_t)count * sizeof *margins);
    return device_wait(rows->dev);
}

stave_status stave_trainer_model(stave_trainer *trainer, stave_model **model) {
    if (model) *model = NULL;
    NEED(trainer);
    NEED_ON(trainer->ranks, model);
    USE_DEVICE(comm_device(trainer->ranks));
    TRY(begin(trainer));
    return finish(trainer, trainer->ops->model(trainer, model));
}

stave_status stave_trainer_save(stave_trainer *trainer, const char *path) {
    NEED(trainer);
    if (comm_rank(trainer->ranks) == 0) NEED_ON(trainer->ranks, path);
    USE_DEVICE(comm_device(trainer->ranks));
    TRY(begin(trainer));
    TRY(finish(trainer, federated_refuse(trainer->ranks, FEATURE_CHECKPOINTS)));
    return finish(trainer, trainer->ops->save(trainer, path));
}

stave_status stave_trainer_resume(stave_trainer *trainer, const char *path, int64_t *rounds) {
    NEED(trainer);
    if (comm_rank(trainer->ranks) == 0) NEED_ON(trainer->ranks, path);
    NEED_ON(trainer->ranks, rounds);
    USE_DEVICE(comm_device(trainer->ranks));
    TRY(begin(trainer));
    TRY(finish(trainer, federated_refuse(trainer->ranks, FEATURE_CHECKPOINTS)));
    return finish(trainer, trainer->ops->resume(trainer, path, rounds));
}

stave_status stave_options_take_cuts(stave_options *options, stave_job *job, const char *path) {
    NEED(job);
    NEED_ON(job, options);
    if (comm_rank(job) == 0) NEED_ON(job, path);
    USE_DEVICE(comm_device(job));
    TRY(begin_collective(job, options, false));
    if (session_of(job)) return STAVE_OK; // organisations have only one way to choose cuts
    TRY(federated_refuse(job, FEATURE_CHECKPOINTS));
    return comm_announce(job, checkpoint_take_cut_options(job, path, options));
}
