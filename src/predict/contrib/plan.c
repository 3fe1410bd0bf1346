// Turning a forest's trees into the walks and tables that give contributions.
#include <stdlib.h>

#include "base/memory.h"
#include "predict/contrib/contrib.h"

enum { MOST_POINTS = MOST_CONTRIB_DEPTH / 2, SUM_BITS = 56 };
enum { PIECE_BYTES = 256 << 20, PIECE_ROWS = 1 << 17 };

// The plan's arrays on the host, and the state of the walk that is being planned.
typedef struct {
    const forest *model;
    const used_features *map;
    contrib_plan *plan;
    int64_t *split_node;
    int32_t *split_group, *group_of, *split_of; // the last is by the model's node
    double *bias;
    edge_table *edges;
    walk_step *steps;
    tree_walk *walks;
    int64_t edge_count, step_count, edge_capacity, step_capacity, walk_capacity;

    int64_t first;                       // the tree's first node
    const double *at, *weights;          // this walk's points
    int32_t columns[MOST_CONTRIB_DEPTH]; // along the path
    double shares[MOST_CONTRIB_DEPTH];   // z, down to each edge of the path
    // quadrature points and weights, for 1, 2, ... walks
    double rules[MOST_POINTS / POINTS][2][MOST_POINTS];
} plan_builder;

// Finds Gauss-Legendre points and weights by Newton's method. The first guess is rounded, so that
// the result does not depend on the C library's cosine.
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

static int earlier_depth(const plan_builder *builder, int depth) {
    int earlier = depth - 1;
    while (earlier >= 0 && builder->columns[earlier] != builder->columns[depth]) earlier--;
    return earlier;
}

// Computes an edge's factors and weights. If the path split on this column before, they cancel what
// that earlier edge gave the leaves below this one.
static edge_table tabulate(const plan_builder *builder, double before, double share) {
    edge_table edge;
    for (int q = 0; q < POINTS; q++) {
        const double t = builder->at[q], weight = builder->weights[q], z = before * share;
        const double was = before * (1 - t) + t, now = z * (1 - t) + t, given = (1 - before) / was;
        edge.factor[ON_PATH][q] = now / was;
        edge.factor[OFF_PATH_HERE][q] = z * (1 - t) / was;
        edge.factor[OFF_PATH_EARLIER][q] = share;
        edge.weight[ON_PATH][q] = weight * ((1 - z) / now - given);
        edge.weight[OFF_PATH_HERE][q] = weight * (-1 / (1 - t) - given);
        edge.weight[OFF_PATH_EARLIER][q] = 0;
    }
    return edge;
}

// NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than MOST_CONTRIB_DEPTH.
static stave_status add_steps(plan_builder *builder, int64_t node, int depth) {
    const forest_node *nodes = builder->model->nodes + builder->first, *split = &nodes[node];
    builder->columns[depth] = split->column;
    const int earlier = earlier_depth(builder, depth);
    const double before = earlier < 0 ? 1 : builder->shares[earlier];
    for (int right = 0; right < 2; right++) {
        const forest_node *child = &nodes[split->left + right];
        if (builder->edge_count == INT32_MAX)
            return FAIL(STAVE_ERROR_INPUT, "the model has too many nodes to compute contributions; "
                                           "use fewer or smaller trees");
        TRY(RESERVE(builder->edges, builder->edge_capacity, builder->edge_count + 1));
        builder->edges[builder->edge_count] = tabulate(builder, before, child_share(split, child));
        builder->shares[depth] = before * child_share(split, child);
        walk_step step = {builder->split_of[builder->first + node],
                          (int32_t)builder->edge_count++,
                          child->value,
                          (int8_t)depth,
                          (int8_t)earlier,
                          child->column < 0 ? MOVE_TO_LEAF : MOVE_DOWN,
                          (uint8_t)right};
        builder->steps[builder->step_count++] = step;
        if (child->column < 0) continue;
        TRY(add_steps(builder, split->left + right, depth + 1));
        step.move = MOVE_UP;
        builder->steps[builder->step_count++] = step;
    }
    return STAVE_OK;
}

typedef struct {
    double mean, largest; // of the leaves' values
    int columns;          // the most columns on one path that are not split on above the subtree
} subtree;

// NOLINTNEXTLINE(misc-no-recursion): as above.
static subtree summarize_subtree(plan_builder *builder, int64_t node, int depth) {
    const forest_node *nodes = builder->model->nodes + builder->first, *split = &nodes[node];
    if (split->column < 0) return (subtree){split->value, fabsf(split->value), 0};
    builder->columns[depth] = split->column;
    const subtree left = summarize_subtree(builder, split->left, depth + 1),
                  right = summarize_subtree(builder, split->left + 1, depth + 1);
    return (subtree){left.mean * child_share(split, &nodes[split->left]) +
                         right.mean * child_share(split, &nodes[split->left + 1]),
                     fmax(left.largest, right.largest),
                     (int)max_i64(left.columns, right.columns) +
                         (earlier_depth(builder, depth) < 0)};
}

// Plans a tree's walks. Quadrature with n points is exact for a path of 2n columns.
static stave_status add_tree(plan_builder *builder, int64_t tree, double *bound) {
    const forest *model = builder->model;
    builder->first = model->tree_start[tree];
    const subtree whole = summarize_subtree(builder, 0, 0);
    builder->bias[tree % model->outputs] += whole.mean;
    *bound += whole.largest;
    const int walks = (int)divide_up(whole.columns, (int64_t)2 * POINTS);
    for (int walk = 0; walk < walks; walk++) {
        double(*rule)[MOST_POINTS] = builder->rules[walks - 1];
        if (rule[1][0] == 0) gauss_legendre(walks * POINTS, rule[0], rule[1]);
        builder->at = rule[0] + (int64_t)walk * POINTS;
        builder->weights = rule[1] + (int64_t)walk * POINTS;
        const int64_t first = builder->step_count,
                      nodes = model->tree_start[tree + 1] - builder->first;
        TRY(RESERVE(builder->steps, builder->step_capacity, first + 2 * nodes));
        TRY(RESERVE(builder->walks, builder->walk_capacity, builder->plan->walk_count + 1));
        TRY(add_steps(builder, 0, 0));
        builder->walks[builder->plan->walk_count++] =
            (tree_walk){first, builder->step_count, tree % model->outputs};
    }
    return STAVE_OK;
}

static stave_status number_splits(plan_builder *builder) {
    const forest *model = builder->model;
    const bool by_rank = forest_is_part(model);
    contrib_plan *plan = builder->plan;
    const int64_t nodes = model->tree_start[model->trees];
    TRY(ALLOCATE(builder->split_node, nodes));
    TRY(ALLOCATE(builder->split_group, nodes));
    TRY(ALLOCATE(builder->split_of, nodes));
    TRY(ALLOCATE(builder->group_of, plan->width));
    for (int32_t item = 0; item < plan->width - 1; item++)
        builder->group_of[item] = by_rank ? item : builder->map->feature[item];
    for (int64_t t = 0; t < model->trees; t++)
        for (int64_t i = model->tree_start[t]; i < model->tree_start[t + 1]; i++) {
            const int32_t column = model->nodes[i].column;
            if (column < 0) continue;
            builder->split_node[plan->splits] = builder->map->root[t] + i - model->tree_start[t];
            builder->split_group[plan->splits] =
                by_rank ? forest_part_of_column(model, column) : builder->map->feature[column];
            builder->split_of[i] = (int32_t)plan->splits++;
        }
    return STAVE_OK;
}

static stave_status upload(device *dev, const plan_builder *builder, int64_t features) {
    contrib_plan *plan = builder->plan;
    TRY(DEVICE_UPLOAD(dev, plan, plan->split_node, builder->split_node, plan->splits));
    TRY(DEVICE_UPLOAD(dev, plan, plan->split_group, builder->split_group, plan->splits));
    TRY(DEVICE_UPLOAD(dev, plan, plan->group_of, builder->group_of, plan->width));
    TRY(DEVICE_UPLOAD(dev, plan, plan->bias, builder->bias, plan->outputs));
    TRY(DEVICE_UPLOAD(dev, plan, plan->edges, builder->edges, builder->edge_count));
    TRY(DEVICE_UPLOAD(dev, plan, plan->steps, builder->steps, builder->step_count));
    TRY(DEVICE_UPLOAD(dev, plan, plan->walks, builder->walks, plan->walk_count));
    const int64_t sums = plan->outputs * plan->groups,
                  row_bytes = 4 * features + plan->splits / 8 + 8 * sums + 1;
    plan->most_rows = clamp_i64(PIECE_BYTES / row_bytes / 64 * 64, 64, PIECE_ROWS);
    TRY(DEVICE_ALLOCATE(dev, plan, plan->cells, plan->most_rows * features));
    TRY(DEVICE_ALLOCATE(dev, plan, plan->sides, plan->most_rows / 32 * plan->splits));
    return DEVICE_ALLOCATE(dev, plan, plan->sums, plan->most_rows * sums);
}

static stave_status fill(plan_builder *builder) {
    const forest *model = builder->model;
    TRY(number_splits(builder));
    TRY(DUPLICATE(builder->bias, model->base_margin, model->outputs));
    double bound = 0;
    for (int64_t t = 0; t < model->trees && forest_has_leaf_values(model); t++)
        TRY(add_tree(builder, t, &bound));
    builder->plan->scale = power_of_two(SUM_BITS - (bound > 0 ? ilogb(bound) + 1 : 0));
    return STAVE_OK;
}

stave_status contrib_plan_build(device *dev, const forest *model, const forest_layout *layout,
                                const used_features *map, contrib_plan *plan) {
    if (layout->depth > MOST_CONTRIB_DEPTH)
        return FAIL(STAVE_ERROR_INPUT,
                    "the model has a tree of depth %lld, and the limit for contributions is %d; "
                    "train with a lower --max-depth",
                    (long long)layout->depth, MOST_CONTRIB_DEPTH);
    const int parts = forest_part_count(model);
    *plan = (contrib_plan){.groups = parts ? parts : layout->features,
                           .outputs = model->outputs,
                           .width = 1 + (parts ? parts : model->columns)};
    plan_builder builder = {.model = model, .map = map, .plan = plan};
    stave_status status = fill(&builder);
    if (!status) status = upload(dev, &builder, layout->features);
    free(builder.split_node);
    free(builder.split_group);
    free(builder.group_of);
    free(builder.split_of);
    free(builder.bias);
    free(builder.edges);
    free(builder.steps);
    free(builder.walks);
    return status;
}
