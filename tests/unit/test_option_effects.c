// Every option in the table changes the model, or is listed here as one that has another job.
#include "drawn_jobs.h"
#include "options/table.h"

// These choose what is read, reported or run where. Their own tests show them at work.
static const char other_jobs[] =
    "max-absent-variants unmatched lead federated label weight group margin label-file weight-file "
    "group-file fold missing-labels event label-lower-bound label-upper-bound "
    "margin-file id ignore only only-rows transposed categorical "
    "numeric header separator missing num-class train-metric histogram-memory output split device "
    "weighted-cuts rare-values " // test_cuts has the tables on which these matter
    "two-bit comm threads timeout listen connect identity trust key-bits own-trees";

#define STOPPING "rounds=60 learning-rate=0.3 early-stopping=1 "

// Options that test_same_bytes sets in its own way.
static const knob further_knobs[] = {
    {"objective", "huber", "", ANY_TABLE},
    {"metric", "error", STOPPING "objective=binary:logistic", NEEDS_VALIDATION},
    {"eval-at", "3", STOPPING "objective=rank:ndcg metric=ndcg", NEEDS_VALIDATION},
    {"first-metric-only", "yes", STOPPING "objective=binary:logistic metric=error,logloss",
     NEEDS_VALIDATION},
    {"refit-decay", "0.1", "", ANY_TABLE},
};
enum { FURTHER_KNOBS = sizeof further_knobs / sizeof *further_knobs };

static const knob *find_knob(const char *name) {
    for (int i = 0; i < KNOBS + FURTHER_KNOBS; i++) {
        const knob *each = i < KNOBS ? &knobs[i] : &further_knobs[i - KNOBS];
        if (!strcmp(each->name, name)) return each;
    }
    return NULL;
}

static bool has_another_job(const stave_option *option) {
    char word[WORD_BYTES];
    for (int64_t i = 0; i < count_words(other_jobs); i++)
        if (!strcmp(word_at(other_jobs, i, word), option->name)) return true;
    return option->command_line || !(option->commands & (STAVE_FOR_TRAIN | STAVE_FOR_REFIT));
}

// Leaves out what the file merely records of the options.
static uint32_t digest_and_free(forest *model) {
    model->objective = OBJECTIVE_SQUARED_ERROR;
    for (int64_t t = 0; t < model->trees; t++) model->learning_rates[t] = 0;
    const uint32_t digest = forest_checksum(model);
    forest_free(model);
    return digest;
}

// The labels are those for `labelled_for`.
static uint32_t digest_of(const stave_options *options, objective_kind labelled_for, bool validated,
                          bool refitted) {
    const table_recipe recipe = {.columns = 6,
                                 .kinds = {COLUMN_SMOOTH, COLUMN_SOME_CATEGORIES,
                                           COLUMN_MOSTLY_ZERO, COLUMN_SMOOTH, COLUMN_TIED,
                                           COLUMN_FEW_CATEGORIES},
                                 .gaps = {[3] = 0.1},
                                 .objective = labelled_for,
                                 .grouped = is_ranking(options->objective)};
    dice from = {.key = 1};
    drawn_table drawn[2];
    open_table opened[2];
    for (int i = 0; i < 2; i++) {
        draw_table(&recipe, &from, 600, &drawn[i]);
        opened[i] = open_drawn(test_comm(), &drawn[i], STAVE_WHOLE_TABLE);
    }
    const stave_options plain = test_options(), *training = refitted ? &plain : options;
    shard *bins;
    stave_trainer *trainer;
    forest *model, *trained;
    ASSERT_OK(stave_shard_build(opened[0].source, training, &bins));
    ASSERT_OK(stave_trainer_create(bins, training, &trainer));
    if (validated) ASSERT_OK(stave_trainer_add_validation(trainer, opened[1].source));
    ASSERT_OK(stave_trainer_run(trainer, NULL, NULL));
    ASSERT_OK(stave_trainer_model(trainer, &trained));
    ASSERT_OK(refitted ? stave_refit(trained, opened[1].source, options, &model)
                       : forest_copy(trained, &model));
    forest_free(trained);
    stave_trainer_free(trainer);
    shard_free(bins);
    for (int i = 0; i < 2; i++) {
        close_made(&opened[i]);
        free_drawn(&drawn[i]);
    }
    return digest_and_free(model);
}

static void check_effect(const knob *option, const char *settings, bool refitted) {
    stave_options options = test_options();
    set_options(&options, settings);
    set_options(&options, option->context);
    const objective_kind objective = options.objective;
    const bool validated = option->need == NEEDS_VALIDATION;
    const uint32_t without = digest_of(&options, objective, validated, refitted);
    char value[WORD_BYTES];
    ASSERT_OK(options_set(&options, option->name, word_at(option->values, 0, value)));
    const uint32_t with = digest_of(&options, objective, validated, refitted);
    options_clear(&options);
    ck_assert_msg(with != without, "--%s %s changes nothing, with \"%s %s\"", option->name, value,
                  settings, option->context);
}

START_TEST(each_option_changes_the_model_however_trees_grow) {
    const stave_option *about = &option_table[_i].about;
    const knob *option = find_knob(about->name);
    ck_assert_msg((option != NULL) != has_another_job(about),
                  "list --%s either in drawn_jobs.h or as having another job", about->name);
    if (!option) return;
    const bool refitted = !(about->commands & STAVE_FOR_TRAIN);
    check_effect(option, refitted ? "" : "rounds=4", refitted);
    if (!refitted && strcmp(about->name, "grow") != 0)
        check_effect(option, "rounds=4 grow=leaf", false);
}
END_TEST

// Some objectives are compared on labels of 0 and 1, and the others on positive amounts.
// Cross-entropy is left out, since on such labels it is the logistic loss.
START_TEST(each_objective_gives_a_model_of_its_own) {
    static const objective_kind labellings[] = {OBJECTIVE_LOGISTIC, OBJECTIVE_GAMMA};
    const objective_kind labelled_for = labellings[_i];
    uint32_t digests[OBJECTIVE_KINDS] = {0};
    for (objective_kind kind = 0; kind < OBJECTIVE_KINDS; kind++) {
        if (takes_callers_gradients(kind)) continue;
        const bool bounded = has_classes(kind) || is_ranking(kind);
        if (kind == OBJECTIVE_CROSS_ENTROPY || bounded != (labelled_for == OBJECTIVE_LOGISTIC))
            continue;
        stave_options options = test_options();
        set_options(&options, kind == OBJECTIVE_QUANTILE ? "rounds=2 quantile=0.7" : "rounds=2");
        ASSERT_OK(options_set(&options, "objective", objective_name(kind)));
        digests[kind] = digest_of(&options, labelled_for, false, false);
        for (objective_kind other = 0; other < kind; other++)
            ck_assert_msg(digests[other] != digests[kind], "%s is the same as %s",
                          objective_name(kind), objective_name(other));
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_option_changes_the_model_however_trees_grow, 0, option_count);
    tcase_add_loop_test(tests, each_objective_gives_a_model_of_its_own, 0, 2);
}
