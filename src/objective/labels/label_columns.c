// Takes one target's labels out of several label columns.
#include "objective/labels/label_columns.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "objective/objective.h"

stave_status label_columns_check(const labelled_rows *data, const stave_options *options) {
    const objective_kind kind = options->objective;
    const long long columns = data->labels.several;
    if (options->quantiles.count)
        return FAIL(STAVE_ERROR_USAGE,
                    "%s has %lld label columns, and --quantile lists several quantiles; a model "
                    "may have several targets or several quantiles, but not both",
                    data->origin, columns);
    if (!has_output_per_class(kind) && !is_ranking(kind)) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "%s has %lld label columns, but %s takes one; several targets need a regression "
                "objective, or binary:logistic for multi-label classes",
                data->origin, columns, objective_name(kind));
}

// Returns -1 if no name is equal. Repeated names keep their places.
static int64_t find_name(char *const *names, int64_t count, const char *name, int64_t expected) {
    if (!strcmp(names[expected], name)) return expected;
    for (int64_t k = 0; k < count; k++)
        if (!strcmp(names[k], name)) return k;
    return -1;
}

stave_status label_column_find(const labelled_rows *data, const forest *model, int64_t target,
                               int64_t *column) {
    char *const *names = data->labels.names, *const *targets = model->separate.names;
    *column = target;
    if (!names || !targets) return STAVE_OK;
    const int64_t found = find_name(names, model->outputs, targets[target], target);
    if (found >= 0) *column = found;
    if (found >= 0 || find_name(targets, model->outputs, names[target], target) < 0)
        return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT, "the model has the target %s, which is not a label column of %s",
                quote_text(targets[target]).text, data->origin);
}

static stave_status describe_column(const labelled_rows *data, int64_t column, char **origin) {
    char text[MESSAGE_BYTES];
    if (data->labels.names)
        (void)snprintf(text, sizeof text, "target %s of %s",
                       quote_text(data->labels.names[column]).text, data->origin);
    else
        (void)snprintf(text, sizeof text, "target %lld of %s", (long long)column, data->origin);
    return host_copy_text(origin, text);
}

stave_status label_column_take(const labelled_rows *data, int64_t column, labelled_rows *single) {
    *single = *data;
    single->origin = NULL;
    single->labels = (table_labels){0};
    single->weights = NULL;
    TRY(describe_column(data, column, &single->origin));
    TRY(ALLOCATE(single->labels.values, data->rows));
    TRY(ALLOCATE(single->weights, data->rows));
    bool any_label = false, any_missing = false;
    for (int64_t row = 0; row < data->rows; row++) {
        const double label = data->labels.values[row * data->labels.several + column];
        if (isinf(label))
            return FAIL(STAVE_ERROR_INPUT, "%s, row %lld: the label is infinite", single->origin,
                        row_number(data, row));
        single->labels.values[row] = isnan(label) ? 0 : label;
        single->weights[row] = isnan(label) ? 0 : (float)row_weight(data, row);
        any_label |= single->weights[row] > 0;
        any_missing |= isnan(label) != 0;
    }
    if (!any_label)
        return FAIL(STAVE_ERROR_INPUT, "%s has no labels: every one is missing%s", single->origin,
                    data->weights ? ", or in a row of weight zero" : "");
    if (any_missing || data->weights) return STAVE_OK;
    free(single->weights);
    single->weights = NULL;
    return STAVE_OK;
}

void label_column_clear(labelled_rows *single) {
    free(single->origin);
    free(single->labels.values);
    free(single->weights);
    *single = (labelled_rows){0};
}
