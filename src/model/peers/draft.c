// Collects the trees of an XGBoost or LightGBM model, checks them, and reorders their nodes.
#include "model/peers/draft.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/table.h"
#include "model/link.h"

enum { MOST_OUTPUTS = 1 << 16, MOST_CODE = 1 << 24, MOST_NODES = 1 << 30 };

stave_status draft_open(draft *imported, library_rules rules, objective_kind objective,
                        int64_t outputs, int64_t columns) {
    if (outputs < 1 || outputs > MOST_OUTPUTS || columns < 1 || columns > MAX_COLUMNS)
        return INVALID("it has %lld outputs and %lld columns, and the limits are %d and %lld",
                       (long long)outputs, (long long)columns, MOST_OUTPUTS,
                       (long long)MAX_COLUMNS);
    TRY(forest_create(objective, outputs, columns, &imported->model));
    forest *model = imported->model;
    stave_options defaults;
    options_init(&defaults);
    forest_keep_loss(model, &defaults);
    model->rules = rules;
    TRY(ALLOCATE(model->readings, columns));
    if (!has_classes(objective)) return STAVE_OK;
    const int64_t classes = has_output_per_class(objective) ? outputs : 2;
    TRY(ALLOCATE(model->classes, classes));
    for (; model->class_count < classes; model->class_count++) {
        char name[NUMBER_BYTES];
        number_format_whole(model->class_count, name);
        TRY(host_copy_text(&model->classes[model->class_count], name));
    }
    return STAVE_OK;
}

stave_status draft_add_tree(draft *imported, int64_t count, forest_node **nodes) {
    if (count < 1) return INVALID("it has no nodes");
    if (count > MOST_NODES) return UNSUPPORTED("a tree of more than %d nodes", MOST_NODES);
    TRY(RESERVE(imported->children, imported->children_capacity, count));
    return forest_add_tree(imported->model, count, nodes);
}

void draft_set_children(draft *imported, int64_t node, int64_t left, int64_t right) {
    imported->children[node][0] = (int32_t)clamp_i64(left, -1, MOST_NODES);
    imported->children[node][1] = (int32_t)clamp_i64(right, -1, MOST_NODES);
}

stave_status draft_add_set(draft *imported, forest_node *node, bool goes_left) {
    TRY(RESERVE(imported->sets, imported->set_capacity, imported->set_count + 1));
    imported->sets[imported->set_count++] =
        (draft_set){.column = node->column, .goes_left = goes_left};
    node->set = imported->set_count;
    node->threshold = 0;
    return STAVE_OK;
}

stave_status draft_add_code(draft *imported, const forest_node *node, int64_t code) {
    if (code < 0 || code >= MOST_CODE) return INVALID("a category's code is out of range");
    if (!node->set) return STAVE_OK;
    TRY(RESERVE(imported->codes, imported->code_capacity, imported->code_count + 1));
    draft_set *set = &imported->sets[node->set - 1];
    if (!set->codes++) set->first_code = imported->code_count;
    imported->codes[imported->code_count++] = (int32_t)code;
    return STAVE_OK;
}

// Lists the nodes that the root leads to, level by level, and then the rest. Until the nodes are
// moved, `left` marks those that have been listed.
static stave_status order_nodes(const draft *imported, forest_node *nodes, int64_t count,
                                int32_t *order, int64_t *reached) {
    *reached = 1;
    order[0] = 0;
    for (int64_t at = 0; at < *reached; at++)
        for (int side = 0; nodes[order[at]].column >= 0 && side < 2; side++) {
            const int32_t child = imported->children[order[at]][side];
            if (child < 1 || child >= count || nodes[child].left)
                return INVALID("its nodes do not form a tree");
            nodes[child].left = 1;
            order[(*reached)++] = child;
        }
    for (int64_t i = 1, at = *reached; i < count; i++)
        if (!nodes[i].left) order[at++] = (int32_t)i;
    return STAVE_OK;
}

// Moves node order[i] to index i, in place, by following each cycle of the permutation.
static void permute_nodes(forest_node *nodes, int64_t count, int32_t *order) {
    for (int32_t first = 0; first < count; first++) {
        const forest_node displaced = nodes[first];
        for (int32_t to = first, from; (from = order[to]) != to; to = from) {
            nodes[to] = from == first ? displaced : nodes[from];
            order[to] = to;
        }
    }
}

stave_status draft_end_tree(draft *imported) {
    int64_t *start = &imported->model->tree_start[imported->model->trees - 1];
    forest_node *nodes = imported->model->nodes + start[0];
    int64_t count = start[1] - start[0], reached;
    int32_t *order;
    TRY(ALLOCATE(order, count));
    const stave_status status = order_nodes(imported, nodes, count, order, &reached);
    if (!status) permute_nodes(nodes, count, order);
    free(order);
    TRY(status);
    start[1] = start[0] + reached;
    for (int32_t i = 0, splits = 0; i < reached; i++)
        nodes[i].left = nodes[i].column < 0 ? 0 : 1 + 2 * splits++;
    return STAVE_OK;
}

stave_status draft_finish(draft *imported, stave_status status, forest **model) {
    *model = imported->model;
    free(imported->children);
    if (!status && (*model)->trees % (*model)->outputs)
        status = INVALID("its last round lacks some trees");
    if (!status) status = draft_convert_categories(imported);
    free(imported->sets);
    free(imported->codes);
    for (int64_t c = 0; imported->dictionaries && c < (*model)->columns; c++) {
        free((void *)imported->dictionaries[c].words);
        free(imported->dictionaries[c].numbers);
    }
    free(imported->dictionaries);
    return status ? status : forest_check(*model);
}
