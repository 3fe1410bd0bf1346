// Scoring the feature parties' candidates with the same formulas as the holder's own columns.
#include "federated/train/holder_search.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "tree/search.h"

// One message's decrypted sums, as they are gone through.
typedef struct {
    level_search *search;
    const search_inputs *inputs;
    int party;
    int64_t *values; // [sums][fields]
    int64_t next;    // the first sum that has not been read
    // Room for the largest categorical column.
    sums *bins;
    uint32_t *bin_rows, *set;
    uint64_t *keys;
} sums_reader;

static stave_status impossible_sums(void) {
    return FAIL(STAVE_ERROR_COMM, "a feature party sent sums that no rows of the node could have");
}

// Reads the next sum, and takes its size from `room`. A sum that is too large is refused, so that
// the arithmetic on it cannot overflow.
static stave_status read_sum(sums_reader *in, gradient_stats *room, gradient_stats *sum) {
    const int fields = in->inputs->format->count;
    const int64_t *values = in->values + in->next++ * fields;
    *sum = (gradient_stats){values[0], values[1], fields > 2 ? values[2] : 0};
    if (sum->g < -room->g || sum->g > room->g || sum->h > room->h || sum->rows > room->rows)
        return impossible_sums();
    *room = stats_subtract(*room, (gradient_stats){llabs(sum->g), sum->h, sum->rows});
    return STAVE_OK;
}

static gradient_stats room_in(const sums_reader *in, gradient_stats node) {
    const grow_state *state = in->inputs->state;
    const int64_t rows = in->inputs->format->count > 2 ? node.rows : 0;
    return (gradient_stats){state->params.common.splits.limit_g * state->rows.count, node.h, rows};
}

// Keeps a split if it is the node's best so far, or ties with the same party's best.
static stave_status offer(sums_reader *in, node_best *best, const split *found, int64_t position,
                          int64_t category_count) {
    level_search *search = in->search;
    if (!(found->score > 0) || found->score < best->score) return STAVE_OK;
    if (found->score == best->score && best->party != in->party) return STAVE_OK;
    if (found->score > best->score) {
        if (best->party == in->party) search->tied_count = best->first;
        *best = (node_best){found->score, in->party, search->tied_count, 0};
    }
    const tied_candidate tied = {found->left, (int32_t)position, found->missing_left,
                                 (int32_t)bit_vector_bytes(category_count), search->set_bytes};
    TRY(RESERVE(search->tied, search->tied_capacity, search->tied_count + 1));
    TRY(RESERVE(search->sets, search->set_capacity, search->set_bytes + tied.set_bytes + 1));
    memset(search->sets + tied.set, 0, (size_t)tied.set_bytes);
    for (int64_t code = 0; code < category_count; code++)
        if (set_has(in->set, code)) bit_vector_set(search->sets + tied.set, code);
    search->set_bytes += tied.set_bytes;
    search->tied[search->tied_count++] = tied;
    best->count++;
    return STAVE_OK;
}

static int compare_keys(const void *a, const void *b) {
    const uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static stave_status search_categorical(sums_reader *in, const split_evaluator *evaluator,
                                       int32_t bins, split *found) {
    const category_search scaled = category_search_of(in->inputs->state, 0), *rules = &scaled;
    gradient_stats room = room_in(in, evaluator->node), sum;
    for (int32_t bin = 0; bin < bins; bin++) {
        TRY(read_sum(in, &room, &sum));
        in->bins[bin] = (sums){sum.g, sum.h};
        in->bin_rows[bin] = (uint32_t)sum.rows;
    }
    const bin_view view = {in->bins, in->bin_rows, bins, -1, {0, 0, 0}};
    int32_t present = 0;
    for (int32_t bin = 1; bin < bins; bin++)
        if (in->bins[bin].h) in->keys[present++] = category_key(rules, &view, bin);
    qsort(in->keys, (size_t)present, sizeof *in->keys, compare_keys);
    memset(in->set, 0, (size_t)words_for_bins(bins) * sizeof *in->set);
    *found = search_sets(rules, &view, *evaluator, in->keys, present, in->set);
    set_default_direction(found, bin_stats(&view, MISSING_BIN), evaluator->node);
    return STAVE_OK;
}

static stave_status search_node(sums_reader *in, int64_t node, node_sums counts,
                                const int32_t *column_bins) {
    const grown_node *grown = &in->inputs->nodes[node];
    const split_evaluator evaluator =
        make_evaluator(grown->total, grown->bounds, in->inputs->state->params.common.rules);
    node_best *best = &in->search->nodes[node];
    const int64_t first = in->next;
    for (int64_t i = 0; i < counts.numeric; i++) {
        gradient_stats room = room_in(in, grown->total), left;
        TRY(read_sum(in, &room, &left));
        split found = no_split();
        try_split(&found, left, &evaluator, 0, false);
        // The party uses this direction only if none of the node's rows is missing in the column.
        set_default_direction(&found, (gradient_stats){0, 0, 0}, grown->total);
        TRY(offer(in, best, &found, i, 0));
    }
    for (int64_t i = 0; i < counts.categorical; i++) {
        const int64_t position = in->next - first;
        split found;
        TRY(search_categorical(in, &evaluator, column_bins[i], &found));
        TRY(offer(in, best, &found, position, column_bins[i] - 1));
    }
    return STAVE_OK;
}

static stave_status decrypt(sums_reader *in, const sums_message *sent) {
    const search_inputs *inputs = in->inputs;
    const int slots = sums_a_ciphertext(inputs->format, paillier_bits(inputs->key));
    TRY(ALLOCATE(in->values, sent->ciphertext_count * slots * inputs->format->count));
    if (!sent->ciphertext_count) return STAVE_OK;
    ciphertexts packed;
    stave_status status = paillier_allocate(inputs->key, in, sent->ciphertext_count, &packed);
    if (!status) status = paillier_import(packed, sent->ciphertexts);
    if (!status) status = paillier_decrypt(packed, sum_layout(inputs->format), slots, in->values);
    device_release(inputs->dev, in);
    return status;
}

static stave_status search_message_nodes(sums_reader *in, const sums_message *sent,
                                         int64_t first_node) {
    int32_t most = 0;
    for (int64_t i = 0; i < sent->bins_count; i++) most = (int32_t)max_i64(most, sent->bins[i]);
    TRY(ALLOCATE(in->bins, most));
    TRY(ALLOCATE(in->bin_rows, most));
    TRY(ALLOCATE(in->keys, most));
    TRY(ALLOCATE(in->set, words_for_bins(most)));
    TRY(decrypt(in, sent));
    const int32_t *column_bins = sent->bins;
    for (int64_t i = 0; i < sent->node_count; column_bins += sent->nodes[i++].categorical)
        TRY(search_node(in, first_node + i, sent->nodes[i], column_bins));
    return STAVE_OK;
}

stave_status level_search_start(level_search *search, int64_t width) {
    TRY(RESERVE(search->nodes, search->node_capacity, width));
    memset(search->nodes, 0, (size_t)width * sizeof *search->nodes);
    search->tied_count = search->set_bytes = 0;
    return STAVE_OK;
}

stave_status level_search_party(level_search *search, const search_inputs *inputs, party_link *link,
                                int party) {
    message received = {0};
    stave_status status = STAVE_OK;
    for (int64_t done = 0; !status && done < inputs->width;) {
        sums_message sent = {0};
        sums_reader in = {.search = search, .inputs = inputs, .party = party};
        status = link_receive(link, MESSAGE_SUMS, MOST_MESSAGE_BYTES, &received);
        if (!status)
            status = sums_parse(&received, inputs->width - done, inputs->format,
                                paillier_bits(inputs->key), &sent);
        if (!status) status = search_message_nodes(&in, &sent, done);
        done += sent.node_count;
        free(sent.nodes);
        free(sent.bins);
        free(in.values);
        free(in.bins);
        free(in.bin_rows);
        free(in.keys);
        free(in.set);
    }
    message_free(&received);
    return status;
}

void level_search_free(level_search *search) {
    free(search->nodes);
    free(search->tied);
    free(search->sets);
}
