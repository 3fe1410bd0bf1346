// Metrics against worked values and plain quadratic sums, and each back end against the CPU's
// bytes.
#include "metric/evaluator.h"
#include "objective/scored_rows.h"
#include "objective/table.h"
#include "tables.h"

// Margins are [outputs][rows].
typedef struct {
    objective_kind objective;
    int64_t rows, outputs;
    double *labels, *margins;
    float *weights;
    int64_t *group_start, groups;
} scene;

static stave_status measure_on(comm *ranks, const scene *set, const char *names, double *values) {
    static char *classes[] = {"0", "1", "2"};
    const forest model = {.objective = set->objective,
                          .outputs = set->outputs,
                          .classes = classes,
                          .class_count =
                              has_classes(set->objective) ? max_i64(set->outputs, 2) : 0};
    const labelled_rows data = {.ranks = ranks,
                                .origin = "the rows",
                                .rows = set->rows,
                                .labels = {.values = set->labels},
                                .weights = set->weights,
                                .group_start = set->group_start,
                                .groups = set->groups,
                                .margins = set->margins,
                                .margin_outputs = set->outputs};
    stave_options options = test_options();
    options.objective = set->objective;
    ASSERT_OK(options_set(&options, "metric", names));
    metric_list list;
    scored_rows rows = {0};
    evaluator eval = {0};
    stave_status status = metrics_choose(&options, &list);
    if (!status) status = scored_rows_open(&rows, &data, &model);
    if (!status) status = evaluator_open(&eval, &list, &data, &rows, set->objective);
    for (int again = 0; !status && again < 2; again++) evaluator_queue(&eval);
    if (!status) status = comm_wait(ranks);
    for (int i = 0; !status && i < list.count; i++) values[i] = evaluator_value(&eval, i);
    evaluator_close(&eval);
    scored_rows_close(&rows);
    options_clear(&options);
    return status;
}

// The values on the back end under test, which must have the bytes of three CPU threads'.
static const double *measure(const scene *set, const char *names) {
    static double values[MAX_METRICS];
    double plain[MAX_METRICS] = {0};
    memset(values, 0, sizeof values);
    ASSERT_OK(measure_on(test_comm(), set, names, values));
    stave_options options = test_options();
    options.device = WANT_CPU;
    options.threads = 3;
    comm *cpu;
    ASSERT_OK(comm_open(&options, &cpu));
    ASSERT_OK(measure_on(cpu, set, names, plain));
    comm_close(cpu);
    ck_assert_mem_eq(values, plain, sizeof plain);
    return values;
}

#define ASSERT_NEAR(value, wanted) ck_assert_double_eq_tol(value, wanted, 1e-11)

// Scores have many ties, a fifth of the weights are zero, and the last query is half of the rows.
static scene random_scene(objective_kind kind, int64_t rows, int64_t outputs, int labels) {
    scene set = {.objective = kind, .rows = rows, .outputs = outputs};
    ASSERT_OK(ALLOCATE(set.labels, rows));
    ASSERT_OK(ALLOCATE(set.margins, rows * outputs));
    ASSERT_OK(ALLOCATE(set.weights, rows));
    ASSERT_OK(ALLOCATE(set.group_start, rows + 1));
    for (int64_t row = 0; row < rows; row++) {
        set.labels[row] = floor(uniform(1, row) * labels);
        set.weights[row] = uniform(2, row) < 0.2 ? 0 : (float)(3 * uniform(3, row));
        for (int64_t k = 0; k < outputs; k++) {
            const double lean = outputs > 1 ? set.labels[row] == (double)k : set.labels[row] / 2;
            set.margins[k * rows + row] = floor(uniform(4 + k, row) * 24) / 8 - 2 + lean;
        }
        if (!row || (row < rows / 2 && uniform(9, row) < 0.2)) set.group_start[set.groups++] = row;
    }
    set.group_start[set.groups] = rows;
    return set;
}

static void free_scene(scene *set) {
    free(set->labels);
    free(set->margins);
    free(set->weights);
    free(set->group_start);
}

START_TEST(two_classes_with_a_tie_give_worked_values) {
    const scene set = {OBJECTIVE_LOGISTIC,
                       4,
                       1,
                       (double[]){0, 0, 1, 1},
                       (double[]){-1, 0, -0.0, 2},
                       .weights = (float[]){1, 3, 2, 2}};
    const double *got = measure(&set, "auc,aucpr,binary_error,error@0.2,logloss,l1");
    ASSERT_NEAR(got[0], (2 * 4 + 2 * 1 + 2 * 3 / 2.0) / 16);
    ASSERT_NEAR(got[1], 0.5 * 1 + 0.5 * 4 / 7);
    ASSERT_NEAR(got[2], 2.0 / 8);
    ASSERT_NEAR(got[3], 4.0 / 8);
    ASSERT_NEAR(got[4], (log1p(exp(-1)) + 5 * log(2) + 2 * log1p(exp(-2))) / 8);
    ASSERT_NEAR(got[5], (1 / (1 + exp(1)) + 5 * 0.5 + 2 / (1 + exp(2))) / 8);
}
END_TEST

START_TEST(r2_gives_a_worked_value_and_needs_labels_that_differ) {
    scene set = {OBJECTIVE_SQUARED_ERROR,      3, 1, (double[]){1, 5, 99}, (double[]){2, 3, 0},
                 .weights = (float[]){3, 1, 0}};
    ASSERT_NEAR(measure(&set, "r2")[0], 1 - (3 * 1 + 4) / (3 * 1 + 9.0));
    set.labels[1] = 1;
    double value;
    ASSERT_FAILS(measure_on(test_comm(), &set, "r2", &value), STAVE_ERROR_INPUT, "that differ");
}
END_TEST

START_TEST(a_loss_is_taken_of_the_prediction_whatever_the_models_link) {
    scene set = {OBJECTIVE_SQUARED_ERROR, 2, 1, (double[]){1, 4}, .margins = (double[]){2, 1}};
    for (int by_logarithm = 0; by_logarithm < 2; by_logarithm++) {
        const double *got =
            measure(&set, "rmse,mse,mae,mape,quantile@0.9,huber@2,mphe,fair,poisson,gamma,tweedie");
        ASSERT_NEAR(got[0], sqrt(5));
        ASSERT_NEAR(got[1], 5);
        ASSERT_NEAR(got[2], 2);
        ASSERT_NEAR(got[3], (1 + 0.75) / 2);
        ASSERT_NEAR(got[4], (0.1 + 2.7) / 2);
        ASSERT_NEAR(got[5], (0.5 + 4) / 2);
        ASSERT_NEAR(got[6], (sqrt(2) + sqrt(10) - 2) / 2);
        ASSERT_NEAR(got[7], (4 - log(8)) / 2);
        ASSERT_NEAR(got[8], (log(0.5) + 1) + (4 * log(4) - 3));
        ASSERT_NEAR(got[9], (log(2) - 0.5) + (3 - log(4)));
        ASSERT_NEAR(got[10], (-4 + 2 / sqrt(2) + 2 * sqrt(2)) + (-8 + 8 + 2));
        set.objective = OBJECTIVE_POISSON;
        for (int row = 0; !by_logarithm && row < 2; row++) set.margins[row] = log(set.margins[row]);
    }
}
END_TEST

START_TEST(a_query_with_no_relevant_row_scores_1_or_on_request_0) {
    const scene set = {
        OBJECTIVE_LAMBDARANK,    5, 1, (double[]){0, 0, 1, 1, 0}, (double[]){1, 2, 3, 4, 5}, NULL,
        (int64_t[]){0, 2, 3, 5}, 3};
    const double *got = measure(&set, "ndcg,ndcg-,ndcg@1,map,map@1-");
    ASSERT_NEAR(got[0], (2 + 1 / log2(3)) / 3);
    ASSERT_NEAR(got[1], (1 + 1 / log2(3)) / 3);
    ASSERT_NEAR(got[2], 2.0 / 3);
    ASSERT_NEAR(got[3], 2.5 / 3);
    ASSERT_NEAR(got[4], 1.0 / 3);
}
END_TEST

static double plain_score(const scene *set, int64_t k, int64_t row) {
    const double margin = set->margins[k * set->rows + row];
    if (set->objective != OBJECTIVE_SOFTMAX) return margin;
    return softmax(margin, softmax_norm_of(set->margins + row, set->rows, set->outputs));
}

// Adds one class's AUC and average precision, times its weight, by going over all pairs.
static double add_plain_curves(const scene *set, int64_t k, double totals[2]) {
    const double label = set->outputs > 1 ? (double)k : 1;
    double *scores, weight = 0;
    ASSERT_OK(ALLOCATE(scores, set->rows));
    for (int64_t row = 0; row < set->rows; row++) scores[row] = plain_score(set, k, row);
    for (int64_t i = 0; i < set->rows; i++) {
        if (set->labels[i] != label || set->weights[i] == 0) continue;
        double others = 0, beaten = 0, called = 0, right = 0;
        for (int64_t j = 0; j < set->rows; j++) {
            const double w = set->weights[j], other = set->labels[j] != label;
            others += w * other;
            beaten += w * other * (scores[j] < scores[i] ? 1 : scores[j] == scores[i] ? 0.5 : 0);
            called += w * (scores[j] >= scores[i]);
            right += w * (1 - other) * (scores[j] >= scores[i]);
        }
        totals[0] += set->weights[i] * beaten / others;
        totals[1] += set->weights[i] * right / called;
        weight += set->weights[i];
    }
    free(scores);
    return weight;
}

START_TEST(auc_and_average_precision_equal_sums_over_all_pairs) {
    const objective_kind kinds[] = {OBJECTIVE_LOGISTIC, OBJECTIVE_SOFTMAX,
                                    OBJECTIVE_ONE_AGAINST_ALL, OBJECTIVE_SOFTMAX};
    scene set = random_scene(kinds[_i], 1100, _i ? 3 : 1, _i % 3 ? 3 : 2); // the last lacks a class
    double totals[2] = {0}, weight = 0;
    for (int64_t k = 0; k < set.outputs; k++) weight += add_plain_curves(&set, k, totals);
    const double *got = measure(&set, "auc,average_precision");
    ASSERT_NEAR(got[0], totals[0] / weight);
    ASSERT_NEAR(got[1], totals[1] / weight);
    free_scene(&set);
}
END_TEST

START_TEST(many_classes_give_worked_losses_and_errors) {
    scene set = {OBJECTIVE_SOFTMAX, 2, 3, (double[]){1, 2},
                 .margins = (double[]){0, 0, 0, 0, 0, 1}};
    const double *got = measure(&set, "mlogloss,merror");
    ASSERT_NEAR(got[0], (log(3) + log(2 + exp(1)) - 1) / 2);
    ASSERT_NEAR(got[1], 0.5); // a tie goes to the first class
    set.objective = OBJECTIVE_ONE_AGAINST_ALL;
    got = measure(&set, "multi_logloss,ova-logloss");
    ASSERT_NEAR(got[0], (log(3) + log(2 + exp(-1))) / 2);
    ASSERT_NEAR(got[1], (5 * log(2) + log1p(exp(-1))) / 2);
}
END_TEST

// A row's place in the best order of its query's rows that have weight.
static int64_t rows_with_better_labels(const scene *set, int64_t query, int64_t row) {
    const double *labels = set->labels;
    int64_t count = 0;
    for (int64_t j = set->group_start[query]; j < set->group_start[query + 1]; j++)
        count += set->weights[j] > 0 &&
                 (labels[j] > labels[row] || (labels[j] == labels[row] && j < row));
    return count;
}

// Adds a row's terms, as their means over the places that it could have among the rows of its
// score.
static void add_plain_row(const scene *set, int64_t query, int64_t row, int64_t cutoff,
                          double *gained, double *precision) {
    double above = 0, relevant_above = 0, tied = 0, relevant_tied = 0;
    for (int64_t j = set->group_start[query]; j < set->group_start[query + 1]; j++) {
        if (set->weights[j] == 0 || j == row) continue;
        above += set->margins[j] > set->margins[row];
        relevant_above += set->margins[j] > set->margins[row] && set->labels[j] > 0;
        tied += set->margins[j] == set->margins[row];
        relevant_tied += set->margins[j] == set->margins[row] && set->labels[j] > 0;
    }
    for (int ahead = 0; ahead <= tied && above + ahead < (double)cutoff; ahead++) {
        const double place = above + ahead + 1, share = 1 / (tied + 1);
        *gained += share * (exp2(set->labels[row]) - 1) / log2(place + 1);
        *precision += share * (relevant_above + 1 + ahead * relevant_tied / fmax(tied, 1)) / place;
    }
}

static double add_plain_query(const scene *set, int64_t query, int64_t cutoff, double totals[2]) {
    double gained = 0, best = 0, precision = 0, relevant = 0, weight = 0, present = 0;
    for (int64_t row = set->group_start[query]; row < set->group_start[query + 1]; row++) {
        if (set->weights[row] == 0) continue;
        const double gain = exp2(set->labels[row]) - 1;
        const int64_t ideal = rows_with_better_labels(set, query, row);
        if (ideal < cutoff) best += gain / log2((double)ideal + 2);
        if (gain > 0) add_plain_row(set, query, row, cutoff, &gained, &precision);
        relevant += gain > 0;
        weight += set->weights[row];
        present++;
    }
    weight /= fmax(present, 1);
    totals[0] += weight * (relevant > 0 ? gained / best : 1);
    totals[1] += weight * (relevant > 0 ? precision / fmin(relevant, (double)cutoff) : 1);
    return weight;
}

START_TEST(ndcg_and_map_equal_plain_counts_in_small_and_large_queries) {
    scene set = random_scene(OBJECTIVE_LAMBDARANK, 2500, 1, _i ? 61 : 3);
    const double *got = measure(&set, "ndcg@3,map@3,ndcg,map");
    for (int64_t whole = 0; whole < 2; whole++) {
        double totals[2] = {0}, weight = 0;
        for (int64_t query = 0; query < set.groups; query++)
            weight += add_plain_query(&set, query, whole ? set.rows : 3, totals);
        ASSERT_NEAR(got[2 * whole], totals[0] / weight);
        ASSERT_NEAR(got[2 * whole + 1], totals[1] / weight);
    }
    memcpy(set.margins, set.labels, (size_t)set.rows * sizeof *set.margins);
    set.groups = 1;
    set.group_start[1] = set.rows;
    got = measure(&set, "ndcg");
    ck_assert(got[0] <= 1 && got[0] > 1 - 1e-12);
    free_scene(&set);
}
END_TEST

START_TEST(tied_rows_score_the_mean_over_all_their_orders) {
    const char *names = "ndcg@3,map@3,ndcg,map";
    double margins[] = {9, 0, 0, 0, 0, -9}, means[4] = {0};
    scene set = {OBJECTIVE_LAMBDARANK, 6, 1, (double[]){1, 3, 0, 2, 0, 1}, margins, NULL,
                 (int64_t[]){0, 6},    1};
    for (int order = 0; order < 256; order++) {
        int taken = 0;
        for (int i = 0; i < 4; i++) {
            margins[1 + i] = order >> 2 * i & 3;
            taken |= 1 << (order >> 2 * i & 3);
        }
        if (taken != 15) continue; // it is not one of the 24 orders
        const double *got = measure(&set, names);
        for (int i = 0; i < 4; i++) means[i] += got[i] / 24;
    }
    for (int i = 0; i < 4; i++) margins[1 + i] = 0;
    const double *got = measure(&set, names);
    for (int i = 0; i < 4; i++) ASSERT_NEAR(got[i], means[i]);
}
END_TEST

START_TEST(rows_of_weight_zero_change_no_bit_in_a_set_that_threads_share) {
    scene set = random_scene(OBJECTIVE_LOGISTIC, 70001, 1, 2);
    const char *names = "auc,aucpr,ndcg@5,map,logloss,error";
    double before[MAX_METRICS];
    memcpy(before, measure(&set, names), sizeof before);
    for (int64_t row = 0; row < set.rows; row++) {
        if (set.weights[row] > 0) continue;
        set.labels[row] = 1 - set.labels[row];
        set.margins[row] = 1e300 * (uniform(5, row) - 0.5);
    }
    ck_assert_mem_eq(measure(&set, names), before, sizeof before);
    free_scene(&set);
}
END_TEST

START_TEST(a_light_class_counts_beside_a_heavy_one) {
    const scene set = {OBJECTIVE_LOGISTIC,
                       4,
                       1,
                       (double[]){0, 1, 0, 1},
                       (double[]){1, 2, 3, 4},
                       .weights = (float[]){1e12F, 1e-12F, 1e12F, 1e-12F}};
    ASSERT_NEAR(measure(&set, "auc")[0], 0.75);
}
END_TEST

START_TEST(a_metric_that_is_misspelt_or_does_not_suit_is_refused) {
    double values[MAX_METRICS];
    scene set = {OBJECTIVE_SQUARED_ERROR, 2, 1, (double[]){1, -2.5}, .margins = (double[6]){0}};
    const char *const cases[][2] = {
        {"acu", "did you mean auc?"},
        {"rmsle", "not supported"},
        {"ndcg@0", "a whole cut-off"},
        {"rmse@2", "takes no parameter"},
        {"auc-", "only ndcg and map"},
        {"mlogloss", "an output for each class"},
        {"auc", "row 2: for the metric auc a label must be from 0 to 1"},
        {"poisson", "0 or more, not -2.5"},
        {"ndcg", "from 0 to 60"},
        {"map", "needs queries"}};
    for (int i = 0; i < 10; i++)
        ASSERT_FAILS(measure_on(test_comm(), &set, cases[i][0], values),
                     i < 6 ? STAVE_ERROR_USAGE : STAVE_ERROR_INPUT, cases[i][1]);
    set.labels[1] = 1;
    ASSERT_FAILS(measure_on(test_comm(), &set, "auc", values), STAVE_ERROR_INPUT, "two classes");
    set.objective = OBJECTIVE_SOFTMAX;
    set.outputs = 3;
    ASSERT_FAILS(measure_on(test_comm(), &set, "rmse", values), STAVE_ERROR_USAGE, "one output");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, two_classes_with_a_tie_give_worked_values);
    tcase_add_test(tests, r2_gives_a_worked_value_and_needs_labels_that_differ);
    tcase_add_test(tests, a_loss_is_taken_of_the_prediction_whatever_the_models_link);
    tcase_add_test(tests, a_query_with_no_relevant_row_scores_1_or_on_request_0);
    tcase_add_loop_test(tests, auc_and_average_precision_equal_sums_over_all_pairs, 0, 4);
    tcase_add_test(tests, many_classes_give_worked_losses_and_errors);
    tcase_add_loop_test(tests, ndcg_and_map_equal_plain_counts_in_small_and_large_queries, 0, 2);
    tcase_add_test(tests, tied_rows_score_the_mean_over_all_their_orders);
    tcase_add_test(tests, rows_of_weight_zero_change_no_bit_in_a_set_that_threads_share);
    tcase_add_test(tests, a_light_class_counts_beside_a_heavy_one);
    tcase_add_test(tests, a_metric_that_is_misspelt_or_does_not_suit_is_refused);
}
