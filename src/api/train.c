// The public functions for binning, training in one call, evaluating and refitting.
#include "api/checks.h"
#include "boost/evaluate.h"
#include "boost/refit.h"
#include "boost/settings.h"
#include "federated/job.h"
#include "federated/serve/predict.h"
#include "federated/shard.h"
#include "federated/train/training.h"
#include "plan/plan.h"

stave_status stave_shard_build(stave_table *table, const stave_options *options,
                               stave_shard **shard) {
    if (shard) *shard = NULL;
    NEED(table);
    NEED_ON(table_job(table), options);
    NEED_ON(table_job(table), shard);
    USE_DEVICE(comm_device(table_job(table)));
    TRY(begin_collective(table_job(table), options, false));
    comm *job = table_job(table);
    if (session_of(job)) return comm_announce(job, linked_shard_build(table, options, shard));
    if (options->listen || options->connect)
        return comm_announce(
            job, FAIL(STAVE_ERROR_USAGE,
                      "the options listen and connect must be set before the job opens"));
    return comm_announce(job, job_is_federated(job) ? party_shard_build(table, options, shard)
                                                    : shard_build(table, options, shard));
}

stave_status stave_shard_save(const stave_shard *shard, const char *path) {
    NEED(shard);
    NEED_ON(shard->ranks, path);
    USE_DEVICE(comm_device(shard->ranks));
    TRY(federated_refuse(shard->ranks, FEATURE_SHARD_FILES));
    return comm_announce(shard->ranks, shard_save(shard, path));
}

stave_status stave_shard_load(stave_job *job, const char *path, const stave_options *options,
                              stave_shard **shard) {
    if (shard) *shard = NULL;
    NEED(job);
    NEED_ON(job, path);
    NEED_ON(job, options);
    NEED_ON(job, shard);
    USE_DEVICE(comm_device(job));
    TRY(begin_collective(job, options, false));
    TRY(federated_refuse(job, FEATURE_SHARD_FILES));
    return comm_announce(job, shard_load(job, path, options, shard));
}

stave_status stave_shard_view(const stave_shard *shard, const stave_table *labelled,
                              const int64_t *rows, int64_t count, stave_shard **view) {
    if (view) *view = NULL;
    NEED(shard);
    NEED_ON(shard->ranks, view);
    USE_DEVICE(comm_device(shard->ranks));
    TRY(comm_check_process(shard->ranks));
    TRY(federated_refuse(shard->ranks, FEATURE_VIEWS));
    if (labelled && table_job(labelled) != shard->ranks)
        return comm_announce(
            shard->ranks,
            FAIL(STAVE_ERROR_USAGE, "the table and the shard belong to different jobs"));
    return comm_announce(shard->ranks, shard_view(shard, labelled, rows, count, view));
}

stave_status stave_shard_view_with_files(const stave_shard *shard, const stave_options *options,
                                         stave_shard **view) {
    if (view) *view = NULL;
    NEED(shard);
    NEED_ON(shard->ranks, options);
    NEED_ON(shard->ranks, view);
    USE_DEVICE(comm_device(shard->ranks));
    TRY(begin_collective(shard->ranks, options, true));
    TRY(federated_refuse(shard->ranks, FEATURE_VIEWS));
    return comm_announce(shard->ranks, shard_view_with_files(shard, options, view));
}

int64_t stave_shard_rows(const stave_shard *shard) {
    return shard ? shard->rows : 0;
}

int64_t stave_shard_columns(const stave_shard *shard) {
    return shard ? shard->schema.columns : 0;
}

stave_status stave_plan(stave_table *table, const stave_options *options, char **text) {
    NEED(text);
    *text = NULL;
    NEED(options);
    if (!table) return plan_describe(NULL, options, text);
    USE_DEVICE(comm_device(table->ranks));
    return plan_describe(table, options, text);
}

void stave_shard_free(stave_shard *shard) {
    if (!shard) return;
    USE_DEVICE(comm_device(shard->ranks));
    shard_free(shard);
}

stave_status stave_options_check(const stave_options *options, const stave_model *model,
                                 int64_t validation_sets) {
    NEED(options);
    settings chosen;
    stave_status status = settings_open(&chosen, options, model);
    if (!status) status = settings_check_sets(&chosen, validation_sets);
    settings_close(&chosen);
    return status;
}

stave_status stave_train(stave_shard *shard, const stave_options *options, stave_progress_fn report,
                         void *context, stave_model **model) {
    if (model) *model = NULL;
    NEED(shard);
    NEED_ON(shard->ranks, options);
    NEED_ON(shard->ranks, model);
    stave_trainer *trainer;
    stave_status status = stave_trainer_create(shard, options, &trainer);
    if (!status) status = stave_trainer_run(trainer, report, context);
    if (!status) trainer->gives_up_model = true;
    if (!status) status = stave_trainer_model(trainer, model);
    stave_trainer_free(trainer);
    return status;
}

stave_status stave_evaluate(const stave_model *model, stave_table *table,
                            const stave_options *options, stave_metric_fn receive, void *context) {
    NEED(table);
    NEED_ON(table_job(table), model);
    NEED_ON(table_job(table), options);
    USE_DEVICE(comm_device(table_job(table)));
    TRY(begin_collective(table_job(table), options, false));
    TRY(comm_agree(table_job(table), check_model_for_scoring(model, table_job(table))));
    return evaluate_model(model, table, options, receive, context);
}

stave_status stave_refit(const stave_model *model, stave_table *table, const stave_options *options,
                         stave_model **refitted) {
    if (refitted) *refitted = NULL;
    NEED(table);
    NEED_ON(table_job(table), model);
    NEED_ON(table_job(table), options);
    NEED_ON(table_job(table), refitted);
    USE_DEVICE(comm_device(table_job(table)));
    TRY(begin_collective(table_job(table), options, false));
    TRY(comm_agree(table_job(table), job_check_model(model, table_job(table))));
    TRY(comm_agree(table_job(table), forest_check_whole(model, "refit")));
    TRY(comm_agree(table_job(table), forest_check_own(model, "refit")));
    return refit_model(model, table, options, refitted);
}
