// Finds the classes among the labels, and turns each row's label into its target.
#include "objective/labels/targets.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/parallel.h"
#include "base/quote.h"
#include "model/exchange.h"
#include "model/schema.h"
#include "objective/labels/class_finder.h"
#include "objective/labels/label_columns.h"
#include "objective/labels/label_precision.h"
#include "objective/objective.h"

// The labels, seen as numbers or as words. They count as words only if a row that has weight has a
// label that is not a number.
typedef struct {
    const labelled_rows *data;
    double *word_numbers; // the number that each word spells, or NaN; NULL without words
    bool words;
} label_view;

static stave_status view_labels(const labelled_rows *data, label_view *view) {
    const table_labels *labels = &data->labels;
    *view = (label_view){.data = data};
    if (!labels->values)
        return FAIL(STAVE_ERROR_USAGE, "%s has no labels: name them with --label or --label-file",
                    data->origin);
    if (labels->several)
        return FAIL(STAVE_ERROR_USAGE, "%s has %lld label columns, but the model takes one",
                    data->origin, (long long)labels->several);
    if (!labels->words) return STAVE_OK;
    TRY(ALLOCATE(view->word_numbers, labels->word_count));
    for (int64_t i = 0; i < labels->word_count; i++)
        view->word_numbers[i] = label_as_number(labels->words[i]);
    for (int64_t row = 0; row < data->rows && !view->words; row++)
        view->words =
            row_weight(data, row) > 0 && isnan(view->word_numbers[(int64_t)labels->values[row]]);
    return STAVE_OK;
}

// A number, or the index of a word.
static double label_of(const label_view *view, int64_t row) {
    const double value = view->data->labels.values[row];
    return view->word_numbers && !view->words ? view->word_numbers[(int64_t)value] : value;
}

static const char *label_text(const label_view *view, double label, char text[NUMBER_BYTES]) {
    if (view->words) return view->data->labels.words[(int64_t)label];
    if (fabs(label) < 1e15 && label == floor(label))
        number_format_whole((int64_t)label, text);
    else
        number_format(label, text);
    return text;
}

static quotation quote_label(const label_view *view, double label) {
    char text[NUMBER_BYTES];
    return quote_text(label_text(view, label, text));
}

// ---- Classes ----

typedef struct {
    double labels[MAX_CLASSES + 1]; // ascending; MAX_CLASSES + 1 of them means too many
    int64_t count;
} label_set;

// The last label of the set that is not above this one, or else the first.
static int64_t label_near(const label_set *set, double label) {
    int64_t at = 0;
    for (int64_t left = set->count; left > 1; left -= left / 2)
        at += set->labels[at + left / 2] <= label ? left / 2 : 0;
    return at;
}

static void add_label(label_set *set, double label) {
    int64_t at = label_near(set, label);
    if ((set->count && set->labels[at] == label) || set->count > MAX_CLASSES) return;
    at += set->count && set->labels[at] < label;
    memmove(set->labels + at + 1, set->labels + at, (set->count++ - at) * sizeof label);
    set->labels[at] = label == 0 ? 0 : label; // -0 is the same class as 0
}

typedef struct {
    const label_view *view;
    label_set *set;
} label_loop;

static void collect_labels(void *context, loop_range range) {
    const label_loop loop = *(label_loop *)context;
    label_set seen;
    seen.count = 0;
    for (int64_t row = range.begin; row < range.end; row++)
        if (row_weight(loop.view->data, row) > 0) add_label(&seen, label_of(loop.view, row));
    parallel_lock();
    for (int64_t i = 0; i < seen.count; i++) add_label(loop.set, seen.labels[i]);
    parallel_unlock();
}

static stave_status find_labels(const label_view *view, label_set *set) {
    const labelled_rows *data = view->data;
    set->count = 0;
    parallel_for(threads_for(data), data->rows, GRAIN_CELLS, collect_labels,
                 &(label_loop){view, set});
    if (set->count <= MAX_CLASSES) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "%s has more than %d different labels, which is too many for classes; for "
                "regression, use --objective reg:squarederror",
                data->origin, MAX_CLASSES);
}

static stave_status find_classes(const label_view *view, objective_kind kind, label_set *set) {
    const char *origin = view->data->origin;
    TRY(find_labels(view, set));
    const double *labels = set->labels;
    if (!set->count) return FAIL(STAVE_ERROR_INPUT, "every weight in %s is zero", origin);
    if (set->count < 2)
        return FAIL(STAVE_ERROR_INPUT, "every label in %s is %s; a classifier needs two classes",
                    origin, quote_label(view, labels[0]).text);
    if (!has_output_per_class(kind) && set->count > 2)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s needs two classes, but %s has %lld (%s, %s, %s%s); for more, "
                    "use --objective multi:softprob, and for probabilities, reg:logistic",
                    objective_name(kind), origin, (long long)set->count,
                    quote_label(view, labels[0]).text, quote_label(view, labels[1]).text,
                    quote_label(view, labels[2]).text, set->count > 3 ? ", ..." : "");
    return STAVE_OK;
}

// `outputs` is for an objective with two classes.
static stave_status create_classifier(const label_view *view, objective_kind kind, int64_t outputs,
                                      int64_t columns, forest **out) {
    label_set set;
    TRY(find_classes(view, kind, &set));
    if (!view->words)
        TRY(warn_of_merged_classes(view->data, view->word_numbers, set.labels, set.count));
    TRY(forest_create(kind, has_output_per_class(kind) ? set.count : outputs, columns, out));
    forest *model = *out;
    TRY(ALLOCATE(model->classes, set.count));
    model->class_count = set.count;
    char text[NUMBER_BYTES];
    for (int64_t k = 0; k < set.count; k++)
        TRY(host_copy_text(&model->classes[k], label_text(view, set.labels[k], text)));
    return STAVE_OK;
}

static stave_status start_classifier(const shard *data, objective_kind kind, forest **model) {
    label_view view;
    stave_status status = view_labels(&data->meta, &view);
    if (!status) status = create_classifier(&view, kind, 1, data->schema.columns, model);
    free(view.word_numbers);
    return status;
}

// Every target needs two classes, and the model takes their names from the first.
static stave_status start_multi_label(const shard *data, objective_kind kind, forest **model) {
    const int64_t targets = data->meta.labels.several;
    stave_status status = STAVE_OK;
    for (int64_t column = 0; !status && column < targets; column++) {
        labelled_rows single;
        const label_view view = {.data = &single};
        label_set set;
        status = label_column_take(&data->meta, column, &single);
        if (!status)
            status = column ? find_classes(&view, kind, &set)
                            : create_classifier(&view, kind, targets, data->schema.columns, model);
        label_column_clear(&single);
    }
    return status;
}

static stave_status start_with_labels(const shard *data, const stave_options *options,
                                      int64_t outputs, forest **model) {
    const objective_kind kind = options->objective;
    const table_labels *labels = &data->meta.labels;
    const int64_t columns = data->schema.columns;
    if (labels->several && !is_survival(kind)) {
        TRY(label_columns_check(&data->meta, options));
        TRY(has_classes(kind) ? start_multi_label(data, kind, model)
                              : forest_create(kind, labels->several, columns, model));
        return forest_set_targets(*model, labels->names);
    }
    if (options->quantiles.count) {
        TRY(forest_create(kind, options->quantiles.count, columns, model));
        return forest_set_quantiles(*model, options->quantiles.items);
    }
    if (has_classes(kind)) return start_classifier(data, kind, model);
    if (!outputs) outputs = data->meta.margins ? data->meta.margin_outputs : 1;
    return forest_create(kind, has_any_outputs(kind) ? outputs : 1, columns, model);
}

stave_status targets_start_model(const shard *data, const stave_options *options, int64_t outputs,
                                 forest **model) {
    TRY(exchange_of(data->ranks)->has_labels(data)
            ? start_with_labels(data, options, outputs, model)
            : forest_create(options->objective, outputs, data->schema.columns, model));
    forest_keep_loss(*model, options);
    return forest_take_schema(*model, &data->schema);
}

// Lists labels that the rows may have, and the class of each, or -1.
static stave_status match_labels(const label_view *view, const forest *model, label_set *set,
                                 float *classes) {
    if (view->words) {
        TRY(find_labels(view, set));
    } else {
        set->count = 0;
        for (int64_t k = 0; k < model->class_count; k++)
            if (!isnan(label_as_number(model->classes[k])))
                add_label(set, label_as_number(model->classes[k]));
    }
    class_finder finder;
    const stave_status status = class_finder_open(&finder, model);
    char number[NUMBER_BYTES];
    for (int64_t i = 0; !status && i < set->count; i++)
        classes[i] = (float)class_finder_find(&finder, label_text(view, set->labels[i], number));
    class_finder_close(&finder);
    return status;
}

typedef struct {
    const label_view *view;
    const label_set *set;
    const float *classes;
    float *targets;
    int64_t *bad;
} class_loop;

static void classify_rows(void *context, loop_range range) {
    const class_loop loop = *(class_loop *)context;
    const label_set *set = loop.set;
    for (int64_t row = range.begin; row < range.end; row++) {
        const double label = label_of(loop.view, row);
        const int64_t at = label_near(set, label);
        const float own = set->count && set->labels[at] == label ? loop.classes[at] : -1;
        loop.targets[row] = row_weight(loop.view->data, row) > 0 ? own : 0;
        if (loop.targets[row] < 0) parallel_min(loop.bad, row);
    }
}

static stave_status fill_classes(const label_view *view, const forest *model, float *targets) {
    const labelled_rows *data = view->data;
    label_set set;
    float classes[MAX_CLASSES + 1];
    TRY(match_labels(view, model, &set, classes));
    int64_t bad = data->rows;
    parallel_for(threads_for(data), data->rows, GRAIN_CELLS, classify_rows,
                 &(class_loop){view, &set, classes, targets, &bad});
    if (bad == data->rows) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "%s, row %lld: the label %s is not one of the model's classes (%s, %s%s)",
                data->origin, row_number(data, bad), quote_label(view, label_of(view, bad)).text,
                quote_text(model->classes[0]).text,
                quote_text(model->classes[model->class_count > 1]).text,
                model->class_count > 2 ? ", ..." : "");
}

// ---- Labels that are numbers ----

static label_range range_of(const forest *model) {
    if (has_classes(model->objective))
        return (label_range){
            0, (double)max_i64(1, model->outputs - 1), true,
            "this model's classes have no names, so a label must be a class's index"};
    const label_range range = objective_of(model->objective)->labels;
    return range.demand ? range : (label_range){-INFINITY, INFINITY, false, ""};
}

typedef struct {
    const label_view *view;
    label_range allowed;
    float *targets;
    int64_t *bad;
} number_loop;

static void copy_numbers(void *context, loop_range range) {
    const number_loop loop = *(number_loop *)context;
    const label_view *view = loop.view;
    const label_range allowed = loop.allowed;
    for (int64_t row = range.begin; row < range.end; row++) {
        const double label =
            row_weight(view->data, row) > 0 ? label_of(view, row) : allowed.least > 0;
        loop.targets[row] = saturate(label);
        if (label < allowed.least || label > allowed.most || fabs(label) > FLT_MAX ||
            (allowed.whole && label != floor(label)))
            parallel_min(loop.bad, row);
    }
}

static stave_status fill_numbers(const label_view *view, const forest *model, float *targets) {
    const labelled_rows *data = view->data;
    if (view->words)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s needs numbers as labels, not %s; for classes, use --objective "
                    "binary:logistic or multi:softprob",
                    is_ranking(model->objective) ? "ranking" : "regression",
                    data->labels.first_word_place);
    const label_range allowed = range_of(model);
    int64_t bad = data->rows;
    parallel_for(threads_for(data), data->rows, GRAIN_CELLS, copy_numbers,
                 &(number_loop){view, allowed, targets, &bad});
    if (bad == data->rows) {
        warn_of_rounded_labels(data, view->word_numbers, model);
        return STAVE_OK;
    }
    const double label = label_of(view, bad);
    if (fabs(label) > FLT_MAX)
        return FAIL(STAVE_ERROR_INPUT, "%s, row %lld: the label is beyond the range of float32",
                    data->origin, row_number(data, bad));
    return FAIL(STAVE_ERROR_INPUT, "%s, row %lld: the label is %s, but %s", data->origin,
                row_number(data, bad), quote_label(view, label).text, allowed.demand);
}

stave_status targets_fill(const labelled_rows *data, const forest *model, float *targets) {
    if (takes_callers_gradients(model->objective) && !data->labels.values) {
        memset(targets, 0, data->rows * sizeof *targets);
        return STAVE_OK;
    }
    label_view view;
    stave_status status = view_labels(data, &view);
    if (!status)
        status = model->class_count ? fill_classes(&view, model, targets)
                                    : fill_numbers(&view, model, targets);
    free(view.word_numbers);
    return status;
}
