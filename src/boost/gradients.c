// Queues a round's gradients on any back end, and finds the precision that they need.
#include "boost/gradients.h"

#include <limits.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "metric/survival/risk_sets.h"
#include "objective/labels/class_weights.h"
#include "objective/labels/survival_times.h"
#include "objective/ops.h"

static int64_t loss_groups(const gradient_maker *maker) {
    return has_row_loss(maker->pass.rule.kind) ? divide_up(maker->pass.rows, LOSS_GROUP_ROWS) : 0;
}

typedef struct {
    const labelled_rows *data;
    const float *targets;
    const double *factors; // of the classes, or NULL
    gradient_range range;
    int64_t weightless;
} weight_loop;

static void measure_weights(void *context, loop_range rows) {
    weight_loop *loop = context;
    gradient_range range = {0};
    int64_t weightless = 0;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const double factor = loop->factors ? loop->factors[(int)loop->targets[row]] : 1;
        range_note(&range, (gradient){saturate(row_weight(loop->data, row) * factor), 0});
        weightless += row_weight(loop->data, row) == 0;
    }
    parallel_lock();
    range_merge(&loop->range, range);
    loop->weightless += weightless;
    parallel_unlock();
}

static stave_status open_weights(gradient_maker *maker, const labelled_rows *data,
                                 const float *targets, const double *factors, int64_t classes) {
    weight_loop loop = {.data = data, .targets = targets, .factors = factors};
    if (data->weights || factors)
        parallel_for(maker->dev->threads, data->rows, GRAIN_CELLS, measure_weights, &loop);
    const int64_t weighted = data->rows - loop.weightless;
    maker->some_weightless = weighted < data->rows;
    TRY(sampling_open(&maker->sample, maker->dev, maker, maker->options, data->rows, weighted));
    maker->weight_spread = range_spread(loop.range) + ilogb(maker->sample.amplification);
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

static void start_maker(gradient_maker *maker, const scored_rows *rows, const forest *model,
                        const stave_options *options) {
    *maker =
        (gradient_maker){.dev = rows->dev, .options = options, .total_weight = rows->total_weight};
    maker->pass = (gradient_pass){loss_rule_for(model->objective, options),
                                  rows->rows,
                                  rows->outputs,
                                  rows->targets,
                                  rows->weights,
                                  .margins = rows->margins,
                                  .upper_bounds = rows->upper_bounds,
                                  .model_outputs = model->outputs};
}

// Opens what depends on the labels and weights.
static stave_status open_labels(gradient_maker *maker, const labelled_rows *data,
                                const scored_rows *rows, const forest *model) {
    const stave_options *options = maker->options;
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
    return STAVE_OK;
}

static stave_status open_outputs(gradient_maker *maker, const scored_rows *rows,
                                 const forest *model) {
    TRY(ALLOCATE(maker->latest, rows->outputs));
    TRY(ALLOCATE(maker->by_output, rows->outputs));
    for (int64_t k = 0; k < rows->outputs; k++) {
        const output_rows *seen = &rows->by_output[k];
        gradient_maker *own = &maker->by_output[k];
        start_maker(own, &seen->rows, model, maker->options);
        if (rows->kind == OUTPUTS_QUANTILES) own->pass.rule.parameter = seen->quantile;
        own->pass.gradients = maker->pass.gradients + k * rows->rows;
        own->pass.summary = maker->pass.summary + k;
        own->pass.losses = maker->pass.losses + k * loss_groups(maker);
        own->summary = maker->summary + k;
        own->losses = maker->losses + k * loss_groups(maker);
        TRY(open_labels(own, &seen->data, &seen->rows, model));
        maker->weight_spread = (int)max_i64(maker->weight_spread, own->weight_spread);
    }
    return STAVE_OK;
}

stave_status gradients_open(gradient_maker *maker, const labelled_rows *data,
                            const scored_rows *rows, const forest *model,
                            const stave_options *options) {
    start_maker(maker, rows, model, options);
    if (!rows->by_output) TRY(open_labels(maker, data, rows, model));
    TRY(gradients_allocate(maker, separate_fits(rows)));
    return rows->by_output ? open_outputs(maker, rows, model) : STAVE_OK;
}

stave_status gradients_allocate(gradient_maker *maker, int64_t fits) {
    device *dev = maker->dev;
    gradient_pass *pass = &maker->pass;
    TRY(DEVICE_ALLOCATE(dev, maker, pass->gradients, pass->outputs * pass->rows));
    TRY(DEVICE_ALLOCATE(dev, maker, pass->summary, fits));
    TRY(DEVICE_ALLOCATE(dev, maker, pass->losses, fits * loss_groups(maker)));
    TRY(PINNED_ALLOCATE(dev, maker, maker->summary, fits));
    return PINNED_ALLOCATE(dev, maker, maker->losses, fits * loss_groups(maker));
}

void gradients_close(gradient_maker *maker) {
    for (int64_t k = 0; maker->by_output && k < maker->pass.outputs; k++)
        device_release(maker->dev, &maker->by_output[k]);
    if (maker->dev) device_release(maker->dev, maker);
    free(maker->by_output);
    free(maker->latest);
    *maker = (gradient_maker){0};
}

static int64_t fit_count(const gradient_maker *maker) {
    return maker->by_output ? maker->pass.outputs : 1;
}

static gradient_maker *maker_of_fit(gradient_maker *maker, int64_t fit) {
    return maker->by_output ? &maker->by_output[fit] : maker;
}

static void clear_summary(const gradient_maker *maker) {
    device_zero(maker->dev, maker->pass.summary, sizeof *maker->summary);
}

static void queue_fit(gradient_maker *maker, int64_t round) {
    device *dev = maker->dev;
    const gradient_pass *pass = &maker->pass;
    const objective_kind kind = pass->rule.kind;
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
}

static void fetch_summaries(const gradient_maker *maker) {
    device_copy(maker->dev, maker->summary, maker->pass.summary,
                fit_count(maker) * sizeof *maker->summary);
}

void gradients_queue(gradient_maker *maker, int64_t round) {
    if (takes_callers_gradients(maker->pass.rule.kind)) return;
    maker->imported = false;
    for (int64_t fit = 0; fit < fit_count(maker); fit++) queue_fit(maker_of_fit(maker, fit), round);
    fetch_summaries(maker);
    device_copy(maker->dev, maker->losses, maker->pass.losses,
                fit_count(maker) * loss_groups(maker) * sizeof *maker->losses);
}

// The gradients of one output start at `offset` numbers into `given`, which is in device memory.
static void import_fit(gradient_maker *maker, caller_gradients given, int64_t offset,
                       int64_t round) {
    const size_t skipped = offset * (given.doubles ? sizeof(double) : sizeof(float));
    given.g = (const char *)given.g + skipped;
    given.h = (const char *)given.h + skipped;
    clear_summary(maker);
    objective_ops_of(maker->dev)->import(maker->dev, &maker->pass, given);
    sampling_queue(&maker->sample, maker->dev, &maker->pass, maker->options, round);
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
    for (int64_t fit = 0; fit < fit_count(maker); fit++)
        import_fit(maker_of_fit(maker, fit), given, given.by_output ? fit * maker->pass.rows : fit,
                   round);
    fetch_summaries(maker);
    TRY(device_wait(dev));
    for (int64_t fit = 1; fit < fit_count(maker); fit++) { // the first summary speaks for all
        const gradient_summary *own = &maker->summary[fit];
        maker->summary->digest = random_draw(maker->summary->digest, own->digest);
        if (own->invalid_rows > maker->summary->invalid_rows)
            maker->summary->invalid_rows = own->invalid_rows;
    }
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

static round_gradients latest_of_fit(const gradient_maker *maker, bool imported) {
    const objective_kind kind = maker->pass.rule.kind;
    const gradient_summary *summary = maker->summary;
    int64_t spread = maker->weight_spread;
    if (imported || !objective_of(kind)->bounded_gradients)
        spread = max_i64(spread, range_spread(summary->range));
    if (imported || objective_of(kind)->hessians_vary)
        spread = max_i64(spread, range_spread(summary->hessians));
    return (round_gradients){.values = maker->pass.gradients,
                             .range = summary->range,
                             .spread = (int)spread,
                             .some_idle =
                                 maker->some_weightless || leaves_rows_out(&maker->sample)};
}

round_gradients gradients_latest(const gradient_maker *maker) {
    if (!maker->by_output) return latest_of_fit(maker, maker->imported);
    round_gradients all = {.values = maker->pass.gradients, .by_output = maker->latest};
    for (int64_t k = 0; k < maker->pass.outputs; k++) {
        maker->latest[k] = latest_of_fit(&maker->by_output[k], maker->imported);
        all.spread = (int)max_i64(all.spread, maker->latest[k].spread);
    }
    return all;
}

int gradients_max_spread(const gradient_maker *maker) {
    return objective_of(maker->pass.rule.kind)->bounded_gradients ? maker->weight_spread : INT_MAX;
}

double gradients_loss(const gradient_maker *maker) {
    double loss = loss_groups(maker) ? 0 : NAN;
    for (int64_t group = 0; group < fit_count(maker) * loss_groups(maker); group++)
        loss += maker->losses[group];
    return loss / maker->total_weight;
}
