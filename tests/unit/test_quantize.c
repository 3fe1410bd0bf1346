// Gradients as integers and as digits.
#include <stdlib.h>

#include "harness.h"
#include "tree/grow.h"

static gradient_scale scale_of(gradient largest, int bits) {
    gradient_range range = {0};
    range_note(&range, largest);
    return scale_for(range, bits);
}

START_TEST(rounding_keeps_the_sum_of_gradients_below_one_unit) {
    const gradient_scale scale = scale_of((gradient){1, 1}, 16);
    const gradient small = {(float)(-0.3 / scale.g), (float)(1.25 / scale.h)};
    sums total = {0, 0};
    for (int row = 0; row < 1000000; row++)
        total = sums_plus(total, round_at_random(small, scale, 7, row));
    ck_assert_int_le(llabs(total.g + 300000), 2000); // about four standard deviations
    ck_assert_int_le(llabs(total.h - 1250000), 2000);
}
END_TEST

START_TEST(a_hessian_is_zero_only_if_it_was) {
    const gradient_scale scale = scale_of((gradient){1e12F, 1e12F}, 16);
    ck_assert_int_eq(round_at_random((gradient){0, 1e-12F}, scale, 7, 0).h, 1);
    ck_assert_int_eq(round_to_nearest((gradient){0, 1e-12F}, scale).h, 1);
    ck_assert_int_eq(round_at_random((gradient){0, 0}, scale, 7, 0).h, 0);
}
END_TEST

START_TEST(digits_add_up_to_the_integers_even_at_the_limits) {
    const int digits = _i, bits = GRADIENT_DIGIT_BITS * digits - (digits > 1);
    const float largest = nextafterf(2, 0);
    const gradient_scale scale = scale_of((gradient){largest, largest}, bits);
    for (int i = -500; i <= 500; i++) {
        const float value = largest * ((float)i / 500);
        const sums whole = round_at_random((gradient){value, fabsf(value)}, scale, 7, i);
        uint32_t words[MAX_GRADIENT_DIGITS] = {0};
        store_digits(whole, digits, words, 1);
        sums rebuilt = {0, 0};
        for (int digit = digits - 1; digit >= 0; digit--)
            rebuilt = (sums){rebuilt.g * 65536 + digit_g(words[digit]),
                             rebuilt.h * 65536 + digit_h(words[digit])};
        ck_assert(rebuilt.g == whole.g && rebuilt.h == whole.h);
        ck_assert_double_le(fabs((double)whole.g - value * scale.g), 1);
    }
}
END_TEST

START_TEST(an_outlier_adds_digits) {
    const float outliers[] = {5, 1e6F, 1e10F};
    gradient_range range = {0};
    for (int row = 0; row < 10000; row++) range_note(&range, (gradient){row % 2 ? 1 : -0.5F, 1});
    range_note(&range, (gradient){outliers[_i], 1});
    ck_assert_int_eq(digits_for(range_spread(range), 10001), _i + 1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, rounding_keeps_the_sum_of_gradients_below_one_unit);
    tcase_add_test(tests, a_hessian_is_zero_only_if_it_was);
    tcase_add_loop_test(tests, digits_add_up_to_the_integers_even_at_the_limits, 1,
                        MAX_GRADIENT_DIGITS + 1);
    tcase_add_loop_test(tests, an_outlier_adds_digits, 0, 3);
}
