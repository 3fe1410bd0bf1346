// Making a job federated, and refusing what parties cannot do.
#include "federated/job.h"

#include "federated/exchange.h"
#include "federated/link/session.h"
#include "federated/parts.h"

stave_status federated_start(comm **job, const stave_options *options) {
    if (!options->federated) return STAVE_OK;
    if (comm_size(*job) > 1) {
        comm_set_exchange(*job, &party_exchange);
        return STAVE_OK;
    }
    comm_close(*job);
    *job = NULL;
    return FAIL(STAVE_ERROR_USAGE, "--federated needs a rank for each party, but this job has only "
                                   "one rank; for two parties, start it with mpirun -np 2");
}

bool job_is_federated(const comm *job) {
    return exchange_of(job) == &party_exchange;
}

stave_status federated_refuse(comm *job, job_feature feature) {
    static const char *const reasons[JOB_FEATURES] = {
        [FEATURE_SHARD_FILES] =
            "parties cannot keep shards, because checking that saved shards belong together would "
            "compare the parties' data; train from the tables with --data",
        [FEATURE_CHECKPOINTS] = "a federated job has no checkpoints, because the parties could not "
                                "all save theirs at the same instant; leave out --checkpoint",
        [FEATURE_CONTINUING] =
            "a federated job cannot go on from a model with other rows, because the parties would "
            "have to agree on new categories and columns; merge the model's parts with stave "
            "convert, and add rounds without --federated",
        [FEATURE_VIEWS] = "a federated job cannot train on other labels or rows of a shard; bin "
                          "the tables again for each training",
        [FEATURE_CROSS_VALIDATION] = "a federated job cannot cross-validate; train with --valid",
    };
    static const char *const reasons_with_links[JOB_FEATURES] = {
        [FEATURE_SHARD_FILES] = "shards cannot be saved or loaded between organisations, because "
                                "each training matches the parties' rows afresh; use --data",
        [FEATURE_CONTINUING] = "training between organisations cannot go on from a model or with "
                               "other rows; to add rounds, use --checkpoint and --resume",
        [FEATURE_NEW_OPTIONS] = "between organisations, the options cannot change during training",
        [FEATURE_VIEWS] = "organisations cannot train on other labels or rows of a shard, because "
                          "each training matches the parties' rows afresh",
        [FEATURE_CROSS_VALIDATION] = "organisations cannot cross-validate; train with --valid",
    };
    const char *reason = job_is_federated(job) ? reasons[feature]
                         : session_of(job)     ? reasons_with_links[feature]
                                               : NULL;
    return reason ? comm_agree(job, FAIL(STAVE_ERROR_USAGE, "%s", reason)) : STAVE_OK;
}

stave_status job_check_model(const forest *model, const comm *job) {
    if (model->part.kind) return forest_check_whole(model, "a job without --connect or --listen");
    if (job_is_federated(job)) return parts_check_rank(model, comm_rank(job), comm_size(job));
    return forest_check_whole(model, "a job without --federated");
}
