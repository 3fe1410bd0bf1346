// Turning a forest's trees into the walks and tables that give contributions.
#include <stdlib.h>

#include "base/memory.h"
#include "predict/contrib/contrib.h"

enum { MOST_POINTS = MOST_CONTRIB_DEPTH / 2, SUM_BITS = 56 };
enum { PIECE_BYTES = 256 << 20, PIECE_ROWS = 1 << 17 };

// The plan's arrays on the host, and the walk in hand.
typedef struct {
    const forest *model;
    const slot_map *map;
    contrib_plan *plan;
    int64_t *split_node;
    int32_t *split_group, *group_of, *split_of; // the last is by the model's node
    double *bias;
    edge_table *edges;
    walk_step *steps;
    tree_walk *walks;
    int64_t edge_count, step_count, edge_capacity, step_capacity, walk_capacity;

    int64_t first;                                      // the tree's first node
    const double *at, *weights;                         // this walk's points
    int32_t columns[MOST_CONTRIB_DEPTH];                // along the path
    double shares[MOST_CONTRIB_DEPTH];                  // z, down to each edge of the path
    double rules[MOST_POINTS / POINTS][2][MOST_POINTS]; // points and weights, by the walks less 1
} planner;

// Newton's method on the Legendre polynomial. Its start is rounded, so that no library's cosine
// shows in the result.
static void gauss_legendre(int count, double *at, double *weights) {
    for (int i = 0; i < count; i++) {
        double x = round(cos(M_PI * (i + 0.75) / (count + 0.5)) * 0x1p20) / 0x1p20, slope = 0;
        for (int step = 0; step < 8; step++) {
            double value = 1, before = 0;
            for (int n = 1; n <= count; n++) {
                const double next = ((2 * n - 1) * x * value - (n - 1) * before) / n;
                before = value;
                value = next;
            }
            slope = count * (x * value - before) / (x * x - 1);
            x -= value / slope;
        }
        at[i] = (1 - x) / 2;
        weights[i] = 1 / ((1 - x * x) * slope * slope);
    }
}

static double child_share(const forest_node *split, const forest_node *child) {
    return split->cover > 0 ? fmin(fmax(child->cover / split->cover, 0), 1) : 0.5;
}

static int earlier_depth(const planner *work, int depth) {
    int earlier = depth - 1;
    while (earlier >= 0 && work->columns[earlier] != work->columns[depth]) earlier--;
    return earlier;
}

// An edge takes back what the column's earlier edge gave the leaves below it.
static edge_table tabulate(const planner *work, double before, double share) {
    edge_table edge;
    for (int q = 0; q < POINTS; q++) {
        const double t = work->at[q], weight = work->weights[q], z = before * share;
        const double was = before * (1 - t) + t, now = z * (1 - t) + t, given = (1 - before) / was;
        edge.factor[FOLLOWS][q] = now / was;
        edge.factor[LEAVES_HERE][q] = z * (1 - t) / was;
        edge.factor[LEFT_EARLIER][q] = share;
        edge.weight[FOLLOWS][q] = weight * ((1 - z) / now - given);
        edge.weight[LEAVES_HERE][q] = weight * (-1 / (1 - t) - given);
        edge.weight[LEFT_EARLIER][q] = 0;
    }
    return edge;
}

// NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than MOST_CONTRIB_DEPTH.
static stave_status add_steps(planner *work, int64_t node, int depth) {
    const forest_node *nodes = work->model->nodes + work->first, *split = &nodes[node];
    work->columns[depth] = split->column;
    const int earlier = earlier_depth(work, depth);
    const double before = earlier < 0 ? 1 : work->shares[earlier];
    for (int right = 0; right < 2; right++) {
        const forest_node *child = &nodes[split->left + right];
        if (work->edge_count == INT32_MAX)
            return FAIL(STAVE_ERROR_INPUT, "the model is too large for contributions");
        TRY(RESERVE(work->edges, work->edge_capacity, work->edge_count + 1));
        work->edges[work->edge_count] = tabulate(work, before, child_share(split, child));
        work->shares[depth] = before * child_share(split, child);
        walk_step step = {work->split_of[work->first + node],
                          (int32_t)work->edge_count++,
                          child->value,
                          (int8_t)depth,
                          (int8_t)earlier,
                          child->column < 0 ? MOVE_TO_LEAF : MOVE_DOWN,
                          (uint8_t)right};
        work->steps[work->step_count++] = step;
        if (child->column < 0) continue;
        TRY(add_steps(work, split->left + right, depth + 1));
        step.move = MOVE_UP;
        work->steps[work->step_count++] = step;
    }
    return STAVE_OK;
}

typedef struct {
    double mean, largest; // of the leaves' values
    int columns;          // the most that a path has, of those not above
} subtree;

// NOLINTNEXTLINE(misc-no-recursion): as above.
static subtree survey(planner *work, int64_t node, int depth) {
    const forest_node *nodes = work->model->nodes + work->first, *split = &nodes[node];
    if (split->column < 0) return (subtree){split->value, fabsf(split->value), 0};
    work->columns[depth] = split->column;
    const subtree left = survey(work, split->left, depth + 1),
                  right = survey(work, split->left + 1, depth + 1);
    return (subtree){left.mean * child_share(split, &nodes[split->left]) +
                         right.mean * child_share(split, &nodes[split->left + 1]),
                     fmax(left.largest, right.largest),
                     (int)max_i64(left.columns, right.columns) + (earlier_depth(work, depth) < 0)};
}

// n points are exact for a path of 2n columns.
static stave_status add_tree(planner *work, int64_t tree, double *bound) {
    const forest *model = work->model;
    work->first = model->tree_start[tree];
    const subtree whole = survey(work, 0, 0);
    work->bias[tree % model->outputs] += whole.mean;
    *bound += whole.largest;
    const int walks = (int)divide_up(whole.columns, (int64_t)2 * POINTS);
    for (int walk = 0; walk < walks; walk++) {
        double(*rule)[MOST_POINTS] = work->rules[walks - 1];
        if (rule[1][0] == 0) gauss_legendre(walks * POINTS, rule[0], rule[1]);
        work->at = rule[0] + (int64_t)walk * POINTS;
        work->weights = rule[1] + (int64_t)walk * POINTS;
        const int64_t first = work->step_count, nodes = model->tree_start[tree + 1] - work->first;
        TRY(RESERVE(work->steps, work->step_capacity, first + 2 * nodes));
        TRY(RESERVE(work->walks, work->walk_capacity, work->plan->walk_count + 1));
        TRY(add_steps(work, 0, 0));
        work->walks[work->plan->walk_count++] =
            (tree_walk){first, work->step_count, tree % model->outputs};
    }
    return STAVE_OK;
}

static stave_status number_splits(planner *work) {
    const forest *model = work->model;
    const party_map *parties = &model->parties;
    contrib_plan *plan = work->plan;
    const int64_t nodes = model->tree_start[model->trees];
    TRY(ALLOCATE(work->split_node, nodes));
    TRY(ALLOCATE(work->split_group, nodes));
    TRY(ALLOCATE(work->split_of, nodes));
    TRY(ALLOCATE(work->group_of, plan->width));
    for (int32_t item = 0; item < plan->width - 1; item++)
        work->group_of[item] = parties->count ? item : work->map->slot[item];
    for (int64_t t = 0; t < model->trees; t++)
        for (int64_t i = model->tree_start[t]; i < model->tree_start[t + 1]; i++) {
            const int32_t column = model->nodes[i].column;
            if (column < 0) continue;
            work->split_node[plan->splits] = work->map->root[t] + i - model->tree_start[t];
            work->split_group[plan->splits] =
                parties->count ? party_of_column(parties, column) : work->map->slot[column];
            work->split_of[i] = (int32_t)plan->splits++;
        }
    return STAVE_OK;
}

static stave_status upload(device *dev, const planner *work, int64_t slots) {
    contrib_plan *plan = work->plan;
    TRY(DEVICE_UPLOAD(dev, plan, plan->split_node, work->split_node, plan->splits));
    TRY(DEVICE_UPLOAD(dev, plan, plan->split_group, work->split_group, plan->splits));
    TRY(DEVICE_UPLOAD(dev, plan, plan->group_of, work->group_of, plan->width));
    TRY(DEVICE_UPLOAD(dev, plan, plan->bias, work->bias, plan->outputs));
    TRY(DEVICE_UPLOAD(dev, plan, plan->edges, work->edges, work->edge_count));
    TRY(DEVICE_UPLOAD(dev, plan, plan->steps, work->steps, work->step_count));
    TRY(DEVICE_UPLOAD(dev, plan, plan->walks, work->walks, plan->walk_count));
    const int64_t sums = plan->outputs * plan->groups,
                  row_bytes = 4 * slots + plan->splits / 8 + 8 * sums + 1;
    plan->most_rows = clamp_i64(PIECE_BYTES / row_bytes / 64 * 64, 64, PIECE_ROWS);
    TRY(DEVICE_ALLOCATE(dev, plan, plan->cells, plan->most_rows * slots));
    TRY(DEVICE_ALLOCATE(dev, plan, plan->sides, plan->most_rows / 32 * plan->splits));
    return DEVICE_ALLOCATE(dev, plan, plan->sums, plan->most_rows * sums);
}

static stave_status fill(planner *work) {
    const forest *model = work->model;
    TRY(number_splits(work));
    TRY(DUPLICATE(work->bias, model->base_margin, model->outputs));
    double bound = 0;
    for (int64_t t = 0; t < model->trees && !party_lacks_labels(&model->parties); t++)
        TRY(add_tree(work, t, &bound));
    work->plan->scale = power_of_two(SUM_BITS - (bound > 0 ? ilogb(bound) + 1 : 0));
    return STAVE_OK;
}

stave_status contrib_plan_build(device *dev, const forest *model, const forest_layout *layout,
                                const slot_map *map, contrib_plan *plan) {
    if (layout->depth > MOST_CONTRIB_DEPTH)
        return FAIL(STAVE_ERROR_INPUT, "a tree is %lld deep, and the limit for contributions is %d",
                    (long long)layout->depth, MOST_CONTRIB_DEPTH);
    const int parties = model->parties.count;
    *plan = (contrib_plan){.groups = parties ? parties : layout->slots,
                           .outputs = model->outputs,
                           .width = 1 + (parties ? parties : model->columns)};
    planner work = {.model = model, .map = map, .plan = plan};
    stave_status status = fill(&work);
    if (!status) status = upload(dev, &work, layout->slots);
    free(work.split_node);
    free(work.split_group);
    free(work.group_of);
    free(work.split_of);
    free(work.bias);
    free(work.edges);
    free(work.steps);
    free(work.walks);
    return status;
}
