// From labels and weights to targets, classes and starting margins. Rows of weight zero play no
// part.
#include "boost/targets.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "tree/quantize.h"

// Rows are summed in this many parts whatever the threads, so that the sums do not depend on them.
enum { PARTS = 64 };

typedef struct {
    double labels[MAX_CLASSES + 1]; // ascending; one too many means that there may be more
    int64_t count;
} class_set;

static int threads_of(const shard *data) {
    return comm_device(data->ranks)->threads;
}

static int64_t part_start(const shard *data, int64_t part) {
    return data->rows * part / PARTS;
}

static double weight_of(const shard *data, int64_t row) {
    return data->weights ? data->weights[row] : 1;
}

// The last class that is not above the label, or else the first.
static int64_t class_near(const class_set *classes, double label) {
    int64_t at = 0;
    for (int64_t left = classes->count; left > 1; left -= left / 2)
        at += classes->labels[at + left / 2] <= label ? left / 2 : 0;
    return at;
}

static void add_class(class_set *classes, double label) {
    int64_t at = class_near(classes, label);
    if ((classes->count && classes->labels[at] == label) || classes->count > MAX_CLASSES) return;
    at += classes->count && classes->labels[at] < label;
    memmove(classes->labels + at + 1, classes->labels + at, (classes->count++ - at) * sizeof label);
    classes->labels[at] = label == 0 ? 0 : label; // one zero
}

static void find_classes(const shard *data, class_set *classes) {
#pragma omp parallel num_threads(threads_of(data))
    {
        class_set seen;
        seen.count = 0;
#pragma omp for nowait
        for (int64_t row = 0; row < data->rows; row++)
            if (weight_of(data, row) > 0) add_class(&seen, data->labels.values[row]);
#pragma omp critical(classes)
        for (int64_t i = 0; i < seen.count; i++) add_class(classes, seen.labels[i]);
    }
}

static const char *class_name(const shard *data, double label, char text[NUMBER_BYTES]) {
    if (data->labels.words) return data->labels.words[(int64_t)label];
    if (fabs(label) < 1e15 && label == floor(label))
        (void)snprintf(text, NUMBER_BYTES, "%lld", (long long)label);
    else
        number_format(label, text);
    return text;
}

static stave_status check_classes(const shard *data, objective_kind kind,
                                  const class_set *classes) {
    char text[3][NUMBER_BYTES];
    const double *labels = classes->labels;
    if (classes->count > MAX_CLASSES)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s has more than %d different labels, which is too many for classes; for "
                    "amounts, use --objective reg:squarederror",
                    data->origin, MAX_CLASSES);
    if (classes->count < 2)
        return FAIL(STAVE_ERROR_INPUT,
                    "every label in %s is \"%s\"; a classifier needs two classes", data->origin,
                    class_name(data, labels[0], text[0]));
    if (kind == OBJECTIVE_LOGISTIC && classes->count > 2)
        return FAIL(
            STAVE_ERROR_INPUT,
            "binary:logistic needs two classes, but %s has %lld (\"%s\", \"%s\", \"%s\"%s); "
            "for more, use --objective multi:softprob",
            data->origin, (long long)classes->count, class_name(data, labels[0], text[0]),
            class_name(data, labels[1], text[1]), class_name(data, labels[2], text[2]),
            classes->count > 3 ? ", ..." : "");
    return STAVE_OK;
}

// Numbers each row's class, and leaves each class's weight at the start of `weights` ([PARTS][K]).
static void weigh_classes(const shard *data, const class_set *classes, targets *goal,
                          double *weights) {
    const int64_t count = classes->count;
#pragma omp parallel for num_threads(threads_of(data))
    for (int64_t part = 0; part < PARTS; part++) {
        double own[MAX_CLASSES]; // neighbouring parts would share cache lines
        memset(own, 0, count * sizeof *own);
        for (int64_t row = part_start(data, part); row < part_start(data, part + 1); row++) {
            const int64_t k = class_near(classes, data->labels.values[row]);
            goal->values[row] = (float)k;
            own[k] += weight_of(data, row);
        }
        memcpy(weights + part * count, own, count * sizeof *own);
    }
    for (int64_t i = count; i < PARTS * count; i++) weights[i % count] += weights[i];
    for (int64_t k = 0; k < count; k++) goal->total_weight += weights[k];
}

static stave_status prepare_classes(const shard *data, objective_kind kind, targets *goal,
                                    forest **out) {
    class_set classes = {.count = 0};
    find_classes(data, &classes);
    TRY(check_classes(data, kind, &classes));
    const int64_t outputs = kind == OBJECTIVE_LOGISTIC ? 1 : classes.count;
    TRY(forest_create(kind, outputs, data->table_columns, out));
    forest *model = *out;
    TRY(ALLOCATE(model->classes, classes.count));
    model->class_count = classes.count;
    char text[NUMBER_BYTES];
    for (int64_t k = 0; k < classes.count; k++)
        TRY(host_copy_text(&model->classes[k], class_name(data, classes.labels[k], text)));
    double *weights;
    TRY(ALLOCATE(weights, PARTS * classes.count));
    weigh_classes(data, &classes, goal, weights);
    for (int64_t k = 0; k < outputs; k++)
        model->base_margin[k] = exact_log(
            kind == OBJECTIVE_LOGISTIC ? weights[1] / weights[0] : weights[k] / goal->total_weight);
    free(weights);
    return STAVE_OK;
}

static stave_status prepare_amounts(const shard *data, objective_kind kind, targets *goal,
                                    forest **model) {
    if (data->labels.words)
        return FAIL(STAVE_ERROR_INPUT,
                    "regression needs numbers as labels, not %s; for classes, use --objective "
                    "binary:logistic or multi:softprob",
                    data->labels.first_word_place);
    double total = 0;
    for (int64_t row = 0; row < data->rows; row++) {
        const double label = data->labels.values[row], weight = weight_of(data, row);
        if (weight > 0 && fabs(label) > FLT_MAX)
            return FAIL(STAVE_ERROR_INPUT, "%s, row %lld: the label is beyond the range of float32",
                        data->origin, (long long)row + 1);
        goal->values[row] = saturate(label);
        goal->total_weight += weight;
        total += weight * goal->values[row];
    }
    TRY(forest_create(kind, 1, data->table_columns, model));
    (*model)->base_margin[0] = total / goal->total_weight;
    return STAVE_OK;
}

stave_status targets_prepare(const shard *data, objective_kind kind, targets *goal,
                             forest **model) {
    *goal = (targets){0};
    TRY(ALLOCATE(goal->values, data->rows));
    gradient_range range = {0};
    for (int64_t row = 0; data->weights && row < data->rows; row++)
        range_note(&range, (gradient){data->weights[row], 0});
    goal->weight_spread = range_spread(range);
    TRY(kind == OBJECTIVE_SQUARED_ERROR ? prepare_amounts(data, kind, goal, model)
                                        : prepare_classes(data, kind, goal, model));
    TRY(host_copy_texts(&(*model)->names, data->names, data->table_columns));
    (*model)->dropped_count = data->dropped_count;
    return DUPLICATE((*model)->dropped, data->dropped, data->dropped_count);
}
