// Turns the labels of a survival table into a lower and an upper bound on each row's time.
#include "objective/labels/survival_times.h"

#include "base/memory.h"
#include "data/table/survival_names.h"
#include "model/exchange.h"
#include "objective/labels/targets.h"

typedef struct {
    double lower, upper;
} time_bounds;

static bool has_name(const table_labels *labels, int column, const char *name) {
    return labels->several == 2 && labels->names && !strcmp(labels->names[column], name);
}

// Each of these returns why a row cannot be used, or NULL if it can.

static const char *read_event(double time, double event, time_bounds *bounds) {
    if (isnan(time)) return "the time is missing";
    if (time < 0)
        return "the time is negative; with an event column, give every time without a sign";
    if (isnan(event)) return "the event is missing";
    if (event == 2)
        return "the event is 2, but must be 1 for an event or 0 for a censored row; if the column "
               "has R's codes, 1 for censored and 2 for an event, subtract 1 from it";
    if (event != 0 && event != 1)
        return "the event must be 1 for an event or 0 for a censored row; for bounds on the time, "
               "use --label-lower-bound and --label-upper-bound";
    *bounds = (time_bounds){time, event == 1 ? time : INFINITY};
    return NULL;
}

static const char *read_bounds(double lower, double upper, time_bounds *bounds) {
    if (isnan(lower) && isnan(upper)) return "both bounds are missing";
    *bounds = (time_bounds){isnan(lower) || lower == -INFINITY ? 0 : lower,
                            isnan(upper) ? INFINITY : upper};
    if (bounds->lower < 0 || bounds->upper < 0)
        return "a bound is negative; for an open bound, give 0 as the lower or inf as the upper";
    return bounds->lower > bounds->upper ? "the lower bound is above the upper bound" : NULL;
}

static const char *check_range(time_bounds bounds, objective_kind objective) {
    if (bounds.lower > FLT_MAX || (bounds.upper > FLT_MAX && isfinite(bounds.upper)))
        return "the time is infinite, or beyond the range of float32";
    if (is_aft(objective) && (float)bounds.upper == 0)
        return "an event has the time 0, but survival:aft takes the logarithm of the time; give "
               "such rows a small time above 0, or use survival:cox";
    return NULL;
}

static stave_status fill_from_columns(scored_rows *rows, const labelled_rows *data,
                                      objective_kind objective) {
    const table_labels *labels = &data->labels;
    if (labels->several != 2)
        return FAIL(STAVE_ERROR_USAGE,
                    "%s has %lld label columns, but %s takes a time and an event, or two bounds",
                    data->origin, (long long)labels->several, objective_name(objective));
    const bool bounded = has_name(labels, 1, UPPER_BOUND_NAME);
    for (int64_t row = 0; row < data->rows; row++) {
        const double *pair = labels->values + 2 * row;
        time_bounds bounds = {0, INFINITY};
        const char *fault = row_weight(data, row) == 0 ? NULL
                            : bounded                  ? read_bounds(pair[0], pair[1], &bounds)
                                                       : read_event(pair[0], pair[1], &bounds);
        if (!fault) fault = check_range(bounds, objective);
        if (fault)
            return FAIL(STAVE_ERROR_INPUT, "%s, row %lld, with the %s %.9g and %s%.9g: %s",
                        data->origin, row_number(data, row), bounded ? "bounds" : "time", pair[0],
                        bounded ? "" : "the event ", pair[1], fault);
        rows->host_targets[row] = fabsf((float)bounds.lower); // not -0
        rows->host_upper_bounds[row] = (float)bounds.upper;
    }
    return STAVE_OK;
}

static stave_status fill_from_signs(scored_rows *rows, const labelled_rows *data,
                                    const forest *model) {
    TRY(targets_fill(data, model, rows->host_targets));
    bool any_negative = false;
    for (int64_t row = 0; row < data->rows; row++) {
        const float label = rows->host_targets[row];
        any_negative |= label < 0;
        rows->host_targets[row] = fabsf(label);
        rows->host_upper_bounds[row] = label > 0 ? label : INFINITY;
    }
    if (!any_negative && comm_rank(exchange_of(data->ranks)->ranks_with_labels(data->ranks)) == 0)
        comm_warn(data->ranks,
                  "%s has no event column and no negative label, so every time above 0 is taken as "
                  "an event; to mark censored rows, give --event, or Dataset(event=...) in Python",
                  data->origin);
    return STAVE_OK;
}

stave_status survival_times_open(scored_rows *rows, const labelled_rows *data,
                                 const forest *model) {
    TRY(ALLOCATE(rows->host_upper_bounds, data->rows));
    TRY(data->labels.several ? fill_from_columns(rows, data, model->objective)
                             : fill_from_signs(rows, data, model));
    return DEVICE_UPLOAD(rows->dev, rows, rows->upper_bounds, rows->host_upper_bounds, data->rows);
}

stave_status survival_times_refuse(const labelled_rows *data, const forest *model) {
    const bool events = has_name(&data->labels, 1, EVENT_NAME);
    if (!events && !has_name(&data->labels, 1, UPPER_BOUND_NAME)) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "%s has %s, which need the objective survival:cox or survival:aft, and not %s",
                data->origin, events ? "events" : "bounds on its labels",
                objective_name(model->objective));
}

stave_status survival_check_bounded(const labelled_rows *data, const scored_rows *rows) {
    bool any_lower = false, any_upper = false;
    for (int64_t row = 0; row < data->rows; row++) {
        if (row_weight(data, row) == 0) continue;
        any_lower |= rows->host_targets[row] > 0;
        any_upper |= isfinite(rows->host_upper_bounds[row]) != 0;
    }
    if (any_lower && any_upper) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "%s has no events, since every row is %s-censored; survival:aft needs some",
                data->origin, any_upper ? "left" : "right");
}
