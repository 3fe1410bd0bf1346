// Writes a model's summary and feature importances, as text or JSON.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/variant/variant.h"
#include "model/describe/describe.h"
#include "model/part/describe.h"
#include "model/part/part.h"

enum { IMPORTANCES = 3 };
static const char *const importance_names[IMPORTANCES] = {"gain", "splits", "cover"};

typedef struct {
    int64_t column;
    double totals[IMPORTANCES];
} importance;

typedef struct {
    const forest *model;
    int64_t leaves, splits, depth;
    importance *used; // this rank's columns that have a split, by descending gain
    int64_t used_count;
    const summary_section *extra;
} summary;

void forest_importances(const forest *model, stave_importance kind, double *values) {
    memset(values, 0, (size_t)model->columns * sizeof *values);
    for (int64_t i = 0; i < model->tree_start[model->trees]; i++) {
        const forest_node *node = &model->nodes[i];
        const double amounts[IMPORTANCES] = {node->gain, 1, node->cover};
        if (node->column >= 0 && node->column < model->columns)
            values[node->column] += amounts[kind];
    }
}

static int compare_gains(const void *a, const void *b) {
    const importance *x = a, *y = b;
    if (x->totals[0] != y->totals[0]) return x->totals[0] < y->totals[0] ? 1 : -1;
    return x->column < y->column ? -1 : 1;
}

static stave_status rank_columns(summary *about) {
    const forest *model = about->model;
    const column_span own = forest_own_columns(model);
    TRY(ALLOCATE(about->used, min_i64(own.count, about->splits)));
    double *values;
    TRY(ALLOCATE(values, IMPORTANCES * model->columns));
    for (int kind = 0; kind < IMPORTANCES; kind++)
        forest_importances(model, (stave_importance)kind, values + kind * model->columns);
    for (int64_t c = 0; c < model->columns; c++) {
        const double *first = values + c, splits = first[model->columns];
        if (splits > 0 && c >= own.first && c < own.first + own.count)
            about->used[about->used_count++] =
                (importance){c, {*first, splits, first[2 * model->columns]}};
    }
    free(values);
    qsort(about->used, (size_t)about->used_count, sizeof *about->used, compare_gains);
    return STAVE_OK;
}

static stave_status measure(summary *about) {
    const forest *model = about->model;
    int32_t *depths;
    TRY(ALLOCATE(depths, model->tree_start[model->trees]));
    for (int64_t t = 0; t < model->trees; t++)
        for (int64_t i = model->tree_start[t]; i < model->tree_start[t + 1]; i++) {
            const int64_t left = model->tree_start[t] + model->nodes[i].left;
            if (model->part.kind == PART_FEATURE_PARTY)
                depths[i] = part_split_depth(&model->nodes[i]) + 1;
            else if (model->nodes[i].column >= 0)
                depths[left] = depths[left + 1] = depths[i] + 1;
            about->leaves += model->nodes[i].column < 0;
            about->depth = max_i64(about->depth, depths[i]);
        }
    free(depths);
    about->splits = model->tree_start[model->trees] - about->leaves;
    return rank_columns(about);
}

static bool find_variant(const forest *model, int64_t column, variant *out) {
    return model->variants && variant_parse(model->variants[column], out);
}

static quotation quote_part(variant_part part) {
    return quote_span(part.text, part.text + part.length);
}

static void print_importance(FILE *out, const forest *model, const importance *of) {
    (void)fprintf(out, "%12s %9lld %12s  %s", short_number(of->totals[0]).text,
                  (long long)of->totals[1], short_number(of->totals[2]).text,
                  describe_column(model, of->column).text);
    variant is;
    if (find_variant(model, of->column, &is))
        (void)fprintf(out, "  chromosome %s, position %lld, A1 %s, A2 %s",
                      quote_part(is.chromosome).text, (long long)is.position,
                      quote_part(is.a1).text, quote_part(is.a2).text);
    (void)fputc('\n', out);
}

// Returns NULL if memory runs out.
static json_t *importance_to_json(const forest *model, const importance *of) {
    variant is;
    json_t *about = NULL;
    if (find_variant(model, of->column, &is))
        about = json_pack("{ss# sI ss# ss#}", "chromosome", is.chromosome.text,
                          is.chromosome.length, "position", (json_int_t)is.position, "a1",
                          is.a1.text, is.a1.length, "a2", is.a2.text, is.a2.length);
    return json_pack("{sI so? so* sf sI sf}", "column", (json_int_t)of->column, "name",
                     model->names ? json_string(model->names[of->column]) : NULL, "variant", about,
                     importance_names[0], of->totals[0], importance_names[1],
                     (json_int_t)of->totals[1], importance_names[2], of->totals[2]);
}

// Prints one line, or nothing if there are no texts.
static void print_texts(FILE *out, const char *heading, char *const *texts, int64_t count) {
    for (int64_t k = 0; k < count; k++)
        (void)fprintf(out, "%s%s%s", k ? " " : heading, quote_text(texts[k]).text,
                      k + 1 < count ? "" : "\n");
}

static stave_status print_text(FILE *out, const summary *about) {
    const forest *model = about->model;
    (void)fprintf(out,
                  "objective  %s\ntrained by %s\ncolumns    %lld\nrounds     %lld\n"
                  "trees      %lld\nleaves     %lld\ndepth      %lld\n",
                  objective_name(model->objective), rules_names[model->rules],
                  (long long)model->columns, (long long)(model->trees / model->outputs),
                  (long long)model->trees, (long long)about->leaves, (long long)about->depth);
    print_texts(out, "classes    ", model->classes, model->class_count);
    if (model->separate.names)
        print_texts(out, "outputs    ", model->separate.names, model->outputs);
    TRY(about->extra->print(out, model));
    if (model->part.kind) part_print(out, model);
    (void)fprintf(out, "\n%12s %9s %12s  column\n", "gain", "splits", "cover");
    for (const importance *next = about->used; next < about->used + about->used_count; next++)
        print_importance(out, model, next);
    return STAVE_OK;
}

// Text that is not UTF-8 becomes null.
static int append_texts(json_t *array, char *const *texts, int64_t count) {
    int failed = 0;
    for (int64_t k = 0; k < count; k++) {
        json_t *name = json_string(texts[k]);
        failed |= json_array_append_new(array, name ? name : json_null());
    }
    return failed;
}

static int add_targets_or_quantiles(json_t *all, const forest *model) {
    json_t *list = json_array();
    const bool named = forest_has_targets(model);
    int failed = named ? append_texts(list, model->separate.names, model->outputs) : 0;
    for (int64_t k = 0; !named && k < model->outputs; k++)
        failed |= json_array_append_new(list, json_real(model->separate.quantiles[k]));
    return failed | json_object_set_new(all, named ? "targets" : "quantiles", list);
}

// Jansson's builders accept NULL and pass the failure on.
static stave_status print_json(FILE *out, const summary *about) {
    const forest *model = about->model;
    json_t *classes = json_array(), *columns = json_array();
    int failed = append_texts(classes, model->classes, model->class_count);
    for (const importance *next = about->used; next < about->used + about->used_count; next++)
        failed |= json_array_append_new(columns, importance_to_json(model, next));
    // clang-format off
    json_t *all = json_pack("{ss ss sI sI sI sI sI so so so}",
        "objective", objective_name(model->objective),
        "trained_by", rules_names[model->rules],
        "columns", (json_int_t)model->columns,
        "rounds", (json_int_t)(model->trees / model->outputs),
        "trees", (json_int_t)model->trees,
        "leaves", (json_int_t)about->leaves,
        "depth", (json_int_t)about->depth,
        "classes", classes,
        about->extra->key, about->extra->to_json(model),
        "importances", columns);
    // clang-format on
    if (model->separate.names) failed |= add_targets_or_quantiles(all, model);
    if (model->part.kind) failed |= json_object_set_new(all, "part", part_to_json(model));
    failed |= json_dumpf(all, out, JSON_INDENT(2)) || fputc('\n', out) == EOF;
    json_decref(all);
    return failed ? FAIL(STAVE_ERROR_MEMORY, "out of host memory for the description") : STAVE_OK;
}

stave_status describe_summary(FILE *out, const forest *model, const summary_section *extra,
                              bool as_json) {
    summary about = {.model = model, .extra = extra};
    stave_status status = measure(&about);
    if (!status && as_json) status = print_json(out, &about);
    if (!status && !as_json) status = print_text(out, &about);
    free(about.used);
    return status;
}
