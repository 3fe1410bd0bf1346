// Turning a feature party's encrypted histograms into the message that the label holder searches.
//
// Each rank lists its own candidates. Rank 0 gathers them before they are shuffled, so that their
// order does not even show which rank's columns they come from.
#include "federated/train/candidates.h"

#include <sodium.h>
#include <stdlib.h>

#include "base/memory.h"

typedef struct {
    comm *ranks;
    paillier_key *key;
    // This rank's candidates, and then all ranks', in rank order.
    candidate *items;
    int64_t count;
    ciphertexts sums;
    int32_t *bin, *missing_bin; // the two histogram bins that add up to each of this rank's
    int32_t *order;             // indices into `items`, as they are sent
    sums_message counts;
} candidate_group;

// ---- Listing ----

static void append(candidate_group *group, candidate item, int64_t bin, int64_t missing_bin) {
    group->bin[group->count] = (int32_t)bin;
    group->missing_bin[group->count] = (int32_t)missing_bin;
    group->items[group->count++] = item;
}

// These are the splits that search_thresholds() tries, less those whose right side is empty.
// `first` is the column's missing bin among the histograms' bins, and `counts` starts there too.
static void list_column(candidate_group *group, candidate item, const int32_t *counts,
                        int64_t first, int64_t bins) {
    int64_t filled = 0, last = 0;
    for (int64_t bin = 0; bin < bins; bin++) {
        filled += counts[bin] > 0;
        if (counts[bin]) last = bin;
    }
    if (filled < 2) return;
    for (int64_t bin = !item.categorical; bin < bins; bin++) {
        if (!item.categorical && !counts[bin]) continue;
        const bool gaps = !item.categorical && counts[MISSING_BIN];
        item.bin = (uint16_t)bin;
        item.missing = gaps ? MISSING_RIGHT : NONE_MISSING;
        if (item.categorical || gaps || bin < last) append(group, item, first + bin, PAILLIER_ZERO);
        item.missing = MISSING_LEFT;
        if (gaps && bin < last) append(group, item, first + bin, first);
    }
}

static stave_status list_own(candidate_group *group, const encrypted_histograms *histograms,
                             const histogram_layout *layout, column_filter allowed,
                             const void *context) {
    const int64_t most = 2 * histograms->nodes * histogram_bins(layout);
    TRY(ALLOCATE(group->items, most));
    TRY(ALLOCATE(group->bin, most));
    TRY(ALLOCATE(group->missing_bin, most));
    for (int64_t i = 0; i < histograms->nodes; i++)
        for (int64_t c = 0; c < layout->count; c++) {
            const int32_t node = (int32_t)(histograms->first_node + i), local = layout->local[c];
            if (!allowed(context, node, local)) continue;
            const candidate item = {.node = node,
                                    .column = layout->data->global_column[local],
                                    .local = local,
                                    .categorical =
                                        shard_column_is_categorical(layout->data, local)};
            const int64_t first = histograms->slot[i] * histogram_bins(layout) + layout->start[c];
            list_column(group, item, histograms->counts + first, first,
                        layout->start[c + 1] - layout->start[c]);
        }
    TRY(paillier_allocate(group->key, group, group->count, &group->sums));
    if (!group->count) return STAVE_OK;
    return paillier_add(group->sums, histograms->sums, group->bin, histograms->sums,
                        group->missing_bin);
}

// ---- Gathering ----

// Collective. `sizes` has room for three numbers a rank, and starts with each rank's bytes of
// items.
static stave_status gather_sums(candidate_group *group, int64_t *sizes, uint8_t **own,
                                uint8_t **all) {
    const int ranks = comm_size(group->ranks);
    const bool gathers = comm_rank(group->ranks) == 0;
    const int64_t each = paillier_wire_bytes(paillier_bits(group->key));
    int64_t *send = sizes + ranks, *receive = send + ranks;
    send[0] = group->sums.count * each;
    for (int rank = 0; gathers && rank < ranks; rank++)
        receive[rank] = sizes[rank] / (int64_t)sizeof(candidate) * each;
    TRY(ALLOCATE(*own, send[0]));
    TRY(ALLOCATE(*all, gathers ? group->count * each : 0));
    TRY(paillier_export(group->sums, *own));
    TRY(comm_exchange(group->ranks, *own, send, *all, receive));
    device_release(comm_device(group->ranks), group);
    if (!gathers) return STAVE_OK;
    TRY(paillier_allocate(group->key, group, group->count, &group->sums));
    return paillier_import(group->sums, *all);
}

// Collective. Every rank gets all the items, and rank 0 also gets all the sums.
static stave_status gather(candidate_group *group) {
    const int ranks = comm_size(group->ranks);
    if (ranks == 1) return STAVE_OK;
    int64_t *sizes;
    void *items = NULL;
    uint8_t *own = NULL, *all = NULL;
    TRY(ALLOCATE(sizes, 3 * (int64_t)ranks));
    stave_status status =
        comm_allgather_sized(group->ranks, UNPADDED(group->items),
                             group->count * (int64_t)sizeof(candidate), &items, sizes);
    free(group->items);
    group->items = items;
    group->count = 0;
    for (int rank = 0; rank < ranks; rank++)
        group->count += sizes[rank] / (int64_t)sizeof(candidate);
    if (!status) status = gather_sums(group, sizes, &own, &all);
    free(sizes);
    free(own);
    free(all);
    return status;
}

// ---- Shuffling ----

// Sets `order` to each node's numeric candidates and then its categorical bins, and counts them.
static stave_status group_by_node(candidate_group *group, int64_t first_node) {
    sums_message *counts = &group->counts;
    int64_t *next; // for each node, where its next numeric and its next categorical sum go
    TRY(ALLOCATE(next, 2 * counts->node_count + 1));
    for (const candidate *item = group->items; item < group->items + group->count; item++) {
        node_sums *node = &counts->nodes[item->node - first_node];
        node->numeric += !item->categorical;
        node->categorical += item->categorical && item->bin == MISSING_BIN;
        next[2 * (item->node - first_node) + item->categorical + 1]++;
    }
    for (int64_t i = 0; i < 2 * counts->node_count; i++) next[i + 1] += next[i];
    for (int32_t i = 0; i < group->count; i++) {
        const candidate *item = &group->items[i];
        group->order[next[2 * (item->node - first_node) + item->categorical]++] = i;
    }
    free(next);
    return STAVE_OK;
}

// Collective. The ranks share one secret seed, so that they all get the same order.
static stave_status shuffle(candidate_group *group, level_candidates *level, int64_t first_node) {
    uint8_t seed[randombytes_SEEDBYTES];
    randombytes_buf(seed, sizeof seed);
    TRY(comm_broadcast(group->ranks, seed, sizeof seed, 0));
    uint64_t *draws;
    TRY(ALLOCATE(draws, group->count));
    randombytes_buf_deterministic(draws, (size_t)group->count * sizeof *draws, seed);
    sums_message *counts = &group->counts;
    int64_t at = 0;
    for (int64_t node = 0; node < counts->node_count; node++) {
        int32_t *numeric = group->order + at;
        for (int64_t i = 1; i < counts->nodes[node].numeric; i++) {
            const int32_t moved = numeric[i], to = (int32_t)(draws[at + i] % (uint64_t)(i + 1));
            numeric[i] = numeric[to];
            numeric[to] = moved;
        }
        for (; at < group->count && group->items[group->order[at]].node == first_node + node;
             at++) {
            const candidate item = level->items[level->count++] = group->items[group->order[at]];
            if (!item.categorical) continue;
            counts->bins_count += item.bin == MISSING_BIN;
            counts->bins[counts->bins_count - 1]++;
        }
        level->node_start[first_node + node + 1] = level->count;
    }
    sodium_memzero(seed, sizeof seed);
    free(draws);
    return STAVE_OK;
}

// ---- Packing ----

static stave_status pack(candidate_group *group, const sum_format *format, message *out) {
    const int key_bits = paillier_bits(group->key), slots = sums_a_ciphertext(format, key_bits);
    sums_write_counts(out, &group->counts);
    if (!group->count) return STAVE_OK;
    ciphertexts packed;
    TRY(paillier_allocate(group->key, group, divide_up(group->count, slots), &packed));
    for (int64_t i = group->count; i < packed.count * slots; i++) group->order[i] = PAILLIER_ZERO;
    TRY(paillier_pack(packed, group->sums, group->order, slots, sum_bits(format)));
    TRY(paillier_rerandomize(packed));
    uint8_t *bytes = message_put_space(out, packed.count * paillier_wire_bytes(key_bits));
    return bytes ? paillier_export(packed, bytes) : STAVE_OK; // sending reports a lack of memory
}

static stave_status arrange(candidate_group *group, const encrypted_histograms *histograms,
                            const sum_format *format, level_candidates *level) {
    const int slots = sums_a_ciphertext(format, paillier_bits(group->key));
    group->counts.node_count = histograms->nodes;
    TRY(ALLOCATE(group->counts.nodes, histograms->nodes));
    TRY(ALLOCATE(group->counts.bins, group->count));
    TRY(ALLOCATE(group->order, round_up(group->count, slots)));
    TRY(RESERVE(level->items, level->capacity, level->count + group->count));
    TRY(group_by_node(group, histograms->first_node));
    return shuffle(group, level, histograms->first_node);
}

stave_status candidates_prepare(const encrypted_histograms *histograms,
                                const histogram_layout *layout, const sum_format *format,
                                column_filter allowed, const void *context, level_candidates *level,
                                message *out) {
    candidate_group group = {.ranks = layout->data->ranks, .key = histograms->sums.key};
    stave_status status = list_own(&group, histograms, layout, allowed, context);
    if (!status) status = gather(&group);
    if (!status) status = arrange(&group, histograms, format, level);
    if (!status && comm_rank(group.ranks) == 0) status = pack(&group, format, out);
    device_release(comm_device(group.ranks), &group);
    free(group.items);
    free(group.bin);
    free(group.missing_bin);
    free(group.order);
    free(group.counts.nodes);
    free(group.counts.bins);
    return status;
}
