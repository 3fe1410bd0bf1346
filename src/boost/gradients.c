// Queues a round's gradients on any back end, and finds the precision that they need.
#include "boost/gradients.h"

#include <limits.h>
#include <stdlib.h>

#include "metric/survival/risk_sets.h"
#include "objective/labels/class_weights.h"
#include "objective/labels/survival_times.h"
#include "objective/ops.h"

static int64_t loss_groups(const gradient_maker *maker) {
    return has_row_loss(maker->pass.rule.kind) ? divide_up(maker->pass.rows, LOSS_GROUP_ROWS) : 0;
}

static stave_status open_weights(gradient_maker *maker, const labelled_rows *data,
                                 const float *targets, const double *factors, int64_t classes) {
    gradient_range range = {0};
    int64_t weighted = data->rows;
    for (int64_t row = 0; (data->weights || factors) && row < data->rows; row++) {
        const double factor = factors ? factors[(int)targets[row]] : 1;
        range_note(&range, (gradient){saturate(row_weight(data, row) * factor), 0});
        weighted -= row_weight(data, row) == 0;
    }
    maker->some_weightless = weighted < data->rows;
    TRY(sampling_open(&maker->sample, maker->dev, maker, maker->options, data->rows, weighted));
    maker->weight_spread = range_spread(range) + ilogb(maker->sample.amplification);
    if (!factors) return STAVE_OK;
    double *copy;
    TRY(DEVICE_ALLOCATE(maker->dev, maker, copy, classes));
    device_copy(maker->dev, copy, factors, classes * sizeof *factors);
    maker->pass.factors = copy;
    return STAVE_OK;
}

// Cox's loss is a mean over the events.
static stave_status open_risk_sets(gradient_maker *maker, const labelled_rows *data,
                                   const scored_rows *rows) {
    risk_sets *sets = &maker->pass.sets;
    TRY(risk_sets_allocate(sets, maker, rows, true));
    TRY(risk_sets_fill(sets, data, rows, objective_name(maker->pass.rule.kind)));
    maker->total_weight = sets->event_weight;
    return STAVE_OK;
}

stave_status gradients_open(gradient_maker *maker, const labelled_rows *data,
                            const scored_rows *rows, const forest *model,
                            const stave_options *options) {
    device *dev = rows->dev;
    gradient_pass *pass = &maker->pass;
    *maker = (gradient_maker){.dev = dev, .options = options, .total_weight = rows->total_weight};
    *pass = (gradient_pass){loss_rule_for(model->objective, options),
                            rows->rows,
                            rows->outputs,
                            rows->targets,
                            rows->weights,
                            .margins = rows->margins,
                            .upper_bounds = rows->upper_bounds};
    double *factors;
    stave_status status = class_factors(data, rows->host_targets, model, options, &factors);
    if (!status)
        status = open_weights(maker, data, rows->host_targets, factors, model->class_count);
    free(factors);
    TRY(status);
    if (is_ranking(model->objective))
        TRY(ranking_open(&maker->queries, maker, data, rows, options));
    if (is_cox(model->objective)) TRY(open_risk_sets(maker, data, rows));
    if (is_aft(model->objective)) TRY(survival_check_bounded(data, rows));
    return gradients_allocate(maker);
}

stave_status gradients_allocate(gradient_maker *maker) {
    device *dev = maker->dev;
    gradient_pass *pass = &maker->pass;
    TRY(DEVICE_ALLOCATE(dev, maker, pass->gradients, pass->outputs * pass->rows));
    TRY(DEVICE_ALLOCATE(dev, maker, pass->summary, 1));
    TRY(DEVICE_ALLOCATE(dev, maker, pass->losses, loss_groups(maker)));
    TRY(PINNED_ALLOCATE(dev, maker, maker->summary, 1));
    return PINNED_ALLOCATE(dev, maker, maker->losses, loss_groups(maker));
}

void gradients_close(gradient_maker *maker) {
    if (maker->dev) device_release(maker->dev, maker);
    *maker = (gradient_maker){0};
}

static void clear_summary(const gradient_maker *maker) {
    device_zero(maker->dev, maker->pass.summary, sizeof *maker->summary);
}

void gradients_queue(gradient_maker *maker, int64_t round) {
    device *dev = maker->dev;
    const gradient_pass *pass = &maker->pass;
    const objective_kind kind = pass->rule.kind;
    if (takes_callers_gradients(kind)) return;
    maker->imported = false;
    clear_summary(maker);
    if (is_cox(kind)) risk_sets_queue(&pass->sets, dev);
    if (is_ranking(kind))
        ranking_queue(&maker->queries, dev, pass, maker->options, round);
    else
        objective_ops_of(dev)->evaluate(dev, pass);
    if (is_ranking(kind) || objective_of(kind)->hessians_vary || leaves_rows_out(&maker->sample)) {
        clear_summary(maker);
        sampling_queue(&maker->sample, dev, &maker->pass, maker->options, round);
    }
    device_copy(dev, maker->summary, pass->summary, sizeof *maker->summary);
    device_copy(dev, maker->losses, pass->losses, loss_groups(maker) * sizeof *maker->losses);
}

static stave_status queue_import(gradient_maker *maker, caller_gradients given, int64_t round) {
    device *dev = maker->dev;
    const int64_t count = maker->pass.outputs * maker->pass.rows;
    if (!given.g || !given.h)
        return FAIL(STAVE_ERROR_USAGE, "the gradients or the hessians are NULL; give both");
    if (dev->kind == DEVICE_CUDA) {
        if (!maker->staging) TRY(DEVICE_ALLOCATE(dev, maker, maker->staging, 2 * count));
        const size_t bytes = count * (given.doubles ? sizeof(double) : sizeof(float));
        device_copy(dev, maker->staging, given.g, bytes);
        device_copy(dev, maker->staging + count, given.h, bytes);
        given.g = maker->staging;
        given.h = maker->staging + count;
    }
    maker->imported = true;
    clear_summary(maker);
    objective_ops_of(dev)->import(dev, &maker->pass, given);
    sampling_queue(&maker->sample, dev, &maker->pass, maker->options, round);
    device_copy(dev, maker->summary, maker->pass.summary, sizeof *maker->summary);
    TRY(device_wait(dev));
    if (!maker->summary->invalid_rows) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "row %lld: gradients and hessians must be finite, and hessians not below zero",
                (long long)(maker->pass.rows - maker->summary->invalid_rows + 1));
}

stave_status gradients_import(gradient_maker *maker, comm *ranks, caller_gradients given,
                              int64_t round) {
    TRY(comm_agree(ranks, queue_import(maker, given, round)));
    const int64_t digest = (int64_t)(maker->summary->digest >> 1);
    int64_t bounds[] = {digest, -digest};
    TRY(comm_max_host(ranks, bounds, 2));
    if (bounds[0] == -bounds[1]) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT, "the ranks gave different gradients; every rank must give the "
                                   "same gradients, for all rows");
}

round_gradients gradients_latest(const gradient_maker *maker) {
    const objective_kind kind = maker->pass.rule.kind;
    const gradient_summary *summary = maker->summary;
    int64_t spread = maker->weight_spread;
    if (maker->imported || !objective_of(kind)->bounded_gradients)
        spread = max_i64(spread, range_spread(summary->range));
    if (maker->imported || objective_of(kind)->hessians_vary)
        spread = max_i64(spread, range_spread(summary->hessians));
    return (round_gradients){.values = maker->pass.gradients,
                             .range = summary->range,
                             .spread = (int)spread,
                             .some_idle =
                                 maker->some_weightless || leaves_rows_out(&maker->sample)};
}

int gradients_max_spread(const gradient_maker *maker) {
    return objective_of(maker->pass.rule.kind)->bounded_gradients ? maker->weight_spread : INT_MAX;
}

double gradients_loss(const gradient_maker *maker) {
    double loss = loss_groups(maker) ? 0 : NAN;
    for (int64_t group = 0; group < loss_groups(maker); group++) loss += maker->losses[group];
    return loss / maker->total_weight;
}
