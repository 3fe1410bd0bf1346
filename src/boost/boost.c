// The boosting loop, on any back end and any number of ranks. Every rank holds all rows' margins
// and computes the same gradients, so none are exchanged.
#include "boost/boost.h"

#include <limits.h>
#include <stdlib.h>

#include "base/clock.h"
#include "boost/objective.h"
#include "boost/targets.h"
#include "tree/grow.h"

typedef struct {
    const char *metric;
    bool root;    // the metric is the square root of the mean loss
    bool bounded; // a gradient is at most its row's weight, and a small one matters little
} objective_traits;

static const objective_traits TRAITS[] = {
    [OBJECTIVE_SQUARED_ERROR] = {.metric = "rmse", .root = true},
    [OBJECTIVE_LOGISTIC] = {.metric = "logloss", .bounded = true},
    [OBJECTIVE_SOFTMAX] = {.metric = "mlogloss", .bounded = true},
};

typedef struct {
    comm *ranks;
    device *dev;
    const objective_ops *ops;
    objective_traits traits;
    targets labels;
    objective goal;
    grower trees;
    forest *model;
    gradient_range *range; // these two are pinned copies
    double *losses;
} booster;

static int64_t loss_groups(const booster *work) {
    return divide_up(work->goal.rows, LOSS_GROUP_ROWS);
}

static stave_status upload(booster *work, const float *values, const float **copy) {
    float *memory;
    TRY(DEVICE_ALLOCATE(work->dev, work, memory, work->goal.rows));
    device_copy(work->dev, memory, values, work->goal.rows * sizeof *values);
    *copy = memory;
    return STAVE_OK;
}

static stave_status prepare(booster *work, const shard *data, const stave_options *options) {
    device *dev = work->dev;
    objective *goal = &work->goal;
    *goal = (objective){.kind = options->objective, .rows = data->rows};
    goal->outputs = work->model->outputs;
    TRY(upload(work, work->labels.values, &goal->targets));
    if (data->weights) TRY(upload(work, data->weights, &goal->weights));
    TRY(DEVICE_ALLOCATE(dev, work, goal->margins, goal->outputs * goal->rows));
    TRY(DEVICE_ALLOCATE(dev, work, goal->gradients, goal->outputs * goal->rows));
    TRY(DEVICE_ALLOCATE(dev, work, goal->range, 1));
    TRY(DEVICE_ALLOCATE(dev, work, goal->losses, loss_groups(work)));
    TRY(PINNED_ALLOCATE(dev, work, work->range, 1));
    TRY(PINNED_ALLOCATE(dev, work, work->losses, loss_groups(work)));
    for (int64_t k = 0; k < goal->outputs; k++)
        work->ops->fill(dev, goal->margins + k * goal->rows, goal->rows,
                        work->model->base_margin[k]);
    return grower_open(&work->trees, data, options, goal->outputs,
                       work->traits.bounded ? work->labels.weight_spread : INT_MAX);
}

// Queues the gradients and the loss at the present margins, and what the host needs of them.
static void evaluate(booster *work) {
    device_zero(work->dev, work->goal.range, sizeof *work->range);
    work->ops->evaluate(work->dev, &work->goal);
    device_copy(work->dev, work->range, work->goal.range, sizeof *work->range);
    device_copy(work->dev, work->losses, work->goal.losses, loss_groups(work) * sizeof(double));
}

static double metric(const booster *work) {
    double loss = 0;
    for (int64_t group = 0; group < loss_groups(work); group++) loss += work->losses[group];
    loss /= work->labels.total_weight;
    return work->traits.root ? sqrt(loss) : loss;
}

// Adds a tree for each output. The host waits once for each set of trees that grow side by side.
static stave_status boost_round(booster *work) {
    round_gradients round = {work->goal.gradients, *work->range, work->labels.weight_spread, false};
    if (!work->traits.bounded) round.spread = (int)max_i64(round.spread, range_spread(round.range));
    const int64_t outputs = work->goal.outputs;
    for (int64_t first = 0; first < outputs; first += work->trees.together) {
        const int count = (int)min_i64(work->trees.together, outputs - first);
        TRY(grower_grow(&work->trees, &round, first, count, work->model->trees));
        TRY(grower_commit(&work->trees, false, work->goal.margins + first * work->goal.rows));
        if (first + count == outputs) evaluate(work);
        TRY(comm_wait(work->ranks));
        TRY(grower_harvest(&work->trees, work->model));
    }
    return STAVE_OK;
}

static stave_status run(booster *work, const shard *data, const stave_options *options,
                        stave_progress_fn report, void *context) {
    TRY(comm_agree(work->ranks,
                   targets_prepare(data, options->objective, &work->labels, &work->model)));
    TRY(prepare(work, data, options));
    const double start = clock_seconds();
    evaluate(work);
    TRY(comm_wait(work->ranks));
    for (int64_t round = 1; round <= options->rounds; round++) {
        TRY(boost_round(work));
        const stave_progress progress = {round, options->rounds, work->traits.metric, metric(work),
                                         clock_seconds() - start};
        if (report && report(context, &progress))
            return FAIL(STAVE_ERROR_CALLER, "the progress callback stopped training at round %lld",
                        (long long)round);
    }
    return grower_share_thresholds(&work->trees, work->model);
}

stave_status boost_train(const shard *data, const stave_options *options, stave_progress_fn report,
                         void *context, forest **model) {
    booster work = {.ranks = data->ranks, .dev = comm_device(data->ranks)};
    work.ops = work.dev->kind == DEVICE_CUDA ? &objective_cuda : &objective_cpu;
    work.traits = TRAITS[options->objective];
    // Announced before anything is freed, since freeing waits for collectives that may never end.
    const stave_status status =
        comm_announce(work.ranks, run(&work, data, options, report, context));
    grower_close(&work.trees);
    device_release(work.dev, &work);
    free(work.labels.values);
    if (status) forest_free(work.model);
    *model = status ? NULL : work.model;
    return status;
}
