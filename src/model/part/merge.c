// Merging the parts of a model that organisations trained together into one ordinary model.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/part/part.h"

// Messages count the parts from 1, in the order in which the caller gave them.
static stave_status find_holder(const forest *const *parts, int count, const forest **holder) {
    for (int i = 0; i < count; i++) {
        if (!parts[i]->part.kind)
            return FAIL(STAVE_ERROR_INPUT,
                        "model %d of the %d given is not a part of a model trained between "
                        "organisations, so it cannot be merged with the others",
                        i + 1, count);
        if (memcmp(parts[i]->part.tag, parts[0]->part.tag, PART_TAG_BYTES) != 0)
            return FAIL(STAVE_ERROR_INPUT,
                        "parts 1 and %d are from different trainings; give the parts that one "
                        "training wrote",
                        i + 1);
        if (parts[i]->part.kind != PART_HOLDER) continue;
        if (*holder) return FAIL(STAVE_ERROR_INPUT, "the label holder's part is given twice");
        *holder = parts[i];
    }
    if (*holder) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "the label holder's part is missing; merging needs the parts of all parties");
}

// Puts each party's part at that party's number in `by_party`, whose item 0 is the holder's.
static stave_status order_parts(const forest *const *parts, int count, const forest **by_party) {
    const forest *holder = by_party[0];
    const int parties = holder->part.feature_parties;
    for (int i = 0; i < count; i++) {
        const int party = part_find_party(holder, parts[i]->part.first_column, parts[i]->columns);
        if (party && parts[i] != holder) by_party[party] = parts[i];
    }
    for (int party = 1; party <= parties; party++) {
        if (!by_party[party])
            return FAIL(STAVE_ERROR_INPUT,
                        "the part of feature party %d of %d is missing (they are counted in the "
                        "order of the label holder's --trust); merging needs the parts of all "
                        "parties",
                        party, parties);
    }
    if (count == parties + 1) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT, "%d parts are given, but the model has %d; give each part once",
                count, parties + 1);
}

// The model has names only if every party that has columns named them.
static stave_status join_columns(const forest *const *by_party, forest *whole) {
    const int parties = by_party[0]->part.feature_parties;
    bool named = true;
    for (int party = 0; party <= parties; party++)
        named &= by_party[party]->names || !by_party[party]->columns;
    if (named) TRY(ALLOCATE(whole->names, whole->columns));
    for (int64_t party = 0, to = 0; party <= parties; party++)
        for (int64_t c = 0; c < by_party[party]->columns; c++)
            TRY(forest_copy_column(by_party[party], c, whole, to++));
    return STAVE_OK;
}

// Gives a node, which is a copy of the holder's, the column and the test of the split's owner.
static stave_status fill_split(const forest *const *by_party, int64_t tree, forest *whole,
                               forest_node *node) {
    const int party = part_split_owner(by_party[0], node);
    const forest *owner = by_party[party];
    const forest_node *split =
        party ? part_find_split(owner, by_party[0]->part.first_tree + tree, node->number) : node;
    if (!split)
        return FAIL(STAVE_ERROR_INPUT,
                    "the part of feature party %d lacks a split of tree %lld; it was saved at an "
                    "earlier round than the label holder's part, or was cut short with --rounds",
                    party, (long long)tree);
    const int64_t set = split->set;
    node->threshold = split->threshold;
    node->missing_left = split->missing_left;
    node->column = split->column + (int32_t)owner->part.first_column;
    node->number = 0;
    if (!forest_splits_by_set(whole, node)) return STAVE_OK;
    TRY(forest_add_set(whole, node->column, &node->set));
    memcpy(whole->sets + node->set, owner->sets + set,
           (size_t)forest_set_words(whole, node->column) * sizeof *whole->sets);
    return STAVE_OK;
}

static stave_status join_trees(const forest *const *by_party, forest *whole) {
    const forest *holder = by_party[0];
    for (int64_t t = 0; t < holder->trees; t++) {
        const int64_t count = holder->tree_start[t + 1] - holder->tree_start[t];
        forest_node *nodes;
        TRY(forest_add_tree(whole, count, &nodes));
        memcpy(nodes, holder->nodes + holder->tree_start[t], (size_t)count * sizeof *nodes);
        whole->learning_rates[t] = holder->learning_rates[t];
        for (int64_t i = 0; i < count; i++)
            if (nodes[i].column >= 0) TRY(fill_split(by_party, t, whole, &nodes[i]));
    }
    return STAVE_OK;
}

static stave_status join_parts(const forest *const *by_party, forest **out) {
    const forest *holder = by_party[0];
    const int64_t columns = part_first_column(holder, holder->part.feature_parties + 1);
    TRY(forest_create(holder->objective, holder->outputs, columns, out));
    forest *whole = *out;
    whole->parameter = holder->parameter;
    whole->distribution = holder->distribution;
    whole->trained_with_margins = holder->trained_with_margins;
    memcpy(whole->base_margin, holder->base_margin,
           (size_t)holder->outputs * sizeof *whole->base_margin);
    whole->class_count = holder->class_count;
    TRY(host_copy_texts(&whole->classes, holder->classes, holder->class_count));
    TRY(join_columns(by_party, whole));
    return join_trees(by_party, whole);
}

stave_status part_merge(const forest *const *parts, int count, forest **out) {
    *out = NULL;
    const forest *holder = NULL, **by_party;
    TRY(find_holder(parts, count, &holder));
    TRY(host_allocate((void *)&by_party, holder->part.feature_parties + 1, sizeof(forest *)));
    by_party[0] = holder;
    stave_status status = order_parts(parts, count, by_party);
    if (!status) status = join_parts(by_party, out);
    free((void *)by_party);
    if (!status) return STAVE_OK;
    forest_free(*out);
    *out = NULL;
    return status;
}
