// The parts of a federated model: telling whether they belong together, and merging them.
#include "federated/parts.h"

#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/random.h"

uint64_t parts_digest(const forest *model) {
    const party_map *map = &model->parties;
    uint64_t digest = random_draw(random_draw(model->objective, model->outputs), map->holder);
    for (int party = 1; party <= map->count; party++)
        digest = random_draw(digest, map->first_column[party]);
    for (int64_t t = 0; t < model->trees; t++)
        digest = random_draw(digest, double_bits(model->learning_rates[t]));
    for (int64_t i = 0; i < model->tree_start[model->trees]; i++) {
        const forest_node *node = &model->nodes[i];
        const uint64_t fields[] = {node->column, node->left, node->missing_left,
                                   double_bits(node->gain), double_bits(node->cover)};
        for (size_t f = 0; f < sizeof fields / sizeof *fields; f++)
            digest = random_draw(digest, fields[f]);
    }
    return digest;
}

stave_status parts_check_rank(const forest *model, int rank, int count) {
    const party_map *map = &model->parties;
    if (!map->count)
        return FAIL(STAVE_ERROR_INPUT,
                    "the model is a whole one, and not a party's part; use it without --federated, "
                    "or give each party the part that it wrote in training");
    if (map->rank == rank && map->count == count) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "the model is the part of rank %d of %d, but was given to rank %d of %d; the "
                "parties must be in the same order as in training",
                map->rank, map->count, rank, count);
}

static stave_status check_parts(const forest *const *parts, int count) {
    for (int party = 0; party < count; party++) {
        TRY(parts_check_rank(parts[party], party, count));
        if (parts_digest(parts[party]) != parts_digest(parts[0]) ||
            parts[party]->tree_start[parts[party]->trees] != parts[0]->tree_start[parts[0]->trees])
            return FAIL(STAVE_ERROR_INPUT,
                        "parts 0 and %d are from different trainings, so they cannot be merged",
                        party);
    }
    return STAVE_OK;
}

// Takes each column's name and categories from its party's part. The merged model has names only if
// every party that has columns had names for them.
static stave_status merge_columns(const forest *const *parts, int count, forest *whole) {
    bool named = true;
    for (int party = 0; party < count; party++)
        named &= parts[party]->names || !party_span(&parts[party]->parties, 0).count;
    host_free_texts(whole->names, whole->columns);
    host_free_texts(whole->variants, whole->columns);
    categories_free(whole->categories, whole->columns);
    whole->names = whole->variants = NULL;
    whole->categories = NULL;
    whole->dropped_count = 0;
    if (named) TRY(ALLOCATE(whole->names, whole->columns));
    for (int64_t c = 0; c < whole->columns; c++)
        TRY(forest_copy_column(parts[party_of_column(&parts[0]->parties, c)], c, whole, c));
    return STAVE_OK;
}

// Takes each split's threshold or set of categories from the part of the party that has its column.
static stave_status merge_splits(const forest *const *parts, forest *whole) {
    whole->set_words = 0;
    for (int64_t i = 0; i < whole->tree_start[whole->trees]; i++) {
        forest_node *node = &whole->nodes[i];
        if (node->column < 0) continue;
        const forest *owner = parts[party_of_column(&parts[0]->parties, node->column)];
        *node = owner->nodes[i];
        if (!forest_splits_by_set(whole, node)) continue;
        TRY(forest_add_set(whole, node->column, &node->set));
        memcpy(whole->sets + node->set, owner->sets + owner->nodes[i].set,
               forest_set_words(whole, node->column) * sizeof *whole->sets);
    }
    return STAVE_OK;
}

stave_status parts_merge(const forest *const *parts, int count, forest **out) {
    *out = NULL;
    TRY(check_parts(parts, count));
    forest *whole;
    TRY(forest_copy(parts[parts[0]->parties.holder], &whole));
    free(whole->parties.first_column);
    whole->parties = (party_map){0};
    stave_status status = merge_columns(parts, count, whole);
    if (!status) status = merge_splits(parts, whole);
    if (status)
        forest_free(whole);
    else
        *out = whole;
    return status;
}
