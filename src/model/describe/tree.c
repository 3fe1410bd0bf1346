// Writes one tree as indented text, or as a graph for Graphviz.
#include <stdlib.h>

#include "base/memory.h"
#include "model/describe/describe.h"
#include "model/part/part.h"

enum { SHOWN_CATEGORIES = 12, MOST_INDENT = 64 };

typedef struct {
    FILE *out;
    const forest *model;
    bool as_graph;
} printer;

// In a graph, the text is inside a quoted label, so quotes and HTML entities must be escaped.
static void print_text(const printer *to, const char *text) {
    for (; *text; text++) {
        if (to->as_graph && (*text == '"' || *text == '\\')) (void)fputc('\\', to->out);
        (void)fputc(*text, to->out);
        if (to->as_graph && *text == '&') (void)fputs("amp;", to->out);
    }
}

static void print_number(const printer *to, double value, number_kind kind) {
    char text[NUMBER_BYTES];
    format_number(value, kind, text);
    print_text(to, text);
}

static void print_set(const printer *to, const forest_node *node) {
    const categories *list = &to->model->categories[node->column];
    const uint32_t *set = to->model->sets + node->set;
    int64_t on_left = 0, shown = 0;
    for (int64_t code = 0; code < list->count; code++) on_left += set_has(set, code);
    const bool coded = to->model->readings && to->model->readings[node->column] == READ_TRUNCATED;
    const bool left = coded ? !set_has(set, 0) : 2 * on_left <= list->count;
    print_text(to, left ? " in {" : " not in {");
    for (int64_t code = 0; code < list->count && shown <= SHOWN_CATEGORIES; code++) {
        if (set_has(set, code) != left) continue;
        if (shown) print_text(to, ", ");
        if (shown++ == SHOWN_CATEGORIES)
            print_text(to, "...");
        else if (list->words)
            print_text(to, quote_text(list->words[code]).text);
        else
            print_number(to, list->values[code], NUMBER_FLOAT);
    }
    print_text(to, "}");
}

static void print_node(const printer *to, const forest_node *node) {
    const forest *model = to->model;
    const column_span own = forest_own_columns(model);
    if (node->column < 0) {
        print_text(to, forest_has_leaf_values(model) ? "leaf " : "leaf");
        if (forest_has_leaf_values(model)) print_text(to, short_number(node->value).text);
        return;
    }
    print_text(to, describe_column(model, node->column).text);
    if (node->column < own.first || node->column >= own.first + own.count) return;
    if (forest_splits_by_set(model, node)) {
        print_set(to, node);
        return;
    }
    const bool below = model->rules == RULES_XGBOOST;
    print_text(to, below ? " < " : " <= ");
    print_number(to, below ? saturate(node->threshold) : node->threshold,
                 model->rules == RULES_LIGHTGBM ? NUMBER_DOUBLE : NUMBER_FLOAT);
}

static void print_graph(const printer *to, const forest_node *nodes, int64_t count) {
    (void)fputs("digraph tree {\n  node [shape=box];\n", to->out);
    for (int32_t i = 0; i < count; i++) {
        (void)fprintf(to->out, "  %d [label=\"", i);
        print_node(to, &nodes[i]);
        (void)fprintf(to->out, "\\ncover %s\"];\n", short_number(nodes[i].cover).text);
        const bool own = nodes[i].column < to->model->columns;
        for (int side = 0; nodes[i].column >= 0 && side < 2; side++)
            (void)fprintf(to->out, "  %d -> %d [label=\"%s%s\"];\n", i, nodes[i].left + side,
                          side ? "no" : "yes",
                          own && side != nodes[i].missing_left ? ", missing" : "");
    }
    (void)fputs("}\n", to->out);
}

static stave_status print_indented(const printer *to, const forest_node *nodes, int64_t count) {
    struct waiting {
        int32_t node, depth;
    } * stack;
    TRY(ALLOCATE(stack, count));
    for (int64_t held = 1; held;) {
        const struct waiting next = stack[--held];
        const forest_node *node = &nodes[next.node];
        const bool numbered = node->column < 0 && to->model->rules != RULES_STAVE;
        (void)fprintf(to->out, "%*s%d: ", 2 * (int)min_i64(next.depth, MOST_INDENT), "", next.node);
        print_node(to, node);
        if (numbered) (void)fprintf(to->out, ", number %d", node->number);
        if (node->column >= to->model->columns)
            (void)fprintf(to->out, ", its split %d, yes %d, no %d, gain %s", node->number,
                          node->left, node->left + 1, short_number(node->gain).text);
        else if (node->column >= 0)
            (void)fprintf(to->out, ", yes %d, no %d, missing %d, gain %s", node->left,
                          node->left + 1, node->left + !node->missing_left,
                          short_number(node->gain).text);
        (void)fprintf(to->out, ", cover %s\n", short_number(node->cover).text);
        for (int side = 1; node->column >= 0 && side >= 0; side--)
            stack[held++] = (struct waiting){node->left + side, next.depth + 1};
    }
    free(stack);
    return STAVE_OK;
}

// A feature party's part has only a list of its own splits in each tree.
static stave_status print_splits(const printer *to, const forest_node *splits, int64_t count) {
    if (to->as_graph)
        return FAIL(STAVE_ERROR_USAGE, "a feature party's part does not have the trees' shapes, so "
                                       "they cannot be drawn; use --format text");
    for (int32_t i = 0; i < count; i++) {
        (void)fprintf(to->out, "split %d: ", i);
        print_node(to, &splits[i]);
        (void)fprintf(to->out, ", missing %s, depth %d\n", splits[i].missing_left ? "yes" : "no",
                      part_split_depth(&splits[i]));
    }
    return STAVE_OK;
}

stave_status describe_tree(FILE *out, const forest *model, int64_t tree, bool as_graph) {
    if (tree >= model->trees)
        return FAIL(STAVE_ERROR_USAGE,
                    "--tree is %lld, but the model has %lld trees, counted from 0", (long long)tree,
                    (long long)model->trees);
    const printer to = {out, model, as_graph};
    const forest_node *nodes = model->nodes + model->tree_start[tree];
    const int64_t count = model->tree_start[tree + 1] - model->tree_start[tree];
    if (model->part.kind == PART_FEATURE_PARTY) return print_splits(&to, nodes, count);
    if (!as_graph) return print_indented(&to, nodes, count);
    print_graph(&to, nodes, count);
    return STAVE_OK;
}
