// Ranking gradients against plain loops over all pairs of a query's rows.
#include "gradient_rig.h"

enum { MOST_ROWS = 1500 };
static const int64_t SIZES[] = {2, 1, 2, 3, 29, 30, 31, 59, 60, 61, 4, MOST_ROWS, 300};
enum { QUERIES = sizeof SIZES / sizeof *SIZES };

typedef struct {
    int64_t depth;
    int grades;
    double margin_range;
    int margin_levels; // 0 for many
    bool weighted;
} scenario;

static const scenario SCENARIOS[] = {
    {30, 5, 0, 0, false},     {30, 5, 4, 0, false},   {1, 2, 4, 3, true},
    {100000, 61, 9, 0, true}, {7, 3, 3000, 0, false},
};

static gradient_rig draw_rig(objective_kind kind, const scenario *shape) {
    int64_t rows = 0;
    for (int i = 0; i < QUERIES; i++) rows += SIZES[i];
    gradient_rig rig = make_rig(kind, rows);
    rig.options.rank_depth = shape->depth;
    rig.groups = QUERIES;
    for (int i = 0; i < QUERIES; i++) rig.group_start[i + 1] = rig.group_start[i] + SIZES[i];
    for (int64_t row = 0; row < rows; row++) {
        const double draw = uniform(1, row), levels = shape->margin_levels;
        rig.margins[row] = (float)(shape->margin_range * (levels ? floor(draw * levels) : draw));
        rig.labels.values[row] = floor(uniform(2, row) * shape->grades);
        if (shape->weighted) rig.weights[row] = (float)floor(3 * uniform(3, row));
    }
    const double first_labels[] = {0, 0, 1, 1, 0};
    memcpy(rig.labels.values, first_labels, sizeof first_labels);
    for (int64_t row = 5; shape->weighted && row < 8; row++) rig.weights[row] = 0; // a whole query
    return rig;
}

// One query's rows that have weight, and the gradients that they should get before it.
typedef struct {
    int64_t count, rows[MOST_ROWS];
    double margins[MOST_ROWS], gains[MOST_ROWS], g[MOST_ROWS], h[MOST_ROWS];
} plain_query;

// The discount of a row's place by `values`. Ties keep their order.
static double discount_by(const plain_query *query, const double *values, int64_t i) {
    int64_t place = 0;
    for (int64_t j = 0; j < query->count; j++)
        place += values[j] > values[i] || (values[j] == values[i] && j < i);
    return 1 / log2((double)place + 2);
}

static void plain_lambdarank(plain_query *query, int64_t depth) {
    const double least = 1 / log2((double)depth + 1), *margins = query->margins;
    double ideal = 0, pull = 0, discounts[MOST_ROWS];
    bool flat = true;
    for (int64_t i = 0; i < query->count; i++) {
        const double best = discount_by(query, query->gains, i);
        if (best >= least) ideal += best * query->gains[i];
        discounts[i] = discount_by(query, margins, i);
        flat = flat && margins[i] == margins[0];
    }
    for (int64_t i = 0; i < query->count; i++)
        for (int64_t j = 0; j < query->count; j++) {
            if (query->gains[i] <= query->gains[j] || fmax(discounts[i], discounts[j]) < least)
                continue;
            const double lead = margins[i] - margins[j], wrong = 1 / (1 + exp(lead));
            const double change = (query->gains[i] - query->gains[j]) *
                                  fabs(discounts[i] - discounts[j]) / ideal /
                                  (flat ? 1 : 0.01 + fabs(lead));
            query->g[i] -= wrong * change;
            query->g[j] += wrong * change;
            query->h[i] += wrong * (1 - wrong) * change;
            query->h[j] += wrong * (1 - wrong) * change;
            pull += 2 * wrong * change;
        }
    for (int64_t i = 0; pull > 0 && i < query->count; i++) {
        query->g[i] *= log1p(pull) / log(2) / pull;
        query->h[i] *= log1p(pull) / log(2) / pull;
    }
}

// The cross-entropy's gradient v, plus Sv and SSv, where S[i][j] = share[i] / (1 - share[j]) off
// the diagonal.
static void plain_xendcg(plain_query *query, uint64_t key) {
    double shares[MOST_ROWS], terms[3][MOST_ROWS] = {0}, odds = 0, gain = 0;
    for (int64_t i = 0; i < query->count; i++) {
        odds += exp(query->margins[i]);
        gain += query->gains[i] += uniform(key, query->rows[i]);
    }
    for (int64_t i = 0; i < query->count; i++) {
        shares[i] = exp(query->margins[i]) / odds;
        terms[0][i] = shares[i] - query->gains[i] / gain;
        query->h[i] = shares[i] * (1 - shares[i]);
    }
    for (int term = 0; term < 3; term++)
        for (int64_t i = 0; i < query->count; i++) {
            for (int64_t j = 0; term && j < query->count; j++)
                if (j != i) terms[term][i] += shares[i] * terms[term - 1][j] / (1 - shares[j]);
            query->g[i] += terms[term][i];
        }
}

static bool is_near(double got, double wanted) {
    return fabs(got - wanted) <= 1e-6 * fabs(wanted) + 1e-11;
}

static int64_t wrong_rows(const gradient_rig *rig, int64_t index, int64_t round) {
    plain_query query = {0};
    int64_t wrong = 0;
    for (int64_t row = rig->group_start[index]; row < rig->group_start[index + 1]; row++) {
        if (rig->weights[row] == 0) {
            wrong += rig->gradients[row].g != 0 || rig->gradients[row].h != 0;
            continue;
        }
        query.rows[query.count] = row;
        query.margins[query.count] = rig->margins[row];
        query.gains[query.count++] = exp2(rig->labels.values[row]) - 1;
    }
    if (rig->options.objective == OBJECTIVE_LAMBDARANK)
        plain_lambdarank(&query, rig->options.rank_depth);
    else
        plain_xendcg(&query, random_key(0, RANDOM_RANKING, round));
    for (int64_t i = 0; i < query.count; i++) {
        const gradient got = rig->gradients[query.rows[i]];
        const double weight = rig->weights[query.rows[i]];
        wrong += !is_near(got.g, weight * query.g[i]) || !is_near(got.h, weight * query.h[i]) ||
                 got.h <= 0;
    }
    return wrong;
}

START_TEST(gradients_are_those_of_plain_loops) {
    gradient_rig rig =
        draw_rig(_i % 2 ? OBJECTIVE_XENDCG : OBJECTIVE_LAMBDARANK, &SCENARIOS[_i / 2]);
    run_rig_on_both(&rig, 4);
    for (int64_t index = 0; index < QUERIES; index++)
        ck_assert_msg(!wrong_rows(&rig, index, 4), "query %d is wrong", (int)index);
    free_rig(&rig);
}
END_TEST

START_TEST(xendcg_stays_small_where_one_row_takes_all_the_odds) {
    gradient_rig rig = draw_rig(OBJECTIVE_XENDCG, &SCENARIOS[4]);
    run_rig_on_both(&rig, 0);
    int64_t wild = 0;
    for (int64_t row = 0; row < rig.rows; row++)
        wild += !(fabsf(rig.gradients[row].g) <= 3 && rig.gradients[row].h > 0);
    ck_assert_int_eq(wild, 0);
    free_rig(&rig);
}
END_TEST

// Work on every pair would take hours.
START_TEST(one_query_may_have_a_million_rows) {
    gradient_rig rig = make_rig(_i ? OBJECTIVE_XENDCG : OBJECTIVE_LAMBDARANK, 1000000);
    rig.groups = 1;
    rig.group_start[1] = rig.rows;
    for (int64_t row = 0; row < rig.rows; row++) {
        rig.margins[row] = uniform(1, row);
        rig.labels.values[row] = row % 100 ? 0 : 3;
    }
    run_rig(&rig, test_comm(), 0);
    double total = 0, size = 0;
    int64_t wrong_way = 0;
    for (int64_t row = 0; row < rig.rows; row++) {
        total += rig.gradients[row].g;
        size += fabsf(rig.gradients[row].g);
        wrong_way += rig.labels.values[row] > 0 && rig.gradients[row].g >= 0;
    }
    ck_assert_int_eq(wrong_way, 0);
    ck_assert_double_lt(fabs(total), 1e-5 * size);
    free_rig(&rig);
}
END_TEST

void add_tests(TCase *tests) {
    // The plain XE-NDCG cannot take the last scenario's margins.
    tcase_add_loop_test(tests, gradients_are_those_of_plain_loops, 0, 9);
    tcase_add_test(tests, xendcg_stays_small_where_one_row_takes_all_the_odds);
    tcase_add_loop_test(tests, one_query_may_have_a_million_rows, 0, 2);
}
