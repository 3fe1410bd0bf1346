// The option table and its parser.
#include <stdio.h>
#include <string.h>

#include "base/spelling.h"
#include "harness.h"
#include "options/options.h"
#include "options/peers.h"
#include "options/table.h"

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
    for (int i = 0; i < peer_rule_count; i++)
        count += !peer_rules[i].values && spelling_listed(name, peer_rules[i].names);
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
    static const char *const bad[][2] = {{"max-depth", "-2"},
                                         {"max-bins", "1"},
                                         {"max-bins", "65537"},
                                         {"quantile", "1"},
                                         {"rounds", "-1"},
                                         {"rounds", ""},
                                         {"rounds", "0x10"},
                                         {"rounds", "10 "},
                                         {"seed", "1e30"},
                                         {"l2", "nan"},
                                         {"l2", "inf"},
                                         {"l1", "1e999"},
                                         {"timeout", "0"},
                                         {"device", ""},
                                         {"learning-rate", "0"},
                                         {"comm", "mpi nccl"},
                                         {"seed", "9223372036854775808"}};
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

// Sets each name=value of a list separated by spaces, and checks the result.
static stave_status set_all(stave_options *options, const char *settings) {
    char text[256], *rest = text;
    (void)snprintf(text, sizeof text, "%s", settings);
    options_init(options);
    for (char *value; (value = strsep(&rest, " "));) {
        const char *name = strsep(&value, "=");
        TRY(options_set(options, name, value));
    }
    return options_check(options);
}

START_TEST(a_setting_that_cannot_take_effect_is_refused_with_the_reason) {
    static const char *const cases[][2] = {
        {"quantile=0.5", "--quantile has no effect unless --objective is reg:quantileerror"},
        {"goss-top=0.3", "--goss-top has no effect without --sampling goss"},
        {"boosting=goss subsample=0.5", "--subsample has no effect with --sampling goss"},
        {"sampling=goss top_rate=0.95", "add up to more than 1"},
        {"bagging_fraction=0.5 bagging_freq=0", "turns bagging off"},
        {"bagging_freq=5", "--subsample-every has no effect"},
        {"objective=multiclass scale_pos_weight=2", "--positive-weight has no effect"},
        {"margin=m base_score=0.5", "--base-score has no effect"},
        {"objective=regression alpha=0.9", "the L1 penalty is --l1"},
        {"objective=quantile alpha=2", "below 1"},
        {"alpha=1 reg_alpha=2", "--alpha stands for --l1 here, which is given too"},
        {"booster=dart", "--booster dart is not supported: Stave boosts plain trees"},
        {"linear_tree=true", "--linear_tree true is not supported"},
        {"min_data_per_group=100", "--cat-smoothing"},
        {"sigmoid=2", "slope 1"},
        {"sampling_method=gradient_based", "--sampling goss"},
        {"objective=rank:pairwise", "rank:ndcg"},
        {"categorical_feature=0,2", "LightGBM's indices skip the label's column"},
        {"extra_tres=false", "did you mean --extra-trees?"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        stave_options options;
        ASSERT_FAILS(set_all(&options, cases[i][0]), STAVE_ERROR_USAGE, cases[i][1]);
        options_clear(&options);
    }
}
END_TEST

START_TEST(a_peers_harmless_setting_is_accepted) {
    stave_options options;
    ASSERT_OK(set_all(&options, "booster=gbtree tree_method=hist verbosity=2 sigmoid=1.0 n_jobs=-1 "
                                "extra_trees=False scale_pos_weight=1 subsample_freq=0 "
                                "num_class=1 boosting_type=goss subsample=1.0"));
    ck_assert(options.sampling == SAMPLING_GOSS && options.subsample_every == 1);
    ASSERT_OK(set_all(&options, "label_column=name:y ignore_column=name:a,b"));
    ck_assert_str_eq(options.label, "y");
    ck_assert_str_eq(options.ignore, "a,b");
    options_clear(&options);
}
END_TEST

START_TEST(alpha_follows_the_library_that_spells_the_objective_in_any_order) {
    stave_options options;
    ASSERT_OK(set_all(&options, "alpha=0.25 objective=quantile"));
    ck_assert(options.quantile == 0.25 && options.l1 == 0);
    ASSERT_OK(set_all(&options, "objective=huber alpha=3 lambda_l1=2"));
    ck_assert(options.huber_delta == 3 && options.l1 == 2);
    ASSERT_OK(set_all(&options, "objective=quantile alpha=0.25 objective=reg:quantileerror"));
    ck_assert(options.quantile == 0.5 && options.l1 == 0.25);
    ASSERT_OK(options_unset(&options, "alpha"));
    ck_assert(options.l1 == 0);
}
END_TEST

START_TEST(lightgbms_name_for_the_leaf_limit_grows_by_leaf_unless_told_otherwise) {
    stave_options options;
    ASSERT_OK(set_all(&options, "num_leaves=63"));
    ck_assert_int_eq(options.grow, GROW_BY_LEAF);
    ASSERT_OK(set_all(&options, "max_leaves=63"));
    ck_assert_int_eq(options.grow, GROW_BY_DEPTH);
    ASSERT_OK(set_all(&options, "grow=depth num_leaves=63"));
    ck_assert_int_eq(options.grow, GROW_BY_DEPTH);
}
END_TEST

START_TEST(an_unset_option_is_at_its_default_and_a_copy_is_its_own) {
    stave_options options, copy;
    ck_assert_int_eq(set_all(&options, "label=y goss-top=0.3"), STAVE_ERROR_USAGE);
    ASSERT_OK(options_copy(&copy, &options));
    ASSERT_OK(options_unset(&options, "top_rate"));
    ASSERT_OK(options_unset(&options, "label"));
    ASSERT_OK(options_check(&options));
    ck_assert(options.goss_top == 0.2 && !options.label && options_given(&copy, "goss-top"));
    ck_assert_str_eq(copy.label, "y");
    options_clear(&copy);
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
    tcase_add_test(tests, a_setting_that_cannot_take_effect_is_refused_with_the_reason);
    tcase_add_test(tests, a_peers_harmless_setting_is_accepted);
    tcase_add_test(tests, alpha_follows_the_library_that_spells_the_objective_in_any_order);
    tcase_add_test(tests, lightgbms_name_for_the_leaf_limit_grows_by_leaf_unless_told_otherwise);
    tcase_add_test(tests, an_unset_option_is_at_its_default_and_a_copy_is_its_own);
}
