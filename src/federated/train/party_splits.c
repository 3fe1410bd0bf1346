// A feature party's own splits: making them of the candidates that won, and routing rows by them.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "federated/train/party_tree.h"
#include "model/part/part.h"

enum { MOST_SET_WORDS = (MAX_CATEGORIES + 31) / 32 };
// Naming a candidate takes 13 bytes, and a set takes less than a byte for each of its column's
// sums.
enum { MOST_WINNER_BYTES_A_SUM = 14 };

// The order in which the ordinary search meets candidates, and so breaks their ties.
static bool comes_first(const candidate *a, const candidate *b) {
    if (a->column != b->column) return a->column < b->column;
    if (a->local != b->local) return a->local < b->local;
    return a->bin != b->bin ? a->bin < b->bin : a->missing < b->missing;
}

static const candidate *candidate_of(const party_tree *tree, const named_candidate *winner) {
    return &tree->candidates.items[tree->candidates.node_start[winner->node] + winner->position];
}

// Gives the part's form of the winner's set of categories.
static stave_status read_set(const forest *part, const candidate *chosen,
                             const named_candidate *winner, uint32_t set[MOST_SET_WORDS]) {
    const int64_t count = chosen->categorical ? forest_category_count(part, chosen->column) : 0;
    if (winner->set_bytes != bit_vector_bytes(count))
        return FAIL(STAVE_ERROR_COMM,
                    "the label holder sent a set of categories of the wrong size");
    memset(set, 0, (size_t)divide_up(count, 32) * sizeof *set);
    for (int64_t code = 0; code < count; code++)
        if (bit_vector_has(winner->set, code)) set_add(set, code);
    return STAVE_OK;
}

// Collective. Only the rank that has the column knows the threshold, and it tells the others.
static stave_status add_split(party_tree *tree, const named_candidate *winner, int32_t *number) {
    const shard *data = tree->context->data;
    const candidate *chosen = candidate_of(tree, winner);
    const bool mine =
        chosen->local < shard_columns(data) && data->global_column[chosen->local] == chosen->column;
    uint32_t set[MOST_SET_WORDS];
    TRY(read_set(tree->context->part, chosen, winner, set));
    int64_t threshold = mine && !chosen->categorical
                            ? float_bits(shard_threshold(data, chosen->local, chosen->bin))
                            : 0;
    TRY(comm_sum_host(data->ranks, &threshold, 1));
    const part_split split = {.tree = tree->number,
                              .depth = tree->depth,
                              .column = chosen->column,
                              .threshold = float_from_bits((uint32_t)threshold),
                              .set = set,
                              .missing_left = chosen->missing == NONE_MISSING
                                                  ? winner->missing_left
                                                  : chosen->missing == MISSING_LEFT};
    TRY(RESERVE(tree->splits, tree->split_capacity, tree->split_count + 1));
    tree->splits[tree->split_count++] = (binned_split){mine ? chosen->local : -1, chosen->bin};
    return part_add_split(tree->context->part, &split, number);
}

// Collective. `reached` has each row's split number or NO_SPLIT. The caller frees `*left`.
static stave_status route(const party_tree *tree, const host_bins *bins, const uint32_t *reached,
                          int64_t **left) {
    const forest *part = tree->context->part;
    TRY(ALLOCATE(*left, divide_up(bins->rows, 64)));
    for (int64_t row = 0; row < bins->rows; row++) {
        if (reached[row] == NO_SPLIT || tree->splits[reached[row]].local < 0) continue;
        const binned_split split = tree->splits[reached[row]];
        const forest_node *node = part_find_split(part, tree->number, reached[row]);
        const uint16_t bin = host_bins_column(bins, split.local)[row];
        const bool goes_left = bin == MISSING_BIN ? node->missing_left
                               : forest_splits_by_set(part, node)
                                   ? set_has(part->sets + node->set, bin - 1)
                                   : bin <= split.bin;
        if (goes_left) bit_vector_set((uint8_t *)*left, row);
    }
    return comm_sum_host(tree->context->data->ranks, *left, divide_up(bins->rows, 64));
}

typedef struct {
    named_candidate *winners;
    int64_t winner_count;
    split_answer_item *answers;
    uint32_t *node_split, *row_split;
    int64_t *left;
} level_answer;

static stave_status answer_level(party_tree *tree, level_answer *level, message *out) {
    const host_bins *bins = &tree->context->bins;
    TRY(ALLOCATE(level->answers, level->winner_count));
    TRY(ALLOCATE(level->node_split, tree->width));
    TRY(ALLOCATE(level->row_split, bins->rows));
    for (int64_t node = 0; node < tree->width; node++) level->node_split[node] = NO_SPLIT;
    const named_candidate *end = level->winners + level->winner_count;
    split_answer_item *answer = level->answers;
    for (const named_candidate *tied = level->winners, *next; tied < end; tied = next, answer++) {
        const named_candidate *best = tied;
        for (next = tied; next < end && next->node == tied->node; next++)
            if (comes_first(candidate_of(tree, next), candidate_of(tree, best))) best = next;
        answer->choice = (int32_t)(best - tied);
        TRY(add_split(tree, best, &answer->number));
        level->node_split[best->node] = (uint32_t)answer->number;
    }
    for (int64_t row = 0; row < bins->rows; row++)
        level->row_split[row] =
            tree->row_node[row] < 0 ? NO_SPLIT : level->node_split[tree->row_node[row]];
    TRY(route(tree, bins, level->row_split, &level->left));
    splits_write(out, level->answers, answer - level->answers, (uint8_t *)level->left, bins->rows);
    return STAVE_OK;
}

stave_status party_tree_split(party_tree *tree, holder_channel *channel) {
    TRY(channel_receive(channel, MESSAGE_WINNERS,
                        MOST_WINNER_BYTES_A_SUM * tree->candidates.count));
    tree->answered = true;
    level_answer level = {0};
    stave_status status = winners_parse(&channel->in, tree->width, tree->candidates.node_start,
                                        &level.winners, &level.winner_count);
    if (!status) status = answer_level(tree, &level, &channel->out);
    free(level.winners);
    free(level.answers);
    free(level.node_split);
    free(level.row_split);
    free(level.left);
    return status ? status : channel_send(channel, MESSAGE_SPLITS);
}

stave_status party_tree_validate(const party_tree *tree, const host_bins *sets, int64_t set_count,
                                 holder_channel *channel) {
    int64_t *set_rows, *left = NULL, most = 0, set = 0;
    uint32_t *reached = NULL;
    TRY(ALLOCATE(set_rows, set_count));
    for (int64_t i = 0; i < set_count; i++) most = max_i64(most, set_rows[i] = sets[i].rows);
    stave_status status = channel_receive(channel, MESSAGE_VALIDATE, 4 + 4 * most);
    if (!status)
        status =
            validate_parse(&channel->in, set_rows, set_count, tree->split_count, &set, &reached);
    if (!status) status = route(tree, &sets[set], reached, &left);
    if (!status) message_put_bytes(&channel->out, left, bit_vector_bytes(sets[set].rows));
    free(set_rows);
    free(reached);
    free(left);
    return status ? status : channel_send(channel, MESSAGE_SIDES);
}
