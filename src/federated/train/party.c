// A feature party's trainer. A step answers the label holder's messages until a round is over.
#include "federated/train/party.h"

#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "boost/checkpoint_file.h"
#include "federated/match/match_rows.h"
#include "federated/train/party_tree.h"
#include "model/part/part.h"
#include "model/schema.h"

enum { PARTY_CHECKPOINT_VERSION = 1, MOST_START_BYTES = 8192 };

typedef struct {
    trainer base; // first, so that a pointer to it is a pointer to this; only its progress is used
    holder_channel channel;
    party_context context;
    party_tree tree;
    host_bins *sets; // the validation sets
    int64_t set_count, set_capacity;
    uint64_t digest; // of the training rows and the validation sets
    forest *saved;   // the part in the checkpoint that it resumes from, or NULL
    bool started;
} party_trainer;

// ---- Starting ----

static columns_message columns_of(const shard *data) {
    return (columns_message){data->schema.columns, data->splittable_count};
}

// Returns why this party cannot start at the round where the holder does, or NULL if it can.
static const char *checkpoint_conflict(const forest *saved, const start_message *start) {
    if (!start->done_rounds && (!saved || !saved->trees)) return NULL; // there is nothing to lose
    if (!saved) return "this party has no checkpoint; give its --checkpoint with --resume";
    if (saved->outputs != start->outputs ||
        memcmp(saved->part.tag, start->tag, PART_TAG_BYTES) != 0)
        return "this party's checkpoint is from another training; give both parties the "
               "checkpoints of one training with --resume, or leave out --resume to start again";
    if (saved->part.first_column != start->first_column)
        return "this party's columns have moved; the label holder must keep the order of its "
               "--trust";
    if (saved->trees < start->done_rounds * start->outputs)
        return "this party's checkpoint has fewer rounds; give its latest one";
    return NULL;
}

// The holder's checkpoint decides where training resumes, and this party's may be further on.
static stave_status start_part(party_trainer *party) {
    party_context *context = &party->context;
    const int64_t done = context->start.done_rounds;
    const char *conflict = checkpoint_conflict(party->saved, &context->start);
    if (conflict && party->channel.link)
        link_report_failure(party->channel.link, FAILURE_OTHER_CHECKPOINT);
    if (conflict && done)
        return FAIL(STAVE_ERROR_INPUT, "the label holder resumes after round %lld, but %s",
                    (long long)done, conflict);
    if (conflict)
        return FAIL(STAVE_ERROR_INPUT, "the label holder starts at round 1, but %s", conflict);
    if (done) return forest_slice(party->saved, 0, done, &context->part);
    TRY(forest_create(objective_with(LINK_IDENTITY, OUTPUTS_ANY), context->start.outputs,
                      context->data->schema.columns, &context->part));
    TRY(forest_take_schema(context->part, &context->data->schema));
    part_make_feature_party(context->part, context->start.tag, context->start.first_column);
    return STAVE_OK;
}

static stave_status take_start(party_trainer *party) {
    party_context *context = &party->context;
    start_message *start = &context->start;
    const columns_message own = columns_of(context->data);
    TRY(channel_receive(&party->channel, MESSAGE_START, MOST_START_BYTES));
    TRY(start_parse(&party->channel.in, &own, start));
    TRY(paillier_import_key(comm_device(party->base.ranks), start->key, start->key_bytes,
                            &context->key));
    if (start->validation_sets != party->set_count)
        return FAIL(STAVE_ERROR_USAGE,
                    "the label holder has %lld validation sets and this party has %lld; give each "
                    "with --valid, in the same order",
                    (long long)start->validation_sets, (long long)party->set_count);
    link_log(
        session_endpoint(session_of(party->base.ranks)),
        "the label holder asks for up to %lld rounds of %lld trees, with --max-bins %lld and a "
        "%d-bit key; of %lld usable columns in all, a tree samples %lld, a level %lld and a "
        "node %lld",
        (long long)start->planned_rounds, (long long)start->outputs,
        (long long)context->data->cuts.max_bins, paillier_bits(context->key),
        (long long)start->splittable, (long long)start->of_tree, (long long)start->of_level,
        (long long)start->of_node);
    return start_part(party);
}

static void note_progress(party_trainer *party) {
    stave_progress *progress = &party->base.progress;
    const forest *part = party->context.part;
    progress->best_round = progress->round = part->trees / part->outputs;
    progress->rounds = party->context.start.planned_rounds;
}

static stave_status make_ready(trainer *base) {
    party_trainer *party = (party_trainer *)base;
    if (party->started) return STAVE_OK;
    party->started = true;
    TRY(session_agree(session_of(base->ranks), take_start(party)));
    base->start = clock_seconds();
    note_progress(party);
    return STAVE_OK;
}

// Collective. Keeps the bins on the host, and adds them to the digest.
static stave_status take_bins(party_trainer *party, const shard *data, host_bins *bins) {
    uint64_t digest;
    TRY(shard_digest(data, &digest));
    party->digest = random_draw(party->digest, digest);
    return host_bins_fetch(data, bins);
}

static stave_status add_validation(trainer *base, table *source) {
    party_trainer *party = (party_trainer *)base;
    if (party->started || party->saved)
        return FAIL(STAVE_ERROR_USAGE, "between organisations, add validation sets before "
                                       "resuming and before the first round");
    TRY(linked_table_compare(source, &(stave_options){0})); // a party's options do not matter
    TRY(RESERVE(party->sets, party->set_capacity, party->set_count + 1));
    host_bins *bins = &party->sets[party->set_count++];
    *bins = (host_bins){0};
    shard *data;
    TRY(shard_build_like(source, party->context.data, &data));
    const stave_status status = take_bins(party, data, bins);
    shard_free(data);
    return status;
}

// ---- Rounds ----

// Answers the holder's request for a checkpoint, if one is open.
static stave_status report_checkpoint(party_trainer *party, bool saved) {
    if (!party->base.progress.wants_checkpoint) return STAVE_OK;
    party->base.progress.wants_checkpoint = false;
    message_put_u8(&party->channel.out, saved);
    return channel_send(&party->channel, MESSAGE_SAVED);
}

static stave_status finish(party_trainer *party) {
    forest *part = party->context.part;
    int64_t kept;
    TRY(channel_receive(&party->channel, MESSAGE_FINISH, sizeof kept));
    TRY(finish_parse(&party->channel.in, part->trees / part->outputs, &kept));
    party->base.progress.best_round = kept;
    party->base.progress.finished = true;
    return channel_send(&party->channel, MESSAGE_AGREED);
}

static stave_status answer(party_trainer *party, message_type type) {
    party_tree *tree = &party->tree;
    holder_channel *channel = &party->channel;
    if (type == MESSAGE_TREE)
        return party_tree_start(tree, &party->context, party->context.part->trees, channel);
    if (type == MESSAGE_SEARCH && tree->row_node) return party_tree_search(tree, channel);
    if (type == MESSAGE_WINNERS && tree->width && !tree->answered)
        return party_tree_split(tree, channel);
    if (type == MESSAGE_VALIDATE && tree->split_count)
        return party_tree_validate(tree, party->sets, party->set_count, channel);
    if (!type) return FAIL(STAVE_ERROR_COMM, "the label holder left before training had finished");
    if (channel->link) link_report_failure(channel->link, FAILURE_BAD_MESSAGE);
    return FAIL(STAVE_ERROR_COMM, "the label holder sent a message of type %d out of turn", type);
}

// Only the holder's next message shows that a round is over, so a step ends on seeing that one.
static stave_status step(trainer *base, const caller_gradients *own) {
    party_trainer *party = (party_trainer *)base;
    if (base->progress.finished)
        return FAIL(STAVE_ERROR_USAGE, "the label holder has finished, so training cannot go on");
    TRY(make_ready(base));
    TRY(report_checkpoint(party, false));
    const forest *part = party->context.part;
    const int64_t before = part->trees;
    message_type type;
    for (;;) {
        TRY(channel_peek(&party->channel, &type));
        const bool ends_round = type == MESSAGE_CHECKPOINT || type == MESSAGE_FINISH ||
                                (type == MESSAGE_TREE && part->trees > before);
        if (ends_round && part->trees % part->outputs == 0) break;
        TRY(answer(party, type));
    }
    party_tree_free(&party->tree);
    note_progress(party);
    base->progress.seconds = clock_seconds() - base->start;
    base->progress.wants_checkpoint = type == MESSAGE_CHECKPOINT;
    if (type == MESSAGE_CHECKPOINT) return channel_receive(&party->channel, type, 0);
    return type == MESSAGE_FINISH ? finish(party) : STAVE_OK;
}

static stave_status take_model(trainer *base, forest **out) {
    party_trainer *party = (party_trainer *)base;
    if (party->context.part)
        return forest_slice(party->context.part, 0, base->progress.best_round, out);
    // Before the holder has started, all that is known is the party's own columns.
    TRY(forest_create(objective_with(LINK_IDENTITY, OUTPUTS_ANY), 1,
                      party->context.data->schema.columns, out));
    return forest_take_schema(*out, &party->context.data->schema);
}

// ---- Checkpoints: the part so far, and a hash of the bins ----

static stave_status code_state(binary_file *file, void *context) {
    const party_trainer *party = context;
    uint64_t digest = party->digest;
    TRY(binary_begin(file, CHECKPOINT_MAGIC "-party", PARTY_CHECKPOINT_VERSION,
                     "feature party's checkpoint"));
    TRY(BINARY(file, digest));
    TRY(binary_end(file));
    return digest == party->digest ? STAVE_OK
                                   : FAIL(STAVE_ERROR_INPUT, "it was made with other data");
}

static stave_status save(trainer *base, const char *path) {
    party_trainer *party = (party_trainer *)base;
    TRY(make_ready(base));
    TRY(checkpoint_file_write(base->ranks, path, party->context.part, code_state, party));
    return report_checkpoint(party, true);
}

static stave_status resume(trainer *base, const char *path, int64_t *rounds) {
    party_trainer *party = (party_trainer *)base;
    *rounds = -1;
    if (party->started) return FAIL(STAVE_ERROR_USAGE, "a trainer resumes before its first round");
    const stave_status status =
        checkpoint_file_read(base->ranks, path, code_state, party, &party->saved);
    if (status)
        return FAIL(status, "cannot resume from %s: %s", path ? path : "the checkpoint",
                    status_message());
    TRY(make_ready(base));
    if (base->progress.round) *rounds = base->progress.round;
    return STAVE_OK;
}

static void close_party(trainer *base) {
    party_trainer *party = (party_trainer *)base;
    party_tree_free(&party->tree);
    for (int64_t i = 0; i < party->set_count; i++) free(party->sets[i].cells);
    free(party->sets);
    free(party->context.bins.cells);
    paillier_free(party->context.key);
    forest_free(party->context.part);
    forest_free(party->saved);
    channel_close(&party->channel);
}

stave_status party_trainer_create(const shard *data, const stave_options *options, trainer **out) {
    static const trainer_ops ops = {add_validation, make_ready, step,       take_model,
                                    save,           resume,     close_party};
    party_trainer *party;
    TRY(ALLOCATE(party, 1));
    *out = &party->base;
    party->base =
        (trainer){.ops = &ops, .ranks = data->ranks, .progress = {.value = NAN, .best_value = NAN}};
    party->channel = channel_open(data->ranks);
    party->context.data = data;
    party->context.histogram_bytes = (int64_t)(options->histogram_memory * (1 << 20));
    if (sodium_init() < 0) return FAIL(STAVE_ERROR_IO, "libsodium could not start");
    const columns_message own = columns_of(data);
    columns_write(&party->channel.out, &own);
    TRY(channel_send(&party->channel, MESSAGE_COLUMNS));
    return take_bins(party, data, &party->context.bins);
}
