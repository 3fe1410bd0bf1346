// Refuses options that have no effect, given the values of the other options.
#include <stdio.h>
#include <string.h>

#include "options/options.h"
#include "options/table.h"

static bool has_parameter(objective_kind kind, const char *option) {
    const char *own = objective_info_of(kind)->parameter;
    return own && !strcmp(own, option);
}

static stave_status refuse_parameter(const char *option) {
    char names[256] = "";
    for (objective_kind kind = 0; kind < objective_count; kind++) {
        const size_t used = strlen(names);
        if (has_parameter(kind, option))
            (void)snprintf(names + used, sizeof names - used, "%s%s", used ? " or " : "",
                           objective_name(kind));
    }
    return FAIL(STAVE_ERROR_USAGE, "--%s has no effect unless --objective is %s", option, names);
}

// Refuses the parameter of any objective but the chosen one.
static stave_status check_objective_parameters(const stave_options *options) {
    for (objective_kind kind = 0; kind < objective_count; kind++) {
        const char *option = objective_info_of(kind)->parameter;
        if (option && options_given(options, option) && !has_parameter(options->objective, option))
            return refuse_parameter(option);
    }
    return STAVE_OK;
}

// A rule for one option. `effective` is also true if the option has the value that turns it off.
typedef struct {
    const char *name;
    bool effective;
    const char *when; // ends the sentence "--name has no effect"
} condition;

static stave_status check_conditions(const stave_options *options) {
    const bool goss = options->sampling == SAMPLING_GOSS;
    const bool classes = has_classes(options->objective);
    const bool linked = options->listen || options->connect;
    const condition conditions[] = {
        {"class-weights", classes, "unless --objective has classes"},
        {"positive-weight",
         (classes && !has_output_per_class(options->objective)) || options->positive_weight == 1,
         "unless --objective is binary:logistic"},
        {"num-class", classes || has_any_outputs(options->objective) || options->num_class <= 1,
         "unless --objective has classes"},
        {"base-score",
         options->base_score == OPTION_AUTO || !(options->margin || options->margin_file),
         "on rows that have their own starting margins"},
        {"aft-distribution", is_aft(options->objective), "unless --objective is survival:aft"},
        {"goss-top", goss, "without --sampling goss"},
        {"goss-other", goss, "without --sampling goss"},
        {"subsample", !goss || options->subsample == 1,
         "with --sampling goss, whose shares are --goss-top and --goss-other"},
        {"subsample", !options->bagging_is_off || options->subsample == 1,
         "with a bagging frequency of 0, which turns bagging off"},
        // A search may well try a --subsample of 1 among others.
        {"subsample-every",
         options->subsample < 1 || options_given(options, "subsample") ||
             options->subsample_every == 1,
         "without a --subsample below 1"},
        {"first-metric-only", options->early_stopping || !options->first_metric_only,
         "without --early-stopping"},
        {"key-bits", linked, "without --listen or --connect"},
        {"own-trees", linked, "without --listen or --connect"},
    };
    for (size_t i = 0; i < sizeof conditions / sizeof *conditions; i++)
        if (!conditions[i].effective && options_given(options, conditions[i].name))
            return FAIL(STAVE_ERROR_USAGE, "--%s has no effect %s", conditions[i].name,
                        conditions[i].when);
    return STAVE_OK;
}

static stave_status check_alpha(const stave_options *options) {
    if (options->alpha == OPTION_AUTO) return STAVE_OK;
    const char *meaning = options_alpha_meaning(options);
    if (!meaning)
        return FAIL(STAVE_ERROR_USAGE,
                    "--alpha has no effect here: --objective has a LightGBM name, and LightGBM "
                    "uses alpha only for huber and quantile; the L1 penalty is --l1");
    if (options_given(options, meaning))
        return FAIL(STAVE_ERROR_USAGE,
                    "--alpha stands for --%s here, which is given too; give only one of them",
                    meaning);
    const bool quantile = !strcmp(meaning, "quantile");
    if (strcmp(meaning, "l1") != 0 && (options->alpha == 0 || (quantile && options->alpha >= 1)))
        return FAIL(STAVE_ERROR_USAGE, "--alpha stands for --%s here, which must be above 0%s",
                    meaning, quantile ? " and below 1" : "");
    return STAVE_OK;
}

stave_status options_check(const stave_options *options) {
    TRY(check_objective_parameters(options));
    TRY(check_conditions(options));
    TRY(check_alpha(options));
    if (options->sampling == SAMPLING_GOSS && options->goss_top + options->goss_other > 1)
        return FAIL(STAVE_ERROR_USAGE, "--goss-top and --goss-other add up to more than 1");
    return STAVE_OK;
}
