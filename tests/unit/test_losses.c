// Each objective's loss against its textbook formula, and its gradients against finite differences.
#include "base/spelling.h"
#include "harness.h"
#include "metric/list.h"
#include "row_losses.h"

typedef struct {
    loss_rule rule;
    double targets[3];
    double slope_factor; // the loss's slope over the gradient
    bool newton;         // the hessian is the gradient's slope
} loss_case;

static const loss_case CASES[] = {
    {{OBJECTIVE_SQUARED_ERROR, .parameter = 0}, {-3, 0, 8}, 2, true},
    {{OBJECTIVE_LOGISTIC, .parameter = 0}, {0, 1, 1}, 1, true},
    {{OBJECTIVE_CROSS_ENTROPY, .parameter = 0}, {0, 0.3, 1}, 1, true},
    {{OBJECTIVE_ABSOLUTE_ERROR, .parameter = 0}, {-3, 0, 8}, 1, false},
    {{OBJECTIVE_QUANTILE, .parameter = 0.9}, {-3, 0, 8}, 1, false},
    {{OBJECTIVE_MAPE, .parameter = 0}, {-3, 0.5, 8}, 1, false},
    {{OBJECTIVE_HUBER, .parameter = 1.5}, {-3, 0, 8}, 1, false},
    {{OBJECTIVE_PSEUDO_HUBER, .parameter = 1.5}, {-3, 0, 8}, 1, false},
    {{OBJECTIVE_FAIR, .parameter = 1.5}, {-3, 0, 8}, 1, false},
    {{OBJECTIVE_FAIR, .parameter = 3e4}, {-3, 0, 8}, 1, false},
    {{OBJECTIVE_POISSON, .parameter = 0}, {0, 1, 8}, 2, false},
    {{OBJECTIVE_GAMMA, .parameter = 0}, {0.01, 1, 8}, 2, false},
    {{OBJECTIVE_TWEEDIE, .parameter = 1.3}, {0, 0.5, 8}, 2, true},
    {{OBJECTIVE_TWEEDIE, .parameter = 1.95}, {0, 0.5, 8}, 2, false},
};
static const double MARGINS[] = {-4.1, -0.7, 0.2, 1.1, 5.3};

static double textbook_loss(loss_rule rule, double margin, double y) {
    const double e = margin - y, a = rule.parameter, mean = exp(margin), p = mean / (1 + mean);
    switch (rule.kind) {
    case OBJECTIVE_LOGISTIC:
    case OBJECTIVE_CROSS_ENTROPY:
        return -y * log(p) - (1 - y) * log(1 - p);
    case OBJECTIVE_ABSOLUTE_ERROR:
        return fabs(e);
    case OBJECTIVE_QUANTILE:
        return fmax(-a * e, (1 - a) * e);
    case OBJECTIVE_MAPE:
        return fabs(e) / fmax(1, fabs(y));
    case OBJECTIVE_HUBER:
        return fabs(e) < a ? e * e / 2 : a * (fabs(e) - a / 2);
    case OBJECTIVE_PSEUDO_HUBER:
        return a * a * (hypot(1, e / a) - 1);
    case OBJECTIVE_FAIR:
        return a * a * (fabs(e) / a - log1p(fabs(e) / a));
    case OBJECTIVE_POISSON:
        return 2 * ((y > 0 ? y * log(y / mean) : 0) - y + mean);
    case OBJECTIVE_GAMMA:
        return 2 * (log(mean / y) + y / mean - 1);
    case OBJECTIVE_TWEEDIE:
        return 2 * (pow(y, 2 - a) / ((1 - a) * (2 - a)) - y * pow(mean, 1 - a) / (1 - a) +
                    pow(mean, 2 - a) / (2 - a));
    default:
        return e * e;
    }
}

static void assert_near(double got, double wanted, double tolerance) {
    ck_assert_double_eq_tol(got, wanted, tolerance * (1 + fabs(wanted)));
}

START_TEST(gradients_are_the_slopes_of_the_textbook_loss) {
    const loss_case *test = &CASES[_i];
    const double step = 1e-4;
    for (int i = 0; i < 15; i++) {
        const double margin = MARGINS[i / 3], y = test->targets[i % 3];
        const loss_terms at = row_terms(test->rule, margin, y);
        const loss_terms before = row_terms(test->rule, margin - step, y);
        const loss_terms after = row_terms(test->rule, margin + step, y);
        assert_near(at.loss, textbook_loss(test->rule, margin, y), 1e-9);
        assert_near(test->slope_factor * at.g, (after.loss - before.loss) / (2 * step), 1e-6);
        ck_assert_double_gt(at.h, 0);
        if (test->newton) assert_near(at.h, (after.g - before.g) / (2 * step), 1e-6);
    }
}
END_TEST

// This and the next test run on every row of the table of objectives.
START_TEST(every_gradient_is_the_slope_of_its_loss_or_of_half_of_it) {
    if (!has_row_loss(_i) || has_output_per_class(_i) || is_survival(_i)) return;
    stave_options defaults;
    options_init(&defaults);
    const loss_rule rule = loss_rule_for(_i, &defaults);
    const label_range allowed = objective_of(_i)->labels;
    const double labels[] = {-3, 0, 1, 8}, step = 1e-4;
    double factor = 0;
    for (int i = 0; i < 12; i++) {
        const double margin = MARGINS[2 + i / 4], y = labels[i % 4];
        if (allowed.demand && (y < allowed.least || y > allowed.most)) continue;
        const loss_terms at = row_terms(rule, margin, y);
        const double slope =
            (row_terms(rule, margin + step, y).loss - row_terms(rule, margin - step, y).loss) /
            (2 * step);
        if (factor == 0 && at.g != 0) factor = slope / at.g > 1.5 ? 2 : 1;
        assert_near(factor * at.g, slope, 1e-6);
        ck_assert_double_gt(at.h, 0);
    }
    ck_assert_double_gt(factor, 0);
}
END_TEST

START_TEST(every_row_names_a_real_option_and_metric_and_has_spellings_of_its_own) {
    const objective_info *info = objective_info_of(_i);
    ck_assert_int_eq(strcspn(info->spellings, " "), strlen(info->name));
    ck_assert(spelling_listed(info->name, info->spellings));
    stave_options options;
    options_init(&options);
    ASSERT_OK(options_set(&options, "objective", info->name));
    ck_assert_int_eq(options.objective, _i);
    if (info->parameter) ASSERT_OK(options_unset(&options, info->parameter));
    metric measure;
    ck_assert_int_eq(metric_of_objective(&options, &measure), info->metric != NULL);
}
END_TEST

START_TEST(a_step_lowers_the_loss_however_far_the_label_is) {
    const loss_rule rules[] = {
        {OBJECTIVE_PSEUDO_HUBER, .parameter = 1}, {OBJECTIVE_FAIR, .parameter = 1},
        {OBJECTIVE_POISSON, .parameter = 0},      {OBJECTIVE_TWEEDIE, .parameter = 1.01},
        {OBJECTIVE_TWEEDIE, .parameter = 1.5},    {OBJECTIVE_GAMMA, .parameter = 0}};
    const double targets[] = {1e-9, 1e-4, 0.5, 3, 30, 1e4, 1e9};
    for (int i = 0; i < 7; i++) {
        const loss_terms at = row_terms(rules[_i], 0, targets[i]);
        const double rate = link_of(rules[_i].kind) == LINK_EXP ? 1 : 0.49;
        ck_assert_double_lt(row_terms(rules[_i], -rate * at.g / at.h, targets[i]).loss, at.loss);
    }
}
END_TEST

START_TEST(terms_are_finite_at_any_margin) {
    const double margins[] = {-1e39, -800, 800, 1e39};
    for (int i = 0; i < 12; i++) {
        const loss_terms at = row_terms(CASES[_i].rule, margins[i / 3], CASES[_i].targets[i % 3]);
        ck_assert(isfinite(at.loss) && isfinite(at.g) && isfinite(at.h));
    }
}
END_TEST

START_TEST(each_class_has_its_slope_times_the_rows_and_the_classs_weight) {
    const loss_rule rule = {_i ? OBJECTIVE_SOFTMAX : OBJECTIVE_ONE_AGAINST_ALL, .parameter = 0};
    const float target = 1, weight = 3;
    const double factors[] = {1, 5, 1}, step = 1e-3, redundancy = _i ? 1.5 : 1;
    double margins[] = {0.3, -1.2, 2};
    gradient gradients[3];
    const gradient_pass pass = {rule,    1,       3,       &target,
                                &weight, factors, margins, .gradients = gradients};
    gradient_range range = {0};
    const double loss = row_loss(rule, margins, 3, target);
    ck_assert_double_eq(evaluate_row(&pass, rule.kind, 0, &range), weight * loss);
    assert_near(loss,
                _i ? log(exp(0.3) + exp(-1.2) + exp(2)) + 1.2
                   : log1p(exp(0.3)) + log1p(exp(1.2)) + log1p(exp(2)),
                1e-12);
    for (int k = 0; k < 3; k++) {
        margins[k] -= step;
        const double before = row_loss(rule, margins, 3, target);
        margins[k] += 2 * step;
        const double after = row_loss(rule, margins, 3, target);
        margins[k] -= step;
        assert_near(gradients[k].g, 15 * (after - before) / (2 * step), 1e-5);
        assert_near(gradients[k].h, 15 * redundancy * (after - 2 * loss + before) / (step * step),
                    1e-5);
    }
}
END_TEST

void add_tests(TCase *tests) {
    const int count = sizeof CASES / sizeof *CASES;
    tcase_add_loop_test(tests, gradients_are_the_slopes_of_the_textbook_loss, 0, count);
    tcase_add_loop_test(tests, every_gradient_is_the_slope_of_its_loss_or_of_half_of_it, 0,
                        OBJECTIVE_KINDS);
    tcase_add_loop_test(tests,
                        every_row_names_a_real_option_and_metric_and_has_spellings_of_its_own, 0,
                        OBJECTIVE_KINDS);
    tcase_add_loop_test(tests, a_step_lowers_the_loss_however_far_the_label_is, 0, 6);
    tcase_add_loop_test(tests, terms_are_finite_at_any_margin, 0, count);
    tcase_add_loop_test(tests, each_class_has_its_slope_times_the_rows_and_the_classs_weight, 0, 2);
}
