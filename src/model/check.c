// Checks that a forest is well formed, so that prediction need not check its indices or numbers.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/table.h"
#include "data/table/variant/variant.h"
#include "model/format.h"
#include "model/link.h"
#include "model/part/part.h"

#define INVALID(...) FAIL(STAVE_ERROR_INPUT, __VA_ARGS__)

static bool outputs_suit_objective(const forest *model) {
    if (model->separate.names && (has_output_per_class(model->objective) ||
                                  is_survival(model->objective) || format_version(model) < 2))
        return false;
    if (has_any_outputs(model->objective) || !forest_has_leaf_values(model))
        return model->outputs >= 1 && !model->class_count;
    if (has_output_per_class(model->objective))
        return model->outputs >= 1 && model->class_count == model->outputs;
    const int64_t most_classes = has_classes(model->objective) ? 2 : 0;
    return (model->outputs == 1 || model->separate.names) && model->class_count <= most_classes;
}

static bool categories_are_in_order(const categories *list) {
    for (int64_t i = 0; i < list->count; i++) {
        if (!isfinite(list->values[i]) || (i && list->values[i] <= list->values[i - 1]))
            return false;
        if (list->words && list->values[i] != (float)i) return false;
        if (list->words && i && strcmp(list->words[i - 1], list->words[i]) >= 0) return false;
    }
    return true;
}

static stave_status check_categories(const forest *model) {
    for (int64_t c = 0; model->categories && c < model->columns; c++) {
        const categories *list = &model->categories[c];
        if (list->count > MAX_CATEGORIES)
            return INVALID("column %lld has %lld categories, and the limit is %d", (long long)c,
                           (long long)list->count, MAX_CATEGORIES);
        if (!categories_are_in_order(list))
            return INVALID("the categories of column %lld are repeated or out of order",
                           (long long)c);
    }
    return STAVE_OK;
}

static stave_status check_variants(const forest *model) {
    for (int64_t c = 0; model->variants && c < model->columns; c++)
        if (!model->names || model->rules != RULES_STAVE ||
            (*model->variants[c] && !variant_parse(model->variants[c], &(variant){0})))
            return INVALID("the variant of column %lld is not valid", (long long)c);
    return STAVE_OK;
}

static stave_status check_shape(const forest *model) {
    if (!outputs_suit_objective(model))
        return INVALID("%s cannot have %lld outputs and %lld classes",
                       objective_name(model->objective), (long long)model->outputs,
                       (long long)model->class_count);
    if (model->sorts_values && !forest_has_quantiles(model) &&
        (!has_any_outputs(model->objective) || model->rules != RULES_XGBOOST))
        return INVALID("it sorts its values (\"sorts_values\" is true), but only a model of "
                       "several quantiles may do that");
    if (forest_has_quantiles(model) && !model->sorts_values)
        return INVALID("it has several quantiles, but \"sorts_values\" is not true");
    if (!loss_parameter_is_valid(model))
        return INVALID("its %s is out of range", loss_parameter_name(model->objective));
    for (int64_t k = 0; k < model->outputs; k++)
        if (!isfinite(model->base_margin[k])) return INVALID("a base margin is not finite");
    if (model->columns < 0 || model->columns > MAX_COLUMNS)
        return INVALID("it has %lld columns, and the limit is %lld", (long long)model->columns,
                       (long long)MAX_COLUMNS);
    for (int64_t i = 0; i < model->dropped_count; i++) {
        const int64_t least = i ? model->dropped[i - 1] + 1 : 0;
        if (model->dropped[i] < least || model->dropped[i] >= model->columns + model->dropped_count)
            return INVALID("the dropped columns are out of order or out of range");
    }
    TRY(check_variants(model));
    return check_categories(model);
}

static stave_status check_set(const forest *model, const forest_node *node) {
    const int64_t words = forest_set_words(model, node->column);
    const int64_t last_bits = forest_category_count(model, node->column) % 32;
    if (node->set < 0 || node->set > model->set_words - words) return INVALID("it has no set");
    if (last_bits && model->sets[node->set + words - 1] >> last_bits)
        return INVALID("its set holds a category that its column lacks");
    return STAVE_OK;
}

// The nodes form a tree if children come after their parent, and every node but the root has
// exactly one parent.
static stave_status check_node(const forest *model, const forest_node *node, int64_t index,
                               int64_t count, bool *has_parent) {
    const bool has_shape = model->part.kind != PART_FEATURE_PARTY;
    if (has_shape && index && !has_parent[index]) return INVALID("it has no parent");
    if (node->column >= model->columns + model->part.feature_parties)
        return INVALID("it splits on column %d of %lld", node->column, (long long)model->columns);
    for (int f = 0; f < NODE_FIELDS; f++)
        if (!isfinite(node_field_get(model, node, (node_field)f)))
            return INVALID("its %s is not finite", field_formats[f].key);
    if (node->column < 0) return STAVE_OK;
    if (forest_splits_by_set(model, node)) TRY(check_set(model, node));
    if (!has_shape) return STAVE_OK;
    if (node->left <= index || node->left >= count - 1)
        return INVALID("its children do not lie after it in the tree");
    if (has_parent[node->left] || has_parent[node->left + 1])
        return INVALID("it shares a child with another node");
    has_parent[node->left] = has_parent[node->left + 1] = true;
    return STAVE_OK;
}

static stave_status check_tree(const forest *model, int64_t tree, bool *has_parent) {
    const int64_t first = model->tree_start[tree], count = model->tree_start[tree + 1] - first;
    if (count < 1 && model->part.kind != PART_FEATURE_PARTY)
        return INVALID("tree %lld has no nodes", (long long)tree);
    if (!isfinite(model->learning_rates[tree]) || signbit(model->learning_rates[tree]))
        return INVALID("tree %lld has a learning rate that is out of range", (long long)tree);
    for (int64_t i = 0; i < count; i++)
        if (check_node(model, &model->nodes[first + i], i, count, has_parent + first))
            return INVALID("tree %lld, node %lld: %s", (long long)tree, (long long)i,
                           status_message());
    return STAVE_OK;
}

stave_status forest_check(const forest *model) {
    TRY(check_shape(model));
    TRY(part_check(model));
    bool *has_parent;
    TRY(ALLOCATE(has_parent, model->tree_start[model->trees]));
    stave_status status = STAVE_OK;
    for (int64_t t = 0; t < model->trees && !status; t++) status = check_tree(model, t, has_parent);
    free(has_parent);
    return status;
}

stave_status forest_check_whole(const forest *model, const char *use) {
    if (model->part.kind)
        return FAIL(STAVE_ERROR_INPUT,
                    "the model is %s part of a model trained between organisations, and %s needs a "
                    "whole model; stave convert merges the parts, given one --model for each",
                    model->part.kind == PART_HOLDER ? "the label holder's" : "a feature party's",
                    use);
    if (!model->parties.count) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "the model is one party's part, and %s needs a whole model; stave convert merges "
                "the parts",
                use);
}
