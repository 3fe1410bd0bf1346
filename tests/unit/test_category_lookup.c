// Finding a category by another spelling of its number, date or time.
#include "data/table/category/datetime.h"
#include "data/table/category/lookup.h"
#include "harness.h"

static int32_t find(const char *word, const char *const *words, int64_t count, bool stored_number) {
    category_lookup known = {0};
    ASSERT_OK(lookup_fill(&known, &(categories){count, NULL, (char **)words}));
    number_word number;
    ck_assert(!stored_number || number_word_read(whole_word(word), &number));
    const int32_t code = stored_number ? lookup_find_number(&known, &number)
                                       : lookup_find_word(&known, whole_word(word));
    lookup_clear(&known);
    return code;
}

START_TEST(text_keeps_its_zeros_and_a_stored_number_goes_by_its_value) {
    static const char *const words[] = {"003", "03", "07", "1", "1.10", "x"};
    ck_assert_int_eq(find("1.0", words, 6, false), 3);
    ck_assert_int_eq(find("01", words, 6, false), NO_CATEGORY);
    ck_assert_int_eq(find("7", words, 6, false), NO_CATEGORY);
    ck_assert_int_eq(find("1.1", words, 6, false), NO_CATEGORY);
    ck_assert_int_eq(find("7", words, 6, true), 2);
    ck_assert_int_eq(find("1.1", words, 6, true), 4);
    ck_assert_int_eq(find("3", words, 6, true), NO_CATEGORY);
}
END_TEST

START_TEST(large_integers_keep_every_digit) {
    static const char *const words[] = {"-9223372036854775807", "18446744073709551615.0"};
    ck_assert_int_eq(find("018446744073709551615", words, 2, false), 1);
    ck_assert_int_eq(find("18446744073709551614", words, 2, false), NO_CATEGORY);
    ck_assert_str_eq(number_word_of(0x1p64, integer_remainder(UINT64_MAX, false)).text,
                     "18446744073709551615");
    ck_assert_str_eq(number_word_of(-0x1p63, integer_remainder(0x8000000000000001U, true)).text,
                     words[0]);
}
END_TEST

START_TEST(a_time_is_found_by_its_instant) {
    static const char *const words[] = {"08:30:00.5", "2024-01-01 05:00:00+09", "2024-03-01"};
    ck_assert_int_eq(find("08:30:00.500000", words, 3, false), 0);
    ck_assert_int_eq(find("2023-12-31T20:00:00Z", words, 3, false), 1);
    ck_assert_int_eq(find("2024-03-01 00:00:00.000", words, 3, false), 2);
    static const char *const others[] = {"2024-02-30", "2024-03-01 ", "2024-03-01 00:00:00.",
                                         "2024-03-01 00:00:00.000000001", "08:30:00.5+"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        ck_assert_int_eq(find(others[i], words, 3, false), NO_CATEGORY);
}
END_TEST

START_TEST(dates_are_written_and_read_by_the_gregorian_calendar) {
    char text[DATETIME_BYTES];
    datetime_format(datetime_from_ticks(-1, 86400000), 3, text);
    ck_assert_str_eq(text, "1969-12-31 23:59:59.999");
    datetime_format(datetime_from_ticks(11016, 1), DATE_ALONE, text);
    ck_assert_str_eq(text, "2000-02-29");
    int64_t wrong = 0;
    for (int64_t day = -719162; day <= 2932896; day += 37) { // the years 1 to 9999
        datetime read;
        const int length = datetime_format(datetime_from_ticks(day, 1), DATE_ALONE, text);
        wrong += !datetime_parse(text, text + length, &read) || read.days != day;
    }
    ck_assert_int_eq(wrong, 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, text_keeps_its_zeros_and_a_stored_number_goes_by_its_value);
    tcase_add_test(tests, large_integers_keep_every_digit);
    tcase_add_test(tests, a_time_is_found_by_its_instant);
    tcase_add_test(tests, dates_are_written_and_read_by_the_gregorian_calendar);
}
