// The public functions for cross-validation and search.
#include <stdlib.h>

#include "api/checks.h"
#include "base/memory.h"
#include "boost/cv/search.h"
#include "federated/job.h"
#include "predict/predictor.h"

stave_status stave_cv_create(const stave_options *options, stave_cv **cv) {
    NEED(cv);
    *cv = NULL;
    NEED(options);
    const stave_status status = cv_create(options, cv);
    if (!status) return STAVE_OK;
    cv_free(*cv);
    *cv = NULL;
    return status;
}

void stave_cv_free(stave_cv *cv) {
    cv_free(cv);
}

static stave_status check_not_started(const stave_cv *cv) {
    if (!cv->started) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE, "a cross-validation cannot change once it has run");
}

static stave_status check_finished(const stave_cv *cv) {
    if (cv->result.trial_count) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "the cross-validation has no results; call stave_cv_run() first");
}

stave_status stave_cv_add_value(stave_cv *cv, const char *name, const char *value) {
    NEED(cv);
    NEED(name);
    NEED(value);
    TRY(check_not_started(cv));
    return grid_add(&cv->grid, name, value);
}

stave_status stave_cv_set_folds(stave_cv *cv, const double *folds, int64_t rows) {
    NEED(cv);
    NEED(folds);
    TRY(check_not_started(cv));
    return cv_set_folds(cv, folds, rows);
}

stave_status stave_cv_set_objective(stave_cv *cv, stave_fold_objective_fn objective,
                                    void *context) {
    NEED(cv);
    NEED(objective);
    TRY(check_not_started(cv));
    cv->own.objective = objective;
    cv->own.objective_context = context;
    return STAVE_OK;
}

stave_status stave_cv_set_metrics(stave_cv *cv, stave_fold_metrics_fn metrics, void *context) {
    NEED(cv);
    NEED(metrics);
    TRY(check_not_started(cv));
    cv->own.metrics = metrics;
    cv->own.metrics_context = context;
    return STAVE_OK;
}

stave_status stave_cv_check(const stave_cv *cv) {
    NEED(cv);
    return cv_check(cv);
}

stave_status stave_cv_run(stave_cv *cv, const stave_shard *shard, stave_trial_fn report,
                          void *context, const stave_cv_result **result) {
    if (result) *result = NULL;
    NEED(shard);
    NEED_ON(shard->ranks, cv);
    NEED_ON(shard->ranks, result);
    USE_DEVICE(comm_device(shard->ranks));
    TRY(begin_collective(shard->ranks, &cv->options, false));
    TRY(federated_refuse(shard->ranks, FEATURE_CROSS_VALIDATION));
    TRY(cv_run(cv, shard, report, context));
    *result = &cv->result;
    return STAVE_OK;
}

static stave_status write_predictions(const stave_cv *cv, const shard *data, const char *path) {
    TRY(check_finished(cv));
    if (data->rows != cv->result.rows)
        return FAIL(STAVE_ERROR_USAGE, "this is not the shard that was cross-validated");
    if (comm_rank(data->ranks) != 0) return STAVE_OK;
    const id_cursor ids = {.ids = &data->ids, .path = data->meta.origin};
    return write_values(cv->model, cv->predictions, data->rows, ids,
                        comm_device(data->ranks)->threads, path);
}

stave_status stave_cv_write_predictions(const stave_cv *cv, const stave_shard *shard,
                                        const char *path) {
    NEED(shard);
    NEED_ON(shard->ranks, cv);
    if (comm_rank(shard->ranks) == 0) NEED_ON(shard->ranks, path);
    TRY(comm_check_process(shard->ranks));
    return comm_announce(shard->ranks,
                         comm_agree(shard->ranks, write_predictions(cv, shard, path)));
}

stave_status stave_cv_best_options(const stave_cv *cv, stave_options **options) {
    NEED(options);
    *options = NULL;
    NEED(cv);
    TRY(check_finished(cv));
    TRY(ALLOCATE(*options, 1));
    const stave_status status = cv_best_options(cv, *options);
    if (!status) return STAVE_OK;
    stave_options_free(*options);
    *options = NULL;
    return status;
}
