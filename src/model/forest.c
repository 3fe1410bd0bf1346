// Creates, extends, copies, slices and frees a forest.
#include "model/forest.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"

stave_status forest_create(objective_kind objective, int64_t outputs, int64_t columns,
                           forest **out) {
    forest *model;
    *out = NULL;
    TRY(ALLOCATE(model, 1));
    *model = (forest){
        .objective = objective, .outputs = outputs, .columns = columns, .capacity.trees = 1};
    stave_status status = ALLOCATE(model->base_margin, outputs);
    if (!status) status = ALLOCATE(model->tree_start, 1);
    if (status)
        forest_free(model);
    else
        *out = model;
    return status;
}

void forest_free(forest *model) {
    if (!model) return;
    free(model->base_margin);
    host_free_texts(model->classes, model->class_count);
    host_free_texts(model->separate.names, model->outputs);
    free(model->separate.quantiles);
    host_free_texts(model->names, model->columns);
    host_free_texts(model->variants, model->columns);
    free(model->dropped);
    categories_free(model->categories, model->columns);
    free(model->parties.first_column);
    free(model->part.party_columns);
    free(model->readings);
    forest_free_codes(model);
    free(model->sets);
    free(model->tree_start);
    free(model->learning_rates);
    free(model->nodes);
    free(model);
}

stave_status forest_add_tree(forest *model, int64_t count, forest_node **nodes) {
    const int64_t first = model->tree_start[model->trees];
    TRY(RESERVE(model->tree_start, model->capacity.trees, model->trees + 2));
    TRY(RESERVE(model->learning_rates, model->capacity.rates, model->trees + 1));
    model->learning_rates[model->trees] = 0;
    TRY(RESERVE(model->nodes, model->capacity.nodes, first + count));
    *nodes = model->nodes + first;
    memset(*nodes, 0, (size_t)count * sizeof **nodes);
    model->tree_start[++model->trees] = first + count;
    return STAVE_OK;
}

stave_status forest_reserve_nodes(forest *model, int64_t count) {
    return RESERVE(model->nodes, model->capacity.nodes, count);
}

void forest_trim(forest *model) {
    const int64_t count = max_i64(model->tree_start[model->trees], 1);
    forest_node *nodes = realloc(model->nodes, (size_t)count * sizeof *nodes);
    if (!nodes) return;
    model->nodes = nodes;
    model->capacity.nodes = count;
}

stave_status forest_add_set(forest *model, int64_t column, int64_t *set) {
    const int64_t words = forest_set_words(model, column);
    if (!words) return FAIL(STAVE_ERROR_USAGE, "column %lld has no categories", (long long)column);
    TRY(RESERVE(model->sets, model->capacity.sets, model->set_words + words));
    *set = model->set_words;
    memset(model->sets + *set, 0, (size_t)words * sizeof *model->sets);
    model->set_words += words;
    return STAVE_OK;
}

static stave_status copy_arrays(const forest *from, forest *to) {
    TRY(DUPLICATE(to->base_margin, from->base_margin, from->outputs));
    TRY(host_copy_texts(&to->classes, from->classes, from->class_count));
    TRY(host_copy_texts(&to->separate.names, from->separate.names, from->outputs));
    TRY(DUPLICATE(to->separate.quantiles, from->separate.quantiles, from->outputs));
    TRY(host_copy_texts(&to->names, from->names, from->columns));
    TRY(host_copy_texts(&to->variants, from->variants, from->columns));
    TRY(DUPLICATE(to->dropped, from->dropped, from->dropped_count));
    TRY(DUPLICATE(to->tree_start, from->tree_start, to->capacity.trees));
    TRY(DUPLICATE(to->learning_rates, from->learning_rates, to->trees));
    TRY(categories_copy(&to->categories, from->categories, from->columns));
    to->parties = from->parties;
    TRY(DUPLICATE(to->parties.first_column, from->parties.first_column, from->parties.count + 1));
    to->part = from->part;
    to->part.party_columns = NULL;
    TRY(DUPLICATE(to->part.party_columns, from->part.party_columns, from->part.feature_parties));
    TRY(DUPLICATE(to->readings, from->readings, from->columns));
    if (from->codes) TRY(ALLOCATE(to->codes, from->columns));
    for (int64_t c = 0; from->codes && c < from->columns; c++) {
        to->codes[c].count = from->codes[c].count;
        TRY(DUPLICATE(to->codes[c].places, from->codes[c].places, from->codes[c].count));
    }
    TRY(DUPLICATE(to->sets, from->sets, to->set_words));
    return DUPLICATE(to->nodes, from->nodes, to->capacity.nodes);
}

stave_status forest_copy(const forest *model, forest **out) {
    forest *copy;
    *out = NULL;
    TRY(ALLOCATE(copy, 1));
    *copy = (forest){.objective = model->objective,
                     .parameter = model->parameter,
                     .distribution = model->distribution,
                     .rules = model->rules,
                     .trained_with_margins = model->trained_with_margins,
                     .sorts_values = model->sorts_values,
                     .best_rounds = model->best_rounds,
                     .outputs = model->outputs,
                     .class_count = model->class_count,
                     .columns = model->columns,
                     .dropped_count = model->dropped_count,
                     .set_words = model->set_words,
                     .capacity.sets = model->set_words,
                     .trees = model->trees,
                     .capacity.trees = model->trees + 1,
                     .capacity.rates = model->trees,
                     .capacity.nodes = model->tree_start[model->trees]};
    const stave_status status = copy_arrays(model, copy);
    if (status)
        forest_free(copy);
    else
        *out = copy;
    return status;
}

stave_status forest_slice(const forest *model, int64_t first, int64_t count, forest **out) {
    const int64_t rounds = model->trees / model->outputs;
    *out = NULL;
    if (first < 0 || (first && first >= rounds) || count > rounds - first)
        return FAIL(STAVE_ERROR_USAGE, "the model has only %lld rounds, counted from 0",
                    (long long)rounds);
    TRY(forest_copy(model, out));
    forest *part = *out;
    if (first || count >= 0) part->best_rounds = 0; // the caller has chosen the rounds
    if (count >= 0) forest_truncate(part, first + count);
    const int64_t skipped = first * model->outputs, start = model->tree_start[skipped];
    part->trees -= skipped;
    if (part->part.kind) part->part.first_tree += skipped;
    for (int64_t t = 0; t <= part->trees; t++)
        part->tree_start[t] = model->tree_start[skipped + t] - start;
    for (int64_t t = 0; t < part->trees; t++)
        part->learning_rates[t] = model->learning_rates[skipped + t];
    for (int64_t i = 0; i < part->tree_start[part->trees]; i++)
        part->nodes[i] = model->nodes[start + i];
    return STAVE_OK;
}

quotation forest_quote_column(const forest *model, int64_t column) {
    if (model->names) return quote_text(model->names[column]);
    quotation number;
    number_format_whole(column, number.text);
    return number;
}

stave_status forest_check_own(const forest *model, const char *use) {
    if (model->rules == RULES_STAVE) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "%s trained this model, and %s needs one that Stave trained, since the two read "
                "values differently",
                model->rules == RULES_XGBOOST ? "XGBoost" : "LightGBM", use);
}

void forest_truncate(forest *model, int64_t rounds) {
    if (rounds >= divide_up(model->trees, model->outputs)) return;
    model->trees = rounds * model->outputs;
    model->set_words = 0;
    for (int64_t i = 0; i < model->tree_start[model->trees]; i++) {
        const forest_node *node = &model->nodes[i];
        if (forest_splits_by_set(model, node))
            model->set_words =
                max_i64(model->set_words, node->set + forest_set_words(model, node->column));
    }
}
