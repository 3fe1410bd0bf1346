// Queueing a round's gradients, and choosing their precision, on any back end.
#include "boost/gradients.h"

#include <limits.h>
#include <stdlib.h>

#include "objective/class_weights.h"
#include "objective/objective_ops.h"

// A gradient is at most its row's weight, and a small one matters little.
static bool is_bounded(objective_kind kind) {
    return link_of(kind) == LINK_SIGMOID || link_of(kind) == LINK_SOFTMAX;
}

// One row's hessian can dwarf the others' though its gradient and its weight do not.
static bool hessians_vary(objective_kind kind) {
    return link_of(kind) == LINK_EXP || kind == OBJECTIVE_PSEUDO_HUBER || kind == OBJECTIVE_FAIR;
}

static int64_t loss_groups(const gradient_maker *maker) {
    return has_row_loss(maker->goal.rule.kind) ? divide_up(maker->goal.rows, LOSS_GROUP_ROWS) : 0;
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
    maker->weight_spread = range_spread(range) + ilogb(maker->sample.boost);
    if (!factors) return STAVE_OK;
    double *copy;
    TRY(DEVICE_ALLOCATE(maker->dev, maker, copy, classes));
    device_copy(maker->dev, copy, factors, classes * sizeof *factors);
    maker->goal.factors = copy;
    return STAVE_OK;
}

stave_status gradients_open(gradient_maker *maker, const labelled_rows *data,
                            const scored_rows *rows, const forest *model,
                            const stave_options *options) {
    device *dev = rows->dev;
    objective *goal = &maker->goal;
    *maker = (gradient_maker){.dev = dev, .options = options, .total_weight = rows->total_weight};
    *goal = (objective){loss_rule_for(model->objective, options),
                        rows->rows,
                        rows->outputs,
                        rows->targets,
                        rows->weights,
                        .margins = rows->margins};
    double *factors;
    stave_status status = class_factors(data, rows->host_targets, model, options, &factors);
    if (!status)
        status = open_weights(maker, data, rows->host_targets, factors, model->class_count);
    free(factors);
    TRY(status);
    if (is_ranking(model->objective))
        TRY(ranking_open(&maker->queries, maker, data, rows, options));
    return gradients_allocate(maker);
}

stave_status gradients_allocate(gradient_maker *maker) {
    device *dev = maker->dev;
    objective *goal = &maker->goal;
    TRY(DEVICE_ALLOCATE(dev, maker, goal->gradients, goal->outputs * goal->rows));
    TRY(DEVICE_ALLOCATE(dev, maker, goal->survey, 1));
    TRY(DEVICE_ALLOCATE(dev, maker, goal->losses, loss_groups(maker)));
    TRY(PINNED_ALLOCATE(dev, maker, maker->survey, 1));
    return PINNED_ALLOCATE(dev, maker, maker->losses, loss_groups(maker));
}

void gradients_close(gradient_maker *maker) {
    if (maker->dev) device_release(maker->dev, maker);
    *maker = (gradient_maker){0};
}

static void clear_survey(const gradient_maker *maker) {
    device_zero(maker->dev, maker->goal.survey, sizeof *maker->survey);
}

static void sample_and_survey(gradient_maker *maker, int64_t round) {
    sampling_prepare(&maker->sample, maker->dev, &maker->goal, maker->options, round);
    objective_ops_of(maker->dev)->survey(maker->dev, &maker->goal, &maker->sample);
}

void gradients_queue(gradient_maker *maker, int64_t round) {
    device *dev = maker->dev;
    const objective *goal = &maker->goal;
    const objective_kind kind = goal->rule.kind;
    if (kind == OBJECTIVE_CUSTOM) return;
    maker->imported = false;
    clear_survey(maker);
    if (is_ranking(kind))
        ranking_queue(&maker->queries, dev, goal, maker->options, round);
    else
        objective_ops_of(dev)->evaluate(dev, goal);
    if (is_ranking(kind) || hessians_vary(kind) || leaves_rows_out(&maker->sample)) {
        clear_survey(maker);
        sample_and_survey(maker, round);
    }
    device_copy(dev, maker->survey, goal->survey, sizeof *maker->survey);
    device_copy(dev, maker->losses, goal->losses, loss_groups(maker) * sizeof *maker->losses);
}

static stave_status queue_import(gradient_maker *maker, caller_gradients own, int64_t round) {
    device *dev = maker->dev;
    const int64_t count = maker->goal.outputs * maker->goal.rows;
    if (!own.g || !own.h) return FAIL(STAVE_ERROR_USAGE, "both gradients and hessians are needed");
    if (dev->kind == DEVICE_CUDA) {
        if (!maker->landing) TRY(DEVICE_ALLOCATE(dev, maker, maker->landing, 2 * count));
        const size_t bytes = count * (own.doubles ? sizeof(double) : sizeof(float));
        device_copy(dev, maker->landing, own.g, bytes);
        device_copy(dev, maker->landing + count, own.h, bytes);
        own.g = maker->landing;
        own.h = maker->landing + count;
    }
    maker->imported = true;
    clear_survey(maker);
    objective_ops_of(dev)->import(dev, &maker->goal, own);
    sample_and_survey(maker, round);
    device_copy(dev, maker->survey, maker->goal.survey, sizeof *maker->survey);
    TRY(device_wait(dev));
    if (!maker->survey->refused) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "row %lld: gradients and hessians must be finite, and hessians not below zero",
                (long long)(maker->goal.rows - maker->survey->refused + 1));
}

stave_status gradients_import(gradient_maker *maker, comm *ranks, caller_gradients own,
                              int64_t round) {
    TRY(comm_agree(ranks, queue_import(maker, own, round)));
    const int64_t digest = (int64_t)(maker->survey->digest >> 1);
    int64_t bounds[] = {digest, -digest};
    TRY(comm_max_host(ranks, bounds, 2));
    if (bounds[0] == -bounds[1]) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT, "the ranks gave different gradients; each must give all rows'");
}

round_gradients gradients_latest(const gradient_maker *maker) {
    const objective_kind kind = maker->goal.rule.kind;
    const gradient_survey *survey = maker->survey;
    int64_t spread = maker->weight_spread;
    if (maker->imported || !is_bounded(kind)) spread = max_i64(spread, range_spread(survey->range));
    if (maker->imported || hessians_vary(kind))
        spread = max_i64(spread, range_spread(survey->hessians));
    return (round_gradients){.values = maker->goal.gradients,
                             .range = survey->range,
                             .spread = (int)spread,
                             .some_idle =
                                 maker->some_weightless || leaves_rows_out(&maker->sample)};
}

int gradients_max_spread(const gradient_maker *maker) {
    return is_bounded(maker->goal.rule.kind) ? maker->weight_spread : INT_MAX;
}

double gradients_loss(const gradient_maker *maker) {
    double loss = loss_groups(maker) ? 0 : NAN;
    for (int64_t group = 0; group < loss_groups(maker); group++) loss += maker->losses[group];
    return loss / maker->total_weight;
}
