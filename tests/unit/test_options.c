// The option table and its parser.
#include <stdio.h>
#include <string.h>

#include "base/option_table.h"
#include "base/spelling.h"
#include "harness.h"

START_TEST(each_default_parses_and_is_written_as_it_is_typed) {
    stave_options options;
    options_init(&options);
    for (int i = 0; i < option_count; i++) {
        const option_entry *entry = &option_table[i];
        if (entry->type == OPTION_TEXT) continue;
        char text[64];
        option_format(entry, &options, text, sizeof text);
        ck_assert_str_eq(text, entry->about.default_value);
        ASSERT_OK(options_set(&options, entry->about.name, text));
    }
}
END_TEST

static int meanings_of(const char *name) {
    int count = 0;
    for (int i = 0; i < option_count; i++)
        count += spelling_listed(name, option_table[i].about.name) +
                 spelling_listed(name, option_table[i].about.aliases);
    for (int i = 0; i < refused_option_count; i++)
        count += spelling_listed(name, refused_options[i].names);
    return count;
}

START_TEST(no_name_has_two_meanings) {
    for (int i = 0; i < option_count; i++) {
        const stave_option *about = &option_table[i].about;
        char names[512], *rest = names;
        ck_assert_int_lt(snprintf(names, sizeof names, "%s %s", about->name, about->aliases), 512);
        for (const char *name; (name = strsep(&rest, " ")) && *name;)
            ck_assert_msg(meanings_of(name) == 1, "--%s", name);
    }
}
END_TEST

START_TEST(the_ends_of_each_range_are_accepted) {
    stave_options options;
    options_init(&options);
    ASSERT_OK(options_set(&options, "max-depth", "30"));
    ASSERT_OK(options_set(&options, "max_bin", "2"));
    ASSERT_OK(options_set(&options, "rounds", "1e3"));
    ASSERT_OK(options_set(&options, "seed", "9223372036854775807"));
    ck_assert(options.max_depth == 30 && options.max_bins == 2 && options.rounds == 1000);
    ck_assert(options.seed == INT64_MAX);
}
END_TEST

START_TEST(a_bad_value_is_refused_by_name_and_changes_nothing) {
    static const char *const bad[][2] = {{"max-depth", "0"},   {"max-bins", "1"},
                                         {"max-bins", "257"},  {"rounds", "-1"},
                                         {"rounds", ""},       {"rounds", "0x10"},
                                         {"rounds", "10 "},    {"seed", "1e30"},
                                         {"l2", "nan"},        {"l2", "inf"},
                                         {"l1", "1e999"},      {"timeout", "0"},
                                         {"device", ""},       {"learning-rate", "0"},
                                         {"comm", "mpi nccl"}, {"seed", "9223372036854775808"}};
    stave_options options;
    options_init(&options);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        const option_entry *entry;
        char text[64];
        ASSERT_FAILS(options_set(&options, bad[i][0], bad[i][1]), STAVE_ERROR_USAGE, bad[i][0]);
        ASSERT_OK(option_find(bad[i][0], &entry));
        option_format(entry, &options, text, sizeof text);
        ck_assert_str_eq(text, entry->about.default_value);
    }
}
END_TEST

START_TEST(text_is_copied_and_replaced) {
    stave_options options;
    options_init(&options);
    char name[] = "price";
    ASSERT_OK(options_set(&options, "label", "y"));
    ASSERT_OK(options_set(&options, "label", name));
    name[0] = 'x';
    ck_assert_str_eq(options.label, "price");
    options_clear(&options);
}
END_TEST

START_TEST(only_a_near_name_is_suggested) {
    const option_entry *entry;
    ASSERT_FAILS(option_find("depth", &entry), STAVE_ERROR_USAGE, "did you mean --max-depth?");
    ASSERT_FAILS(option_find("lamda", &entry), STAVE_ERROR_USAGE, "did you mean --lambda?");
    ck_assert_int_eq(option_find("colour", &entry), STAVE_ERROR_USAGE);
    ck_assert_str_eq(status_message(), "unknown option --colour");
}
END_TEST

START_TEST(the_library_refuses_the_programs_own_options) {
    stave_options options;
    options_init(&options);
    ASSERT_FAILS(options_set(&options, "data", "t.csv"), STAVE_ERROR_USAGE, "stave program");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, each_default_parses_and_is_written_as_it_is_typed);
    tcase_add_test(tests, no_name_has_two_meanings);
    tcase_add_test(tests, the_ends_of_each_range_are_accepted);
    tcase_add_test(tests, a_bad_value_is_refused_by_name_and_changes_nothing);
    tcase_add_test(tests, text_is_copied_and_replaced);
    tcase_add_test(tests, only_a_near_name_is_suggested);
    tcase_add_test(tests, the_library_refuses_the_programs_own_options);
}
