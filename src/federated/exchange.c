// The exchange between the parties of a federated job. Only the label holder has margins and leaf
// values, so it sends the gradients and gets the predictions. Each party keeps its own thresholds.
#include "federated/exchange.h"

#include <stdlib.h>

#include "base/memory.h"
#include "federated/constraints.h"
#include "federated/label_holder.h"
#include "federated/parts.h"
#include "federated/shard.h"
#include "objective/labels/targets.h"
#include "tree/grow.h"

// ---- Training ----

enum { ABOUT_WORDS = 4, SOME_IDLE = 1, BY_OUTPUT = 2 };

// Collective. Sends all that describes `count` sets of gradients, but not the gradients themselves.
static stave_status describe_gradients(comm *job, int holder, round_gradients *rounds,
                                       int64_t count) {
    int64_t(*about)[ABOUT_WORDS];
    TRY(ALLOCATE(about, count));
    for (int64_t k = 0; k < count; k++) {
        about[k][0] = rounds[k].range.largest_g;
        about[k][1] = rounds[k].range.largest_h;
        about[k][2] = rounds[k].spread;
        about[k][3] = (rounds[k].some_idle ? SOME_IDLE : 0) | (rounds[k].by_output ? BY_OUTPUT : 0);
    }
    const stave_status status = comm_broadcast(job, *about, count * (int64_t)sizeof *about, holder);
    for (int64_t k = 0; !status && comm_rank(job) != holder && k < count; k++) {
        rounds[k].range = (gradient_range){(uint32_t)about[k][0], (uint32_t)about[k][1], 0, 0};
        rounds[k].spread = (int)about[k][2];
        rounds[k].some_idle = about[k][3] & SOME_IDLE;
        if (!(about[k][3] & BY_OUTPUT)) rounds[k].by_output = NULL;
    }
    free(about);
    return status;
}

static stave_status share_gradients(comm *job, const forest *model, stave_status status,
                                    bool from_caller, round_gradients *round, int64_t count) {
    const int holder = model->parties.holder;
    if (from_caller && comm_rank(job) != holder)
        status = FAIL(STAVE_ERROR_USAGE, "only the label holder may give gradients");
    TRY(comm_agree(job, status));
    TRY(describe_gradients(job, holder, round, 1));
    if (round->by_output) TRY(describe_gradients(job, holder, round->by_output, model->outputs));
    return comm_broadcast_device(job, (void *)round->values, count, holder, TRAFFIC_GRADIENTS);
}

static stave_status keep_own_thresholds(comm *job, int64_t *words, int64_t count) {
    return STAVE_OK;
}

static bool has_labels(const shard *training) {
    return training->meta.labels.values != NULL;
}

// The other parties learn the number of outputs, and nothing else about the classes.
static stave_status start_model(const shard *training, const stave_options *options,
                                forest **model) {
    comm *job = training->ranks;
    int holder;
    TRY(label_holder_find(job, has_labels(training), &holder));
    int64_t outputs = *model ? (*model)->outputs : 0;
    TRY(comm_broadcast(job, &outputs, sizeof outputs, holder));
    if (*model)
        comm_warn(job, "--federated training sends each row's gradients to the other parties "
                       "unencrypted, and they reveal the labels; use it only with parties that may "
                       "see the labels");
    else
        TRY(targets_start_model(training, options, outputs, model));
    party_map *map = &(*model)->parties;
    TRY(party_first_columns(job, shard_own_columns(training).count, &map->first_column));
    *map = (party_map){comm_size(job), comm_rank(job), holder, map->first_column};
    return STAVE_OK;
}

// The parties without labels pass 0.
static stave_status share_max_spread(comm *job, int64_t *max_spread) {
    return comm_max_host(job, max_spread, 1);
}

static stave_status share_improvement(comm *job, const forest *model, bool *improved) {
    return comm_broadcast(job, improved, sizeof *improved, model->parties.holder);
}

static stave_status bin_validation(table *source, const shard *training, const forest *model,
                                   shard **out) {
    return party_shard_build_like(source, training, model->parties.holder, out);
}

// ---- Prediction ----

static int receiver(const forest *model) {
    return model->parties.holder;
}

static stave_status check_prediction(const stave_options *options) {
    if (options->output != STAVE_OUTPUT_CONTRIB || options->allow_contrib) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "computing contributions shows every party which way each row goes at every split, "
                "so every party must consent with --allow-contrib");
}

static stave_status check_rows(const table *data, const forest *model) {
    return label_holder_check_rows(data, model->parties.holder);
}

const exchange_ops party_exchange = {
    .share_gradients = share_gradients,
    .begin = comm_begin_sum,
    .choose_splits = exchange_sum_splits,
    .route_rows = exchange_sum_bits,
    .finish_model = keep_own_thresholds,
    .has_labels = has_labels,
    .ranks_with_labels = comm_alone,
    .start_model = start_model,
    .share_max_spread = share_max_spread,
    .share_improvement = share_improvement,
    .bin_validation = bin_validation,
    .read_constraints = party_read_constraints,
    .shares_leaf_values = false,
    .receiver = receiver,
    .model_digest = parts_digest,
    .check_prediction = check_prediction,
    .check_rows = check_rows,
    .agree_after_table = comm_agree,
    .contribution_group = "party",
};
