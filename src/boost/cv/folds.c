// Takes the folds from a column, or deals the rows or queries out to them like cards.
#include "boost/cv/folds.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "objective/labels/targets.h"
#include "tree/allowed/allowed.h"

// The rows or the queries: the things that stay whole.
typedef struct {
    const labelled_rows *data;
    int64_t count;
    forest *model;  // has the classes, if the objective does
    float *classes; // each row's; NULL without classes
} fold_units;

static int64_t unit_start(const fold_units *units, int64_t unit) {
    return units->data->group_start ? units->data->group_start[unit] : unit;
}

static bool has_weight(const fold_units *units, int64_t unit) {
    for (int64_t row = unit_start(units, unit); row < unit_start(units, unit + 1); row++)
        if (row_weight(units->data, row) > 0) return true;
    return false;
}

static stave_status find_classes(const shard *data, const stave_options *options,
                                 fold_units *units) {
    if (!has_classes(options->objective) || data->meta.labels.several) return STAVE_OK;
    TRY(targets_start_model(data, options, 0, &units->model));
    TRY(ALLOCATE(units->classes, data->rows));
    return targets_fill(&data->meta, units->model, units->classes);
}

static stave_status name_fold(fold_list *folds, int64_t fold, double number, char *const *words) {
    char text[NUMBER_BYTES];
    if (fabs(number) < 1e15 && number == floor(number))
        number_format_whole((int64_t)number, text);
    else
        number_format(number, text);
    return host_copy_text(&folds->names[fold],
                          words ? quote_text(words[(int64_t)number]).text : text);
}

// ---- Drawing ----

// Every fold gets an equal share of each stratum, which is a class or else all the units.
typedef struct {
    int64_t first, end;  // its turns in a deal of all the strata, one after another
    int64_t dealt;       // with shuffling
    int64_t begun, left; // without: how many folds are begun, and how many more the last takes
} stratum;

typedef struct {
    const fold_units *units;
    const stave_options *options;
    int64_t *weighted, weighted_count; // the units that have weight, ascending
    stratum *strata;
    int64_t stratum_count;
} dealer;

static stratum *stratum_of(const dealer *deal, int64_t unit) {
    return &deal->strata[deal->stratum_count > 1 ? (int64_t)deal->units->classes[unit] : 0];
}

// How many of the turns before `end` go to a fold.
static int64_t turns_before(int64_t end, int64_t fold, int64_t folds) {
    return (end + folds - 1 - fold) / folds;
}

// Each stratum's deal starts at the fold where the one before it ends, so that the folds' sizes
// differ by at most one. Without shuffling, a fold takes its whole share at once.
static int64_t next_fold(stratum *own, int64_t folds, bool shuffles) {
    if (shuffles) return (own->first + own->dealt++) % folds;
    while (!own->left) {
        const int64_t fold = own->begun++;
        own->left = turns_before(own->end, fold, folds) - turns_before(own->first, fold, folds);
    }
    own->left--;
    return own->begun - 1;
}

static void put_in_fold(const fold_units *units, int64_t unit, int64_t fold, fold_list *folds) {
    for (int64_t row = unit_start(units, unit); row < unit_start(units, unit + 1); row++)
        folds->of_row[row] = (int32_t)fold;
}

// Units without weight stay in the first fold, and do not affect where the others go.
static stave_status deal_units(dealer *deal, fold_list *folds) {
    const fold_units *units = deal->units;
    TRY(ALLOCATE(deal->weighted, units->count));
    TRY(ALLOCATE(deal->strata, deal->stratum_count));
    for (int64_t unit = 0; unit < units->count; unit++) {
        if (!has_weight(units, unit)) continue;
        deal->weighted[deal->weighted_count++] = unit;
        stratum_of(deal, unit)->end++;
    }
    const int64_t count = deal->weighted_count;
    if (count < folds->count)
        return FAIL(STAVE_ERROR_INPUT,
                    "a fold would be empty: --folds is %lld, but %s has only %lld %s%s",
                    (long long)folds->count, units->data->origin, (long long)count,
                    units->data->group_start ? "queries" : "rows",
                    units->data->weights ? " with a weight above zero" : "");
    for (stratum *own = deal->strata + 1; own < deal->strata + deal->stratum_count; own++) {
        own->first = own[-1].end;
        own->end += own->first;
    }
    const bool shuffles = deal->options->shuffle;
    const uint64_t key = random_key(fold_seed_of(deal->options), RANDOM_FOLDS, 0);
    for (int64_t turn = 0; turn < count; turn++) {
        const int64_t unit = deal->weighted[shuffles ? shuffled(key, count, turn, false) : turn];
        put_in_fold(units, unit, next_fold(stratum_of(deal, unit), folds->count, shuffles), folds);
    }
    return STAVE_OK;
}

static stave_status draw(const fold_units *units, const stave_options *options, fold_list *folds) {
    const bool can_stratify = units->classes && !units->data->group_start;
    if (options->stratified == TOGGLE_YES && !can_stratify)
        return FAIL(STAVE_ERROR_USAGE, "--stratified yes needs an objective that has classes, one "
                                       "label column, and rows that are not grouped into queries");
    folds->count = options->folds;
    for (int64_t fold = 0; fold < folds->count; fold++)
        TRY(name_fold(folds, fold, (double)fold, NULL));
    const bool stratifies = can_stratify && options->stratified != TOGGLE_NO;
    dealer deal = {units, options, .stratum_count = stratifies ? units->model->class_count : 1};
    const stave_status status = deal_units(&deal, folds);
    free(deal.weighted);
    free(deal.strata);
    return status;
}

// ---- From a column ----

// Where `value` is among `count` ascending values, or where it would be inserted.
static int64_t place_among(const double *values, int64_t count, double value) {
    int64_t low = 0;
    while (low < count) {
        const int64_t middle = (low + count) / 2;
        if (values[middle] < value)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

// The folds are the values of the rows that have weight, in ascending order. A row without weight
// whose value is not among them joins the first.
static stave_status read_column(const labelled_rows *data, const table_labels *given,
                                fold_list *folds) {
    const double *column = given->values;
    double values[MAX_FOLDS] = {0};
    for (int64_t row = 0; row < data->rows; row++) {
        const int64_t at = place_among(values, folds->count, column[row]);
        if (row_weight(data, row) == 0 || (at < folds->count && values[at] == column[row]))
            continue;
        if (folds->count == MAX_FOLDS)
            return FAIL(STAVE_ERROR_INPUT,
                        "the column of folds in %s has more than %d different values, which is "
                        "the limit; each value is one fold",
                        data->origin, MAX_FOLDS);
        memmove(values + at + 1, values + at, (size_t)(folds->count++ - at) * sizeof *values);
        values[at] = column[row];
    }
    for (int64_t fold = 0; fold < folds->count; fold++)
        TRY(name_fold(folds, fold, values[fold], given->words));
    if (!folds->count)
        return FAIL(STAVE_ERROR_INPUT, "%s has no row with a weight above zero", data->origin);
    if (folds->count == 1)
        return FAIL(STAVE_ERROR_INPUT,
                    "every row of %s%s is in fold %s, which leaves none to train on", data->origin,
                    data->weights ? " with a weight above zero" : "", folds->names[0]);
    for (int64_t row = 0; row < data->rows; row++) {
        const int64_t at = place_among(values, folds->count, column[row]);
        folds->of_row[row] = at < folds->count && values[at] == column[row] ? (int32_t)at : 0;
    }
    return STAVE_OK;
}

static stave_status check_queries(const labelled_rows *data, const fold_list *folds) {
    for (int64_t query = 0; data->group_start && query < data->groups; query++) {
        int32_t first = -1;
        for (int64_t row = data->group_start[query]; row < data->group_start[query + 1]; row++) {
            if (row_weight(data, row) == 0) continue;
            if (first < 0) first = folds->of_row[row];
            if (folds->of_row[row] != first)
                return FAIL(STAVE_ERROR_INPUT,
                            "%s, row %lld: its query has rows in the folds %s and %s; put each "
                            "query in one fold",
                            data->origin, row_number(data, row), folds->names[first],
                            folds->names[folds->of_row[row]]);
        }
    }
    return STAVE_OK;
}

// ---- Checking the classes ----

static stave_status check_classes(const fold_units *units, const fold_list *folds) {
    enum { UNSEEN, SEVERAL = -1 }; // otherwise, 1 more than the one fold that has the class
    int32_t found[MAX_CLASSES] = {UNSEEN};
    for (int64_t row = 0; row < units->data->rows; row++) {
        if (row_weight(units->data, row) == 0) continue;
        int32_t *where = &found[(int64_t)units->classes[row]];
        const int32_t own = folds->of_row[row] + 1;
        *where = *where == UNSEEN || *where == own ? own : SEVERAL;
    }
    for (int64_t k = 0; k < units->model->class_count; k++)
        if (found[k] > 0)
            return FAIL(STAVE_ERROR_INPUT,
                        "%s: every row of the class %s is in fold %s, so that fold's model could "
                        "not learn it; a class needs rows in at least two folds",
                        units->data->origin, quote_text(units->model->classes[k]).text,
                        folds->names[found[k] - 1]);
    return STAVE_OK;
}

static stave_status choose(const shard *data, const table_labels *column,
                           const stave_options *options, fold_units *units, fold_list *folds) {
    const labelled_rows *rows = &data->meta;
    TRY(find_classes(data, options, units));
    TRY(ALLOCATE(folds->of_row, rows->rows));
    TRY(ALLOCATE(folds->names, MAX_FOLDS));
    TRY(column ? read_column(rows, column, folds) : draw(units, options, folds));
    TRY(check_queries(rows, folds));
    return units->classes ? check_classes(units, folds) : STAVE_OK;
}

stave_status folds_choose(const shard *data, const table_labels *column,
                          const stave_options *options, fold_list *folds) {
    *folds = (fold_list){0};
    fold_units units = {&data->meta,
                        .count = data->meta.group_start ? data->meta.groups : data->rows};
    const stave_status status = choose(data, column, options, &units, folds);
    forest_free(units.model);
    free(units.classes);
    return status;
}

void folds_clear(fold_list *folds) {
    free(folds->of_row);
    host_free_texts(folds->names, folds->count);
    *folds = (fold_list){0};
}
