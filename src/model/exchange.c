// The exchange between the ranks of an ordinary job. Every rank has the labels and computes the
// same gradients, so most operations have nothing to do. With one rank, none sends or queues
// anything.
#include "model/exchange.h"

static stave_status share_gradients(comm *ranks, const forest *model, stave_status status,
                                    bool from_caller, struct round_gradients *round,
                                    int64_t count) {
    return status;
}

stave_status exchange_sum_splits(comm *ranks) {
    return comm_finish_sum(ranks, TRAFFIC_SPLITS);
}

stave_status exchange_sum_bits(comm *ranks) {
    return comm_finish_sum(ranks, TRAFFIC_BITS);
}

static bool has_labels(const shard *training) {
    return true;
}

static comm *ranks_with_labels(comm *ranks) {
    return ranks;
}

static stave_status start_model(const shard *training, const stave_options *options,
                                forest **model) {
    return STAVE_OK;
}

static stave_status share_max_spread(comm *ranks, int64_t *max_spread) {
    return STAVE_OK;
}

static stave_status share_improvement(comm *ranks, const forest *model, bool *improved) {
    return comm_broadcast(ranks, improved, sizeof *improved, 0);
}

static stave_status bin_validation(table *source, const shard *training, const forest *model,
                                   shard **out) {
    return shard_build_like(source, training, out);
}

static int receiver(const forest *model) {
    return 0;
}

static uint64_t model_digest(const forest *model) {
    return forest_checksum(model);
}

static stave_status check_prediction(const stave_options *options) {
    if (!options->allow_contrib) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE, "--allow-contrib has no effect without --federated");
}

// The rows were compared when the table was opened.
static stave_status check_rows(const table *data, const forest *model) {
    return STAVE_OK;
}

// A table's job is the whole job, so the ranks have already agreed.
static stave_status agree_after_table(comm *ranks, stave_status status) {
    return status;
}

static const exchange_ops ordinary_ranks = {
    .share_gradients = share_gradients,
    .begin = comm_begin_sum,
    .choose_splits = exchange_sum_splits,
    .route_rows = exchange_sum_bits,
    .finish_model = comm_sum_host,
    .has_labels = has_labels,
    .ranks_with_labels = ranks_with_labels,
    .start_model = start_model,
    .share_max_spread = share_max_spread,
    .share_improvement = share_improvement,
    .bin_validation = bin_validation,
    .shares_leaf_values = true,
    .receiver = receiver,
    .model_digest = model_digest,
    .check_prediction = check_prediction,
    .check_rows = check_rows,
    .agree_after_table = agree_after_table,
};

const exchange_ops *exchange_of(const comm *ranks) {
    const exchange_ops *own = comm_get_exchange(ranks);
    return own ? own : &ordinary_ranks;
}

const exchange_ops *exchange_of_ordinary_job(void) {
    return &ordinary_ranks;
}
