// The shared arithmetic against the C library's, and numbers to and from text.
#include "base/arithmetic.h"
#include "base/number.h"
#include "base/random.h"
#include "harness.h"

static double uniform(uint64_t counter) {
    return (double)(random_draw(1, counter) >> 11) * 0x1p-53;
}

START_TEST(exp_is_within_three_units_in_the_last_place) {
    double worst = 0;
    for (int i = 0; i < 200000; i++) {
        const double x = (uniform(i) - 0.5) * (i % 2 ? 1400 : 8);
        worst = fmax(worst, fabs(exact_exp(x) / exp(x) - 1));
    }
    ck_assert_double_le(worst, 3 * DBL_EPSILON);
    ck_assert_double_eq(exact_exp(0), 1);
    ck_assert(exact_exp(-1e300) > 0 && isfinite(exact_exp(1e300)));
}
END_TEST

START_TEST(log_is_within_three_units_in_the_last_place) {
    double worst = 0;
    for (int i = 0; i < 200000; i++) {
        const double x = exp((uniform(i) - 0.5) * (i % 2 ? 1400 : 2));
        worst = fmax(worst, fabs(exact_log(x) / log(x) - 1));
    }
    ck_assert_double_le(worst, 3 * DBL_EPSILON);
    ck_assert_double_eq(exact_log(1), 0);
}
END_TEST

START_TEST(values_beyond_float32_saturate) {
    ck_assert_float_eq(saturate(1e39), FLT_MAX);
    ck_assert_float_eq(saturate(-INFINITY), -FLT_MAX);
    ck_assert_float_eq(saturate(3.4e38), 3.4e38F);
    ck_assert_float_nan(saturate(NAN));
}
END_TEST

static double parsed(const char *text) {
    double value = -1;
    ck_assert_ptr_eq(number_parse(text, text + strlen(text), &value), text + strlen(text));
    return value;
}

START_TEST(formatted_numbers_read_back_exactly) {
    for (int i = 0; i < 2000; i++) {
        const double value = (uniform(i) - 0.5) * exp(1400 * (uniform(~i) - 0.5));
        char text[NUMBER_BYTES];
        number_format(value, text);
        ck_assert_double_eq(parsed(text), value);
    }
}
END_TEST

START_TEST(numbers_out_of_range_become_infinite_or_zero) {
    ck_assert_double_eq(parsed("+1.5"), 1.5);
    ck_assert_double_eq(parsed("-1e999"), -INFINITY);
    ck_assert_double_eq(parsed("1e-999"), 0);
    const char *signs = "+-1";
    double value;
    ck_assert_ptr_null(number_parse(signs, signs + 3, &value));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, exp_is_within_three_units_in_the_last_place);
    tcase_add_test(tests, log_is_within_three_units_in_the_last_place);
    tcase_add_test(tests, values_beyond_float32_saturate);
    tcase_add_test(tests, formatted_numbers_read_back_exactly);
    tcase_add_test(tests, numbers_out_of_range_become_infinite_or_zero);
}
