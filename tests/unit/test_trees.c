// Each way of growing a tree, on shapes that reach its kernels. A model is checked against its raw
// rows, and against what one CPU thread trains with a whole pool and other storage.
// Ranks: 2
// Shared memory: 99 64
#include <stdio.h>

#include "boost/trainer.h"
#include "objective/table.h"
#include "tables.h"

typedef struct {
    const char *options; // name=value, separated by spaces
    int64_t rows, columns;
    int classes;    // 0 for regression
    int levels;     // distinct values a column; 0 for many
    int categories; // in every third column
    double zeros, gaps;
    storage_option storage;
    int64_t least_leaves, most_leaves; // of the first tree
    int joined_kb; // a GPU with this much shared memory joins its columns: see joined_columns.h
} scenario;

static const scenario SCENARIOS[] = {
    {"grow=leaf max-leaves=50", 9000, 40, 3, .gaps = 0.1, .least_leaves = 50, .most_leaves = 50},
    {"grow=leaf max-leaves=40 histogram-memory=1", 5000, 9, .least_leaves = 40, .most_leaves = 40},
    {"max-leaves=11", 700, 5, 2, .least_leaves = 11, .most_leaves = 11},
    {"grow=leaf min-leaf-rows=900", 150000, 4, .least_leaves = 31, .most_leaves = 31},
    {"min-leaf-rows=25 subsample=0.6", 3000, 70, 0, 5, .least_leaves = 20},
    {"min-leaf-rows=9 max-depth=4", 3000, 300, .zeros = 0.98, .storage = STORE_ENTRIES,
     .least_leaves = 5},
    {"subsample=0.3 max-depth=4", 250000, 3, 2, .gaps = 0.2, .least_leaves = 16},
    {"monotone=0:1,3:-1 path-smoothing=5 max-leaf-step=0.5", 5000, 7, .least_leaves = 20},
    {"monotone=0:-1 objective=l1 max-depth=4", 900, 4, .least_leaves = 8},
    {"colsample=0.3 max-depth=4", 5000, 200, 3, .categories = 9, .least_leaves = 10},
    {"colsample=0.5 colsample-level=0.9 colsample-node=0.7", 900, 80, .least_leaves = 20},
    {"interactions=[0,1,2],[2,5,7,8] max-depth=4", 900, 40, .least_leaves = 10},
    {"max-depth=4", 6000, 7, 2, .categories = 3, .gaps = 0.2, .least_leaves = 10},
    {"max-depth=4 min-leaf-rows=3", 6000, 7, 3, .categories = 200, .gaps = 0.1, .least_leaves = 10},
    {"max-depth=4 cat-max-left=900 histogram-memory=1", 20000, 4, .categories = 3000,
     .least_leaves = 10},
    {"max-depth=3 min-leaf-rows=5", 30001, 4, .categories = 3000, .gaps = 0.1, .least_leaves = 5},
    {"max-depth=3 cat-max-left=2000", 30001, 10, .categories = 9000, .least_leaves = 5},
    {"max-depth=3", 140001, 29, .categories = 7, .least_leaves = 8},
    {"max-depth=14 l2=0 rounds=1", 30001, 2, .least_leaves = 5000},
    {"max-depth=17 l2=0 rounds=1 subsample=0.9", 40003, 2, .gaps = 0.01, .least_leaves = 5000},
    {"max-depth=4 max-bins=1024", 9000, 12, .gaps = 0.1, .least_leaves = 16, .joined_kb = 99},
    {"max-depth=4 max-bins=20000 monotone=0:1 subsample=0.9", 30000, 3, .least_leaves = 10},
    {"max-depth=5 colsample=0.5 histogram-memory=0.5", 5000, 600, 3, 40, 20, 0.9, 0.01,
     STORE_ENTRIES, .least_leaves = 5},
    {"max-depth=4 colsample=0.2", 700, 1100, 3, 3, 3, .gaps = 0.1, .storage = STORE_TWO_BITS,
     .least_leaves = 8},
    {"max-depth=3 min-leaf-rows=20 monotone=1:1", 70000, 7, 0, 3, 3, .gaps = 0.1,
     .storage = STORE_TWO_BITS, .least_leaves = 8},
    {"max-depth=5 subsample=0.8 histogram-memory=0.02", 6000, 70, 2, 2, 9,
     .storage = STORE_TWO_BITS, .least_leaves = 16},
    {"max-depth=3", 140001, 9, 0, 3, .storage = STORE_TWO_BITS, .least_leaves = 8},
    {"max-depth=3", 5000, 600, 0, 3, .storage = STORE_TWO_BITS, .least_leaves = 8},
    {"max-depth=18 l2=0 rounds=3", 150001, 2, .least_leaves = 40000},
    {"max-depth=3 max-bins=2000 min-leaf-rows=9", 3001, 19, .gaps = 0.1, .least_leaves = 8,
     .joined_kb = 99},
    {"max-depth=3 max-bins=700 subsample=0.8", 9000, 40, 3, .categories = 9, .least_leaves = 8,
     .joined_kb = 99},
    {"max-depth=5 max-bins=1024 histogram-memory=1", 20000, 7, .least_leaves = 20, .joined_kb = 99},
    {"max-depth=3 max-bins=600 min-leaf-rows=9", 70001, 17, 2, .gaps = 0.1, .least_leaves = 8,
     .joined_kb = 99},
    {"max-depth=4 max-bins=400", 5000, 35, .least_leaves = 16, .joined_kb = 64},
};

static made_table draw_table(const scenario *shape) {
    made_table made = make_table(shape->rows, shape->columns);
    made.storage = shape->storage;
    if (shape->categories) ASSERT_OK(ALLOCATE(made.categorical, made.columns));
    for (int64_t row = 0; row < made.rows; row++) {
        double signal = 0.3 * uniform(3, row);
        for (int64_t c = 0, at = row * made.columns; c < made.columns; c++, at++) {
            const bool categorical = shape->categories && c % 3 == 0;
            const int levels = categorical ? shape->categories : shape->levels;
            double value = uniform(5, at) < shape->zeros ? 0 : uniform(1, at);
            if (levels) value = floor(value * levels);
            made.values[at] = uniform(2, at) < shape->gaps ? NAN : (float)value;
            if (categorical) made.categorical[c] = true;
            if (c < 8) signal += categorical ? uniform(6, (int64_t)value) : value / fmax(levels, 1);
        }
        made.labels[row] = shape->classes ? fmod(floor(signal), shape->classes) : signal;
    }
    return made;
}

static stave_options options_for(const scenario *shape) {
    stave_options options = test_options();
    options.objective = !shape->classes       ? OBJECTIVE_SQUARED_ERROR
                        : shape->classes == 2 ? OBJECTIVE_LOGISTIC
                                              : OBJECTIVE_SOFTMAX;
    options.rounds = 2;
    char name[40], value[60];
    int length = 0;
    for (const char *at = shape->options; sscanf(at, " %39[^=]=%59s%n", name, value, &length) == 2;
         at += length)
        ASSERT_OK(options_set(&options, name, value));
    return options;
}

static int keep_metric(void *context, const stave_progress *progress) {
    *(double *)context = progress->value;
    return 0;
}

static forest *train(comm *ranks, const made_table *made, const stave_options *options,
                     double *reported) {
    shard *data = shard_of(ranks, made, options);
    forest *model;
    ASSERT_OK(stave_train(data, options, keep_metric, reported, &model));
    shard_free(data);
    return model;
}

static int64_t leaf_of(const forest *model, int64_t tree, const float *row) {
    const forest_node *nodes = model->nodes + model->tree_start[tree], *node = nodes;
    while (node->column >= 0) {
        const float value = row[node->column];
        bool left = value <= node->threshold;
        if (forest_splits_by_set(model, node) && !isnan(value)) {
            const categories *known = &model->categories[node->column];
            left = set_has(model->sets + node->set,
                           category_code(known->values, (int32_t)known->count, value));
        }
        node = nodes + node->left + !(isnan(value) ? node->missing_left : left);
    }
    return node - model->nodes;
}

// In a regression on all rows, a leaf's cover is its count of rows. The metric comes from the
// trainer's own routing of rows, idle ones included.
static void check_against_rows(const scenario *shape, const made_table *made,
                               const stave_options *options, const forest *model, double reported) {
    const int64_t nodes = model->tree_start[model->trees];
    int64_t *rows, wrong = 0;
    double loss = 0;
    ASSERT_OK(ALLOCATE(rows, nodes));
    for (int64_t row = 0; row < made->rows; row++) {
        double error = model->base_margin[0] - (float)made->labels[row];
        for (int64_t tree = 0; tree < model->trees; tree++) {
            const int64_t leaf = leaf_of(model, tree, made->values + row * made->columns);
            rows[leaf]++;
            error += model->nodes[leaf].value;
        }
        loss += error * error / (double)made->rows;
    }
    for (int64_t i = 0; i < nodes; i++) {
        if (model->nodes[i].column >= 0) continue;
        const double counted = shape->classes ? (double)rows[i] : model->nodes[i].cover;
        wrong += counted < (double)options->min_leaf_rows || counted > (double)rows[i];
        wrong += options->subsample == 1 && counted != (double)rows[i];
    }
    free(rows);
    ck_assert_msg(!wrong, "%s: %lld wrong leaves", shape->options, (long long)wrong);
    if (options->objective == OBJECTIVE_SQUARED_ERROR)
        ck_assert_double_eq_tol(reported, sqrt(loss), 1e-9);
}

// The joined columns make way for a validation set that comes between rounds, and are made again.
// One of several ranks may have too few columns to join.
static void check_joined(const scenario *shape, const made_table *made,
                         const stave_options *options, const forest *expected) {
    const device *dev = test_device();
    shard *data = shard_of(test_comm(), made, options);
    const bool joins = dev->kind == DEVICE_CUDA &&
                       dev->shared_bytes >= (size_t)shape->joined_kb << 10 && data->columns > 32;
    open_table valid = open_made(test_comm(), made);
    trainer *training;
    ASSERT_OK(trainer_create(data, options, &training));
    const joined_columns *joined = &training->boost.grower.workspace.joined;
    ASSERT_OK(trainer_step(training, NULL));
    ck_assert_int_eq(joined->groups > 0, joins);
    ASSERT_OK(trainer_add_validation(training, valid.source));
    ck_assert_int_eq(joined->groups, 0);
    ASSERT_OK(trainer_run(training, NULL, NULL));
    ASSERT_OK(booster_complete(&training->boost));
    ck_assert_uint_eq(forest_checksum(training->boost.model), forest_checksum(expected));
    ASSERT_OK(grower_join_columns(&training->boost.grower)); // the last trees may have grown ahead
    ck_assert_int_eq(joined->groups > 0, joins);
    trainer_free(training);
    close_made(&valid);
    shard_free(data);
}

START_TEST(trees_fit_their_rows_and_equal_those_of_one_cpu_thread) {
    const scenario *shape = &SCENARIOS[_i];
    made_table made = draw_table(shape);
    stave_options options = options_for(shape);
    double reported = 0, plain_reported = 1;
    forest *model = train(test_comm(), &made, &options, &reported);
    const int64_t leaves = (model->tree_start[1] + 1) / 2;
    ck_assert_msg(leaves >= shape->least_leaves &&
                      (!shape->most_leaves || leaves <= shape->most_leaves),
                  "%s: %lld leaves", shape->options, (long long)leaves);
    ASSERT_OK(forest_check(model));
    check_against_rows(shape, &made, &options, model, reported);
    if (shape->joined_kb) check_joined(shape, &made, &options, model);

    options.device = WANT_CPU;
    options.comm = WANT_ANY_TRANSPORT;
    options.threads = 1;
    options.histogram_memory = 0;
    made.storage = made.storage == STORE_AUTO ? STORE_ENTRIES : STORE_BYTES;
    comm *plain;
    ASSERT_OK(comm_open(&options, &plain));
    forest *expected = train(plain, &made, &options, &plain_reported);
    comm_close(plain);
    ck_assert_msg(forest_checksum(model) == forest_checksum(expected), "%s: the models differ",
                  shape->options);
    ck_assert_double_eq(reported, plain_reported);
    forest_free(model);
    forest_free(expected);
    free_made(&made);
    options_clear(&options);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, trees_fit_their_rows_and_equal_those_of_one_cpu_thread, 0,
                        sizeof SCENARIOS / sizeof *SCENARIOS);
}
