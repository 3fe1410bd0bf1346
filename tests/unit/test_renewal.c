// Renewed leaf values against quantiles found by sorting.
#include "gradient_rig.h"

typedef struct {
    objective_kind kind;
    int64_t rows, leaves;
    int levels;      // distinct labels; 0 for many
    int most_weight; // weights are whole, from 0 to this; 0 leaves them all 1
    double quantile, subsample;
} scenario;

// The number of leaves decides the width of a digit: 8, 4 and 2 bits are all here.
static const scenario SCENARIOS[] = {
    {OBJECTIVE_ABSOLUTE_ERROR, 1, 1, 0, 0, 0.5, 1},
    {OBJECTIVE_ABSOLUTE_ERROR, 30000, 1, 0, 0, 0.5, 1},
    {OBJECTIVE_ABSOLUTE_ERROR, 30001, 40, 3, 0, 0.5, 1},
    {OBJECTIVE_ABSOLUTE_ERROR, 9000, 3000, 0, 3, 0.5, 0.6},
    {OBJECTIVE_QUANTILE, 20000, 200, 0, 1000, 0.875, 1},
    {OBJECTIVE_QUANTILE, 30000, 20000, 7, 2, 0.25, 1},
    {OBJECTIVE_QUANTILE, 5000, 9, 0, 0, 1e-9, 1},
    {OBJECTIVE_MAPE, 5000, 100, 9, 4, 0.5, 1},
};

typedef struct {
    int32_t leaf;
    float residual;
    double weight;
} sorted_row;

static int by_leaf_and_residual(const void *a, const void *b) {
    const sorted_row *x = a, *y = b;
    if (x->leaf != y->leaf) return x->leaf - y->leaf;
    return (x->residual > y->residual) - (x->residual < y->residual);
}

static double quantile_of_sorted(const sorted_row *rows, int64_t count, double share) {
    double total = 0, through = 0;
    for (int64_t i = 0; i < count; i++) total += rows[i].weight;
    for (int64_t i = 0;; i++) {
        through += rows[i].weight;
        if (through > share * total) return rows[i].residual;
        if (through == share * total) return ((double)rows[i].residual + rows[i + 1].residual) / 2;
    }
}

static gradient_rig draw_rig(const scenario *shape, int32_t *leaves) {
    gradient_rig rig = make_rig(shape->kind, shape->rows);
    rig.options.quantile = shape->quantile;
    rig.options.subsample = shape->subsample;
    for (int64_t row = 0; row < rig.rows; row++) {
        const double grade = floor(uniform(1, row) * shape->levels);
        const double any = (uniform(1, row) - 0.4) * exp2(40 * uniform(2, row) - 20);
        // MAPE's labels are powers of two, so that its weights add up exactly here too.
        rig.labels.values[row] = shape->kind == OBJECTIVE_MAPE ? exp2(grade - 2)
                                 : shape->levels               ? grade - 1
                                                               : (float)any;
        rig.margins[row] = shape->levels && shape->kind != OBJECTIVE_MAPE ? 0 : uniform(3, row);
        if (shape->most_weight)
            rig.weights[row] = (float)floor(uniform(4, row) * (shape->most_weight + 1));
        leaves[row] = (int32_t)(uniform(5, row) * (double)shape->leaves);
    }
    return rig;
}

static quantile *renew(gradient_rig *rig, const int32_t *leaves, int64_t count) {
    renewal work;
    quantile *found;
    ASSERT_OK(ALLOCATE(found, count));
    ASSERT_OK(renewal_open(&work, &rig->data, &rig->scored, rig->maker.pass.rule, count + 5));
    device_copy(test_device(), work.leaves, leaves, rig->rows * sizeof *leaves);
    renewal_find(&work, &rig->maker, count);
    device_copy(test_device(), found, work.search.found, count * sizeof *found);
    ASSERT_OK(device_wait(test_device()));
    renewal_close(&work);
    return found;
}

START_TEST(a_leafs_value_is_the_weighted_quantile_of_its_residuals) {
    const scenario *shape = &SCENARIOS[_i];
    int32_t *leaves;
    sorted_row *rows;
    ASSERT_OK(ALLOCATE(leaves, shape->rows));
    ASSERT_OK(ALLOCATE(rows, shape->rows));
    gradient_rig rig = draw_rig(shape, leaves);
    run_rig(&rig, test_comm(), 0);
    quantile *found = renew(&rig, leaves, shape->leaves);
    int64_t count = 0, wrong = 0;
    for (int64_t row = 0; row < rig.rows; row++) {
        const double label = rig.labels.values[row];
        const double divisor = shape->kind == OBJECTIVE_MAPE ? fmax(1, label) : 1;
        if (rig.gradients[row].h > 0)
            rows[count++] = (sorted_row){leaves[row], (float)(label - rig.margins[row]),
                                         rig.weights[row] / divisor};
    }
    qsort(rows, count, sizeof *rows, by_leaf_and_residual);
    for (int64_t leaf = 0, begin = 0, end = 0; leaf < shape->leaves; leaf++, begin = end) {
        while (end < count && rows[end].leaf == leaf) end++;
        wrong += (end > begin) != (found[leaf].tied > 0);
        if (end > begin)
            wrong += renewed_value(found[leaf]) !=
                     quantile_of_sorted(rows + begin, end - begin, shape->quantile);
    }
    ck_assert_int_gt(count, 0);
    ck_assert_int_eq(wrong, 0);
    free(found);
    free(rows);
    free(leaves);
    free_rig(&rig);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_leafs_value_is_the_weighted_quantile_of_its_residuals, 0,
                        sizeof SCENARIOS / sizeof *SCENARIOS);
}
