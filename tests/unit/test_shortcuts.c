// The work that a booster starts early or leaves out never changes the model. Changing a booster's
// options makes it forget its earlier rounds, so one that is retuned each round is the reference.
#include "lessons.h"

enum { ROUNDS = 40, NEVER = -1 };

typedef struct {
    int64_t grown_ahead, wrong_scales; // rounds
    int64_t regrown, nodes_grown, levels;
} shortcuts_taken;

static stave_options options_with(objective_kind kind, const char *name, const char *value) {
    stave_options options = lesson_options(kind);
    if (name) ASSERT_OK(options_set(&options, name, value));
    return options;
}

// What the caller does between rounds.
typedef struct {
    int halves_rate, gives_gradients; // before these rounds
} interruptions;

static const interruptions NONE = {NEVER, NEVER};

static void give_gradients(booster *work) {
    double g[LESSON_ROWS], h[LESSON_ROWS];
    for (int64_t row = 0; row < LESSON_ROWS; row++) {
        g[row] = uniform(2, row) - 0.5;
        h[row] = 1;
    }
    ASSERT_OK(booster_round(work, &(caller_gradients){g, h, .doubles = true}, NULL, NULL));
}

static uint32_t train(const shard *data, stave_options options, interruptions caller, bool retunes,
                      shortcuts_taken *taken) {
    booster work;
    ASSERT_OK(booster_open(&work, data, &options, NULL));
    *taken = (shortcuts_taken){0};
    for (int round = 0; round < ROUNDS; round++) {
        if (round == caller.gives_gradients) give_gradients(&work);
        if (round == caller.halves_rate) options.learning_rate /= 2;
        if (round == caller.halves_rate || retunes) ASSERT_OK(booster_retune(&work, &options));
        const int64_t steady = work.steady_rounds, regrown = work.grower.budget.regrown;
        work.may_grow_ahead = true;
        ASSERT_OK(booster_round(&work, NULL, NULL, NULL));
        taken->grown_ahead += work.grown_ahead;
        taken->wrong_scales += steady >= STEADY_ROUNDS && !work.steady_rounds;
        taken->nodes_grown += work.grower.committed.most_nodes;
        taken->regrown += work.grower.budget.regrown - regrown;
        taken->levels += work.grower.depth;
    }
    ASSERT_OK(booster_complete(&work));
    forest *model = work.model;
    work.model = NULL;
    booster_close(&work);
    return checksum_of(model);
}

// Trains with shortcuts and without, and frees the options.
static shortcuts_taken compare(stave_options options, interruptions caller,
                               shortcuts_taken *plain) {
    made_table made = draw_lesson(options.objective);
    shard *data = lesson_shard(test_comm(), &made, &options);
    shortcuts_taken taken;
    const uint32_t expected = train(data, options, caller, true, plain);
    ck_assert_int_eq(plain->grown_ahead + plain->regrown, 0);
    ck_assert_uint_eq(train(data, options, caller, false, &taken), expected);
    shard_free(data);
    free_made(&made);
    options_clear(&options);
    return taken;
}

START_TEST(growing_ahead_suits_every_objective) {
    shortcuts_taken plain;
    ck_assert_int_eq(compare(lesson_options(_i), NONE, &plain).grown_ahead, ROUNDS - 1);
}
END_TEST

static const struct {
    objective_kind kind;
    const char *name, *value;
} VARIANTS[] = {
    {OBJECTIVE_LOGISTIC, "subsample", "0.5"},      {OBJECTIVE_LOGISTIC, "colsample", "0.5"},
    {OBJECTIVE_SOFTMAX, "colsample-level", "0.5"}, {OBJECTIVE_SOFTMAX, "histogram-memory", "0.1"},
    {OBJECTIVE_QUANTILE, "quantile", "0.2,0.9"},   {OBJECTIVE_SQUARED_ERROR, "max-depth", "20"},
};

START_TEST(trees_that_were_grown_ahead_are_dropped_when_the_options_change) {
    shortcuts_taken plain;
    const stave_options options =
        options_with(VARIANTS[_i].kind, VARIANTS[_i].name, VARIANTS[_i].value);
    const interruptions caller = {ROUNDS / 2, NEVER};
    ck_assert_int_eq(compare(options, caller, &plain).grown_ahead, ROUNDS - 2);
}
END_TEST

START_TEST(trees_that_were_grown_ahead_are_dropped_for_the_callers_gradients) {
    shortcuts_taken plain;
    const interruptions caller = {NEVER, ROUNDS / 2};
    ck_assert_int_ge(compare(lesson_options(OBJECTIVE_SQUARED_ERROR), caller, &plain).grown_ahead,
                     ROUNDS - 2);
}
END_TEST

// Most rows get a leaf of their own, so the trees have more nodes than a level can.
START_TEST(trees_without_a_limit_on_depth_end_at_their_last_level) {
    shortcuts_taken plain;
    stave_options options = options_with(OBJECTIVE_SQUARED_ERROR, "l2", "0");
    options.max_depth = 0;
    const shortcuts_taken taken = compare(options, NONE, &plain);
    ck_assert_int_gt(taken.nodes_grown, (int64_t)ROUNDS * LESSON_ROWS);
    ck_assert_int_le(taken.levels, plain.levels + ROUNDS);
}
END_TEST

// The largest gradient halves now and then, as the model learns.
START_TEST(trees_are_grown_again_when_steady_scales_change) {
    shortcuts_taken plain;
    const stave_options options = options_with(OBJECTIVE_SQUARED_ERROR, "learning-rate", "0.05");
    ck_assert_int_gt(compare(options, NONE, &plain).wrong_scales, 0);
}
END_TEST

START_TEST(a_minimum_gain_spares_nodes_but_changes_no_leaf_wise_tree) {
    shortcuts_taken plain;
    stave_options options = options_with(VARIANTS[_i].kind, VARIANTS[_i].name, VARIANTS[_i].value);
    options.grow = GROW_BY_LEAF;
    options.max_depth = 0;
    options.max_leaves = 40;
    const shortcuts_taken taken = compare(options, NONE, &plain);
    ck_assert_int_lt(taken.nodes_grown, plain.nodes_grown);
}
END_TEST

// With one column of four for each tree, a tree's gains say little of the next one's.
START_TEST(a_tree_that_stops_short_of_its_leaves_is_grown_again) {
    shortcuts_taken plain;
    stave_options options = options_with(OBJECTIVE_SQUARED_ERROR, "colsample", "0.25");
    options.grow = GROW_BY_LEAF;
    options.max_leaves = 4;
    ck_assert_int_gt(compare(options, NONE, &plain).regrown, 0);
}
END_TEST

void add_tests(TCase *tests) {
    const int variants = sizeof VARIANTS / sizeof *VARIANTS;
    tcase_add_loop_test(tests, growing_ahead_suits_every_objective, 0, OBJECTIVE_CUSTOM);
    tcase_add_loop_test(tests, trees_that_were_grown_ahead_are_dropped_when_the_options_change, 0,
                        variants);
    tcase_add_test(tests, trees_that_were_grown_ahead_are_dropped_for_the_callers_gradients);
    tcase_add_test(tests, trees_without_a_limit_on_depth_end_at_their_last_level);
    tcase_add_test(tests, trees_are_grown_again_when_steady_scales_change);
    tcase_add_loop_test(tests, a_minimum_gain_spares_nodes_but_changes_no_leaf_wise_tree, 0,
                        variants);
    tcase_add_test(tests, a_tree_that_stops_short_of_its_leaves_is_grown_again);
}
