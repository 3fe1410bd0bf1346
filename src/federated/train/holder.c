// The label holder's trainer: the ordinary one, which also starts and ends the feature parties'.
#include "federated/train/holder.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "federated/match/match_rows.h"
#include "federated/train/holder_tree.h"
#include "model/part/part.h"

typedef struct {
    trainer base; // first, so that a pointer to it is a pointer to this
    remote_columns remote;
    holder_context context;
    holder_tree tree;
    int64_t *columns;       // each feature party's number of columns,
    int64_t *splittable;    // and of those that can be split
    int64_t validation_set; // the one that is being routed
    int64_t kept_rounds;    // of the latest model that the caller took
    bool started, ended;    // the feature parties have been told so
    bool warned_of_checkpoint;
} holder_trainer;

// ---- The grower's remote columns ----

static holder_trainer *holder_of(const remote_columns *remote) {
    return (holder_trainer *)((char *)remote - offsetof(holder_trainer, remote));
}

static stave_status start_tree(remote_columns *remote, const grow_state *state, int64_t number) {
    return holder_start_tree(&holder_of(remote)->tree, state, number);
}

static stave_status propose_splits(remote_columns *remote, const grow_state *state,
                                   level_info level) {
    return holder_propose(&holder_of(remote)->tree, state, level);
}

static stave_status settle_splits(remote_columns *remote, const grow_state *state,
                                  level_info level) {
    return holder_settle(&holder_of(remote)->tree, state, level);
}

static stave_status start_validation(remote_columns *remote, const grow_state *state,
                                     const shard *rows) {
    holder_trainer *holder = holder_of(remote);
    holder->validation_set = 0;
    while (holder->base.sets[holder->validation_set]->data != rows) holder->validation_set++;
    return holder_start_validation(&holder->tree, state);
}

static stave_status route_remote_rows(remote_columns *remote, const grow_state *state) {
    holder_trainer *holder = holder_of(remote);
    return holder_route_rows(&holder->tree, state, holder->validation_set);
}

static void describe_split(const remote_columns *remote, int32_t id, const forest *model,
                           forest_node *node) {
    const remote_split known = holder_of(remote)->tree.splits[id];
    part_set_remote_split(model, node, known.party, known.number);
}

static const remote_ops party_columns = {start_tree,       propose_splits,    settle_splits,
                                         start_validation, route_remote_rows, describe_split};

// ---- Starting and ending the feature parties' training ----

static int party_count(const holder_trainer *holder) {
    return session_link_count(holder->context.parties);
}

// On rank 0.
static stave_status receive_columns(holder_trainer *holder) {
    for (int i = 0; i < party_count(holder); i++) {
        columns_message party;
        TRY(link_receive(session_link(holder->context.parties, i), MESSAGE_COLUMNS, 16,
                         &holder->tree.in));
        TRY(columns_parse(&holder->tree.in, &party));
        holder->columns[i] = party.columns;
        holder->splittable[i] = party.splittable;
    }
    return STAVE_OK;
}

// Collective.
static stave_status count_columns(holder_trainer *holder) {
    const int64_t parties = party_count(holder);
    TRY(ALLOCATE(holder->columns, 2 * parties));
    holder->splittable = holder->columns + parties;
    if (comm_rank(holder->context.ranks) == 0) TRY(receive_columns(holder));
    TRY(comm_broadcast(holder->context.ranks, holder->columns,
                       2 * parties * (int64_t)sizeof(int64_t), 0));
    int64_t all = holder->context.own_columns;
    for (int64_t i = 0; i < parties; i++) {
        all += holder->columns[i];
        holder->remote.splittable += holder->splittable[i];
    }
    if (all && all <= MAX_COLUMNS) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT, "the parties have %lld features in all, and must have 1 to %lld",
                (long long)all, (long long)MAX_COLUMNS);
}

// On rank 0. The key is new for each run, also for one that resumes.
static stave_status send_start(holder_trainer *holder) {
    const trainer *base = &holder->base;
    const stave_options *options = &base->config.options;
    const int bits = options->key_bits == KEY_BITS_3072 ? 3072 : 2048;
    TRY(paillier_generate(comm_device(base->ranks), bits, &holder->context.key));
    uint8_t key[3072 / 4];
    paillier_export_key(holder->context.key, key);
    const column_rules *sampling = &base->boost.grower.workspace.state.choice;
    const bool samples_columns = sampling->of_node < sampling->splittable;
    const forest *model = base->boost.model;
    start_message start = {.outputs = model->outputs,
                           .done_rounds = booster_rounds(&base->boost),
                           .planned_rounds = options->rounds,
                           .validation_sets = base->set_count,
                           .first_splittable = base->boost.data->splittable_count,
                           .splittable = sampling->splittable,
                           .of_tree = sampling->of_tree,
                           .of_level = sampling->of_level,
                           .of_node = sampling->of_node,
                           .seed = samples_columns ? (uint64_t)options->seed : 0,
                           .key = key,
                           .key_bytes = paillier_key_bytes(bits)};
    memcpy(start.tag, model->part.tag, PART_TAG_BYTES);
    for (int i = 0; i < party_count(holder); i++) {
        start.first_column = part_first_column(model, i + 1);
        start_write(&holder->tree.out, &start);
        TRY(link_send(session_link(holder->context.parties, i), MESSAGE_START, &holder->tree.out));
        message_reset(&holder->tree.out);
        start.first_splittable += holder->splittable[i];
    }
    return STAVE_OK;
}

// Collective. By now the caller has added its validation sets, and has resumed if it is going to.
static stave_status start_parties(holder_trainer *holder) {
    if (holder->ended)
        return FAIL(STAVE_ERROR_USAGE,
                    "the feature parties have finished, so training cannot go on");
    if (holder->started) return STAVE_OK;
    TRY(trainer_make_ready(&holder->base));
    holder->started = true;
    if (comm_rank(holder->context.ranks) == 0) TRY(send_start(holder));
    return session_agree(holder->context.parties, STAVE_OK);
}

// Each party confirms the end, so that the holder does not succeed while one of them has no part.
static stave_status end_parties(holder_trainer *holder) {
    holder->ended = true;
    if (comm_rank(holder->context.ranks) != 0) return STAVE_OK;
    message_put_i64(&holder->tree.out, holder->kept_rounds);
    TRY(send_to_all_parties(holder->context.parties, MESSAGE_FINISH, &holder->tree.out));
    for (int i = 0; i < party_count(holder); i++)
        TRY(link_receive_bytes(session_link(holder->context.parties, i), MESSAGE_AGREED, NULL, 0));
    return STAVE_OK;
}

// ---- The trainer's operations ----

static stave_status add_validation(trainer *base, table *source) {
    if (((holder_trainer *)base)->started || base->boost.model->trees)
        return FAIL(STAVE_ERROR_USAGE, "between organisations, add validation sets before "
                                       "resuming and before the first round");
    TRY(linked_table_compare(source, &base->config.options));
    return trainer_add_validation(base, source);
}

static stave_status step(trainer *base, const caller_gradients *own) {
    holder_trainer *holder = (holder_trainer *)base;
    TRY(start_parties(holder));
    TRY(trainer_step(base, own));
    holder->kept_rounds = base->progress.round;
    return STAVE_OK;
}

static stave_status take_model(trainer *base, forest **out) {
    holder_trainer *holder = (holder_trainer *)base;
    const bool ends = base->ready && base->progress.finished && !holder->ended;
    if (ends) TRY(start_parties(holder));
    TRY(trainer_model(base, out));
    holder->kept_rounds = (*out)->trees / (*out)->outputs;
    const stave_status status = ends ? end_parties(holder) : STAVE_OK;
    if (!status) return STAVE_OK;
    forest_free(*out);
    *out = NULL;
    return status;
}

// On rank 0.
static stave_status have_parties_save(holder_trainer *holder) {
    TRY(send_to_all_parties(holder->context.parties, MESSAGE_CHECKPOINT, &holder->tree.out));
    for (int i = 0; i < party_count(holder); i++) {
        party_link *link = session_link(holder->context.parties, i);
        TRY(link_receive(link, MESSAGE_SAVED, 1, &holder->tree.in));
        message_reader in = message_read(holder->tree.in.bytes, holder->tree.in.size);
        const bool saved = message_get_bool(&in);
        TRY(message_finish(&in, "its report on the checkpoint"));
        if (saved || holder->warned_of_checkpoint) continue;
        holder->warned_of_checkpoint = true;
        comm_warn(holder->context.ranks,
                  "%s keeps no checkpoint, so this training cannot be resumed; it needs "
                  "--checkpoint too",
                  link_name(link));
    }
    return STAVE_OK;
}

// The feature parties save first, so that theirs never have fewer rounds than the holder's.
// They need no checkpoint to start at the first round.
static stave_status save(trainer *base, const char *path) {
    holder_trainer *holder = (holder_trainer *)base;
    TRY(start_parties(holder));
    if (comm_rank(base->ranks) == 0 && base->boost.model->trees) TRY(have_parties_save(holder));
    return trainer_save(base, path);
}

static stave_status resume(trainer *base, const char *path, int64_t *rounds) {
    holder_trainer *holder = (holder_trainer *)base;
    if (holder->started) return FAIL(STAVE_ERROR_USAGE, "a trainer resumes before its first round");
    TRY(trainer_resume(base, path, rounds));
    const part_info *part = &base->boost.model->part;
    if (part->kind == PART_HOLDER && part->feature_parties == party_count(holder) &&
        !memcmp(part->party_columns, holder->columns,
                party_count(holder) * sizeof *holder->columns))
        return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "cannot resume from %s: it was made with other parties, or they had other columns",
                path ? path : "the checkpoint");
}

// A caller that stops early, as from a callback, ends the feature parties' training here.
static void close_holder(trainer *base) {
    holder_trainer *holder = (holder_trainer *)base;
    const failure_record kept = *status_latest(); // the caller may have failed, and ended the links
    if (holder->started && !holder->ended && !base->failed) (void)end_parties(holder);
    status_restore(&kept);
    holder_tree_free(&holder->tree);
    paillier_free(holder->context.key);
    free(holder->columns);
}

stave_status holder_trainer_create(const shard *data, const stave_options *options, trainer **out) {
    static const trainer_ops ops = {add_validation, trainer_make_ready, step, take_model, save,
                                    resume,         close_holder};
    holder_trainer *holder;
    TRY(ALLOCATE(holder, 1));
    *out = &holder->base;
    holder->base = (trainer){.ops = &ops, .ranks = data->ranks};
    holder->remote.ops = &party_columns;
    holder->context = (holder_context){.ranks = data->ranks,
                                       .parties = session_of(data->ranks),
                                       .own_columns = data->schema.columns,
                                       .own_trees = options->own_trees};
    holder->tree.context = &holder->context;
    TRY(count_columns(holder));
    TRY(trainer_start(&holder->base, data, options, &holder->remote));
    uint8_t tag[PART_TAG_BYTES];
    if (sodium_init() < 0) return FAIL(STAVE_ERROR_IO, "libsodium could not start");
    randombytes_buf(tag, sizeof tag);
    TRY(comm_broadcast(data->ranks, tag, sizeof tag, 0));
    return part_make_holder(holder->base.boost.model, tag, party_count(holder), holder->columns);
}
