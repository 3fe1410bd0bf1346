// Training on shapes that reach each variant of each kernel. Every model is checked against sums
// worked out here from the raw values, and against the model that one CPU thread trains.
// Ranks: 2
#include "boost/boost.h"
#include "objective/table.h"
#include "tables.h"

typedef struct {
    const char *name;
    int64_t rows, columns;
    int classes; // 0 for regression
    int depth;
    int levels; // distinct values a column; 0 for many, and -1 for a mix
    double gaps, outlier, weight_range, pool_mib;
    int64_t least_nodes; // of the first tree
} scenario;

static const scenario SCENARIOS[] = {
    {"one row", 1, 3, 0, 3, .least_nodes = 1},
    {"two planes, for few rows", 333, 5, 2, 4, .gaps = 0.2, .least_nodes = 15},
    {"one plane, in several stretches", 70001, 28, 2, 5, .least_nodes = 50},
    {"three planes, for an outlier", 9001, 7, 0, 4, .outlier = 1e12, .least_nodes = 7},
    {"weights of all sizes", 6000, 9, 2, 4, .gaps = 0.5, .weight_range = 30, .least_nodes = 7},
    {"trees side by side", 5003, 70, 5, 3, .levels = -1, .gaps = 0.1, .least_nodes = 15},
    {"short tiles, with no copy by column", 4500, 700, 0, 5, .levels = 3, .least_nodes = 60},
    {"mixed tiles, with no copy by column", 700, 300, 3, 4, .levels = -1, .least_nodes = 15},
    {"a pool that runs out", 8000, 40, 3, 5, .gaps = 0.3, .pool_mib = 0.8, .least_nodes = 50},
    {"more nodes than are tallied", 40000, 6, 0, 18, .levels = 16, .least_nodes = 20000},
};

static made_table draw_table(const scenario *shape) {
    made_table made = make_table(shape->rows, shape->columns);
    if (shape->weight_range > 0) ASSERT_OK(ALLOCATE(made.weights, made.rows));
    for (int64_t row = 0; row < made.rows; row++) {
        double signal = 0.05 * uniform(3, row);
        for (int64_t c = 0, at = row * made.columns; c < made.columns; c++, at++) {
            const int64_t levels = shape->levels < 0 ? 2 + c * c / 40 : shape->levels;
            const double value = uniform(1, at);
            made.values[at] = (float)(levels ? floor(value * (double)levels) : value);
            if (uniform(2, at) < shape->gaps) made.values[at] = NAN;
            if (c % (made.columns / 6 + 1) == 0) signal += value;
        }
        made.labels[row] = shape->classes ? fmod(floor(signal * 2), shape->classes) : signal;
        if (made.weights)
            made.weights[row] = row % 9 ? exp2(shape->weight_range * uniform(4, row)) : 0;
    }
    made.labels[made.rows / 2] += shape->outlier;
    return made;
}

static stave_options options_for(const scenario *shape) {
    stave_options options = test_options();
    options.objective = !shape->classes       ? OBJECTIVE_SQUARED_ERROR
                        : shape->classes == 2 ? OBJECTIVE_LOGISTIC
                                              : OBJECTIVE_SOFTMAX;
    options.rounds = 2;
    options.max_depth = shape->depth;
    options.l2 = shape->depth > 10 ? 0 : 1;
    options.histogram_memory = shape->pool_mib;
    return options;
}

static int keep_metric(void *context, const stave_progress *progress) {
    *(double *)context = progress->value;
    return 0;
}

static forest *train(comm *ranks, const made_table *made, const stave_options *options,
                     double *metric) {
    shard *data = shard_of(ranks, made, options);
    forest *model;
    ASSERT_OK(stave_train(data, options, keep_metric, metric, &model));
    shard_free(data);
    return model;
}

static int64_t leaf_of(const forest *model, int64_t tree, const float *row) {
    const forest_node *nodes = model->nodes + model->tree_start[tree];
    int64_t at = 0;
    while (nodes[at].column >= 0) {
        const float value = row[nodes[at].column];
        at = nodes[at].left +
             !(isnan(value) ? nodes[at].missing_left : value <= nodes[at].threshold);
    }
    return model->tree_start[tree] + at;
}

typedef struct {
    double g, h, size; // size is the sum of the gradients' magnitudes
} leaf_sums;

// Takes a row through the model round by round, adds to its leaves' sums, and returns its loss.
static double replay_row(const forest *model, const float *row, double label, double weight,
                         leaf_sums *leaves) {
    const int64_t outputs = model->outputs;
    double margins[8] = {0}, predicted[8] = {0};
    memcpy(margins, model->base_margin, outputs * sizeof *margins);
    for (int64_t first = 0;; first += outputs) {
        double sum = outputs == 1;
        for (int64_t k = 0; k < outputs; k++) sum += exp(margins[k]);
        for (int64_t k = 0; k < outputs; k++)
            predicted[k] = model->class_count ? exp(margins[k]) / sum : margins[k];
        if (first == model->trees) break;
        for (int64_t k = 0; k < outputs; k++) {
            const double p = predicted[k], g = p - (outputs > 1 ? label == (double)k : label);
            const double factor = outputs > 1 ? (double)outputs / (double)(outputs - 1) : 1;
            const int64_t leaf = leaf_of(model, first + k, row);
            leaves[leaf].g += weight * g;
            leaves[leaf].h += weight * (model->class_count ? factor * p * (1 - p) : 1);
            leaves[leaf].size += weight * fabs(g);
            margins[k] += model->nodes[leaf].value;
        }
    }
    if (!model->class_count) return pow(predicted[0] - label, 2);
    return -log(outputs > 1 ? predicted[(int)label] : label > 0 ? predicted[0] : 1 - predicted[0]);
}

START_TEST(leaves_and_metric_follow_from_the_raw_rows) {
    const scenario *shape = &SCENARIOS[_i];
    made_table made = draw_table(shape);
    const stave_options options = options_for(shape);
    double metric = 0, loss = 0, weights = 0;
    forest *model = train(test_comm(), &made, &options, &metric);
    ck_assert_msg(model->tree_start[1] >= shape->least_nodes, "%s: %lld nodes", shape->name,
                  (long long)model->tree_start[1]);
    leaf_sums *leaves;
    ASSERT_OK(ALLOCATE(leaves, model->tree_start[model->trees]));
    for (int64_t row = 0; row < made.rows; row++) {
        const double weight = made.weights ? (float)made.weights[row] : 1;
        loss += weight * replay_row(model, made.values + row * made.columns,
                                    (float)made.labels[row], weight, leaves);
        weights += weight;
    }
    int64_t wrong = 0;
    for (int64_t i = 0; i < model->tree_start[model->trees]; i++) {
        if (model->nodes[i].column >= 0) continue;
        const double step = options.learning_rate / (leaves[i].h + options.l2);
        wrong += !(fabs(model->nodes[i].value + step * leaves[i].g) <=
                   1e-6 * step * leaves[i].size + 1e-12);
        wrong += !(fabs(model->nodes[i].cover - leaves[i].h) <= 1e-6 * leaves[i].h);
    }
    ck_assert_msg(!wrong, "%s: %lld wrong leaves", shape->name, (long long)wrong);
    const double expected = shape->classes ? loss / weights : sqrt(loss / weights);
    ck_assert_double_le(fabs(metric - expected), 1e-9 * expected);
    free(leaves);
    forest_free(model);
    free_made(&made);
}
END_TEST

START_TEST(the_model_is_that_of_one_cpu_thread_with_a_whole_pool) {
    const scenario *shape = &SCENARIOS[_i];
    made_table made = draw_table(shape);
    stave_options options = options_for(shape);
    double metric = 0, plain_metric = 1;
    forest *model = train(test_comm(), &made, &options, &metric);
    options.device = WANT_CPU;
    options.comm = WANT_ANY_TRANSPORT;
    options.threads = 1;
    options.histogram_memory = 0;
    comm *plain;
    ASSERT_OK(comm_open(&options, &plain));
    forest *expected = train(plain, &made, &options, &plain_metric);
    comm_close(plain);
    const int64_t nodes = expected->tree_start[expected->trees];
    ck_assert_msg(model->tree_start[model->trees] == nodes, "%s: node counts differ", shape->name);
    int64_t differences = 0;
    for (int64_t i = 0; i < nodes; i++) {
        const forest_node a = model->nodes[i], b = expected->nodes[i];
        differences += a.column != b.column || a.left != b.left || a.threshold != b.threshold ||
                       a.value != b.value || a.gain != b.gain || a.cover != b.cover ||
                       a.missing_left != b.missing_left;
    }
    ck_assert_msg(!differences, "%s: %lld nodes differ", shape->name, (long long)differences);
    ck_assert_double_eq(metric, plain_metric);
    forest_free(model);
    forest_free(expected);
    free_made(&made);
}
END_TEST

void add_tests(TCase *tests) {
    const int count = sizeof SCENARIOS / sizeof *SCENARIOS;
    tcase_add_loop_test(tests, leaves_and_metric_follow_from_the_raw_rows, 0, count);
    tcase_add_loop_test(tests, the_model_is_that_of_one_cpu_thread_with_a_whole_pool, 0, count);
}
