// Building the parts of a model that organisations train together, and checking them.
#include "model/part/part.h"

#include <sodium.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/table.h"

#define INVALID(...) FAIL(STAVE_ERROR_INPUT, __VA_ARGS__)

stave_status part_make_holder(forest *model, const uint8_t tag[PART_TAG_BYTES], int feature_parties,
                              const int64_t *party_columns) {
    TRY(DUPLICATE(model->part.party_columns, party_columns, feature_parties));
    model->part.kind = PART_HOLDER;
    model->part.feature_parties = feature_parties;
    memcpy(model->part.tag, tag, PART_TAG_BYTES);
    return STAVE_OK;
}

void part_set_remote_split(const forest *model, forest_node *node, int party, int32_t number) {
    node->column = (int32_t)model->columns + party - 1;
    node->number = number;
    node->threshold = 0;
    node->missing_left = false;
}

int64_t part_first_column(const forest *holder, int party) {
    int64_t first = holder->columns;
    for (int before = 1; before < party; before++) first += holder->part.party_columns[before - 1];
    return first;
}

int part_find_party(const forest *holder, int64_t first_column, int64_t columns) {
    int64_t first = holder->columns;
    for (int party = 1; party <= holder->part.feature_parties; party++) {
        if (first == first_column && holder->part.party_columns[party - 1] == columns) return party;
        first += holder->part.party_columns[party - 1];
    }
    return 0;
}

void part_make_feature_party(forest *model, const uint8_t tag[PART_TAG_BYTES],
                             int64_t first_column) {
    model->objective = objective_with(LINK_IDENTITY, OUTPUTS_ANY);
    model->parameter = 0;
    model->distribution = 0;
    model->trained_with_margins = false;
    memset(model->base_margin, 0, (size_t)model->outputs * sizeof *model->base_margin);
    host_free_texts(model->classes, model->class_count);
    model->classes = NULL;
    model->class_count = 0;
    model->part.kind = PART_FEATURE_PARTY;
    model->part.first_column = first_column;
    memcpy(model->part.tag, tag, PART_TAG_BYTES);
}

stave_status part_extend(forest *model, int64_t trees) {
    TRY(RESERVE(model->nodes, model->capacity.nodes, 1)); // so that an empty tree has an address
    for (forest_node *none; model->trees < trees;) TRY(forest_add_tree(model, 0, &none));
    return STAVE_OK;
}

stave_status part_add_split(forest *model, const part_split *added, int32_t *number) {
    TRY(part_extend(model, added->tree + 1));
    const int64_t nodes = model->tree_start[model->trees], at = model->tree_start[added->tree + 1];
    TRY(RESERVE(model->nodes, model->capacity.nodes, nodes + 1));
    forest_node node = {
        .column = added->column, .number = added->depth, .missing_left = added->missing_left};
    if (forest_splits_by_set(model, &node)) {
        TRY(forest_add_set(model, node.column, &node.set));
        memcpy(model->sets + node.set, added->set,
               (size_t)forest_set_words(model, node.column) * sizeof *model->sets);
    } else {
        node.threshold = added->threshold;
    }
    memmove(model->nodes + at + 1, model->nodes + at, (size_t)(nodes - at) * sizeof node);
    model->nodes[at] = node;
    for (int64_t t = added->tree + 1; t <= model->trees; t++) model->tree_start[t]++;
    *number = (int32_t)(at - model->tree_start[added->tree]);
    return STAVE_OK;
}

part_tag_text part_format_tag(const forest *model) {
    part_tag_text tag;
    sodium_bin2hex(tag.text, sizeof tag.text, model->part.tag, PART_TAG_BYTES);
    return tag;
}

static stave_status check_feature_party(const forest *model) {
    if (!has_any_outputs(model->objective) || model->trained_with_margins)
        return INVALID("it is a feature party's part, but describes the label holder's objective");
    for (int64_t i = 0; i < model->tree_start[model->trees]; i++)
        if (model->nodes[i].column < 0 || part_split_depth(&model->nodes[i]) < 0)
            return INVALID("a split has no column or no depth");
    return STAVE_OK;
}

static stave_status check_holder(const forest *model) {
    const part_info *part = &model->part;
    if (part->feature_parties < 1 ||
        part_first_column(model, part->feature_parties + 1) > MAX_COLUMNS)
        return INVALID("it has no feature parties, or they have too many columns");
    for (int64_t i = 0; i < model->tree_start[model->trees]; i++) {
        const forest_node *node = &model->nodes[i];
        if (!part_split_owner(model, node)) continue;
        if (node->number < 0 || node->threshold != 0 || node->missing_left)
            return INVALID("a feature party's split must have a number, and no threshold or "
                           "default direction");
    }
    return STAVE_OK;
}

stave_status part_check(const forest *model) {
    if (!model->part.kind) return STAVE_OK;
    if (model->rules != RULES_STAVE || model->parties.count)
        return INVALID("it is a part, but has the keys of another kind of model");
    return model->part.kind == PART_HOLDER ? check_holder(model) : check_feature_party(model);
}
