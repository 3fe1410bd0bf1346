// Before training between organisations: checking each side's options, and binning its table.
#include "federated/train/training.h"

#include <stdlib.h>

#include "base/memory.h"
#include "federated/match/match_rows.h"
#include "federated/train/channel.h"
#include "federated/train/holder.h"
#include "federated/train/messages.h"
#include "federated/train/party.h"
#include "options/table.h"

static stave_status check_holder_options(const labelled_rows *data, const stave_options *options) {
    if (options->quantiles.count || (data->labels.several && !is_survival(options->objective)))
        return FAIL(STAVE_ERROR_USAGE,
                    "a model of several %s cannot be trained between organisations; train a model "
                    "for each",
                    options->quantiles.count ? "quantiles" : "targets");
    if (options->sampling == SAMPLING_GOSS)
        return FAIL(
            STAVE_ERROR_USAGE,
            "--sampling goss cannot be used between organisations, because its sample would "
            "show which rows have large gradients; use --subsample");
    if (options->interactions)
        return FAIL(STAVE_ERROR_USAGE,
                    "--interactions cannot be used between organisations, because it would show "
                    "each party which columns the others split on");
    if (options->weighted_cuts && options_given(options, "weighted-cuts"))
        return FAIL(STAVE_ERROR_USAGE,
                    "--weighted-cuts yes cannot be used between organisations, because the other "
                    "parties would need the row weights");
    if (!options->rare_values)
        return FAIL(STAVE_ERROR_USAGE, "--rare-values no cannot be used between organisations");
    return STAVE_OK;
}

static stave_status check_party_options(const stave_options *options) {
    for (const option_entry *entry = option_table; entry < option_table + option_count; entry++)
        if (options_given(options, entry->about.name) &&
            (option_affects_trees(entry) || entry == option_named("rounds")))
            return FAIL(STAVE_ERROR_USAGE,
                        "--%s is chosen by the label holder; a party without labels gives only the "
                        "options about its own table, its links and its outputs",
                        entry->about.name);
    return STAVE_OK;
}

// Collective.
static stave_status check_options(const labelled_rows *data, const stave_options *options) {
    comm *job = data->ranks;
    return comm_agree(job, session_is_holder(session_of(job)) ? check_holder_options(data, options)
                                                              : check_party_options(options));
}

// On the holder's rank 0.
static stave_status send_binning(const table *source, const stave_options *options) {
    const float *weights = source->meta.weights;
    uint8_t *weighted;
    TRY(ALLOCATE(weighted, bit_vector_bytes(source->rows)));
    bool any_zero = false;
    for (int64_t row = 0; weights && row < source->rows; row++) {
        if (weights[row] > 0) bit_vector_set(weighted, row);
        any_zero |= weights[row] == 0;
    }
    message out = {0};
    binning_write(&out, &(binning_message){options->max_bins, any_zero ? weighted : NULL},
                  source->rows);
    const stave_status status =
        send_to_all_parties(session_of(source->ranks), MESSAGE_BINNING, &out);
    message_free(&out);
    free(weighted);
    return status;
}

// Collective.
static stave_status take_binning(table *source, holder_channel *channel, stave_options *options) {
    binning_message binning;
    TRY(channel_receive(channel, MESSAGE_BINNING, 16 + bit_vector_bytes(source->rows)));
    TRY(binning_parse(&channel->in, source->rows, &binning));
    options->max_bins = binning.max_bins;
    if (!binning.weighted) return STAVE_OK;
    double *weights;
    TRY(ALLOCATE(weights, source->rows));
    for (int64_t row = 0; row < source->rows; row++)
        weights[row] = bit_vector_has(binning.weighted, row);
    const stave_status status = table_set_weights(source, weights, source->rows);
    free(weights);
    return status;
}

static stave_status build_at_party(table *source, const stave_options *options, shard **out) {
    if (source->meta.weights || source->meta.margins || source->meta.group_start)
        return FAIL(
            STAVE_ERROR_USAGE,
            "%s has weights, starting margins or queries, which only the label holder may give",
            source->meta.origin);
    stave_options binning = *options; // it borrows their text
    holder_channel channel = channel_open(source->ranks);
    const stave_status status = take_binning(source, &channel, &binning);
    channel_close(&channel);
    return status ? status : shard_build_partial(source, &binning, out);
}

stave_status linked_shard_build(table *source, const stave_options *options, shard **out) {
    comm *job = source->ranks;
    TRY(linked_table_compare(source, options));
    const bool holds = source->meta.labels.values || options->lead;
    TRY(session_hello(session_of(job), PURPOSE_TRAIN, holds));
    TRY(check_options(&source->meta, options));
    if (!holds) return build_at_party(source, options, out);
    if (comm_rank(job) == 0) TRY(send_binning(source, options));
    stave_options binning = *options; // it borrows their text
    binning.weighted_cuts = false;
    // The holder may have no features, and then only its table's labels matter.
    return source->columns || !source->meta.labels.values
               ? shard_build(source, &binning, out)
               : shard_build_partial(source, &binning, out);
}

stave_status linked_trainer_create(const shard *data, const stave_options *options, trainer **out) {
    TRY(check_options(&data->meta, options));
    return session_is_holder(session_of(data->ranks)) ? holder_trainer_create(data, options, out)
                                                      : party_trainer_create(data, options, out);
}
