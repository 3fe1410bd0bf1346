// Fills in options from a model, and refuses options that have no effect with this model or data.
#include "boost/settings.h"

#include "objective/objective.h"
#include "options/table.h"

static bool parameter_was_set(const stave_options *options) {
    const char *name = loss_parameter_name(options->objective);
    const char *alpha = options->alpha == OPTION_AUTO ? NULL : options_alpha_meaning(options);
    return name && (options_given(options, name) || (alpha && !strcmp(alpha, name)));
}

// One quantile may change when training continues. Several are what the model's outputs mean.
static stave_status check_quantiles(const stave_options *options, const forest *model) {
    const number_list *given = &options->quantiles;
    const int64_t own = forest_has_quantiles(model) ? model->outputs : 0;
    bool same = given->count == own;
    for (int64_t k = 0; same && k < own; k++)
        same = given->items[k] == model->separate.quantiles[k];
    if (same || !forest_has_leaf_values(model)) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE, "--quantile differs from the model's, and a model's list of "
                                   "quantiles cannot be changed; leave the option out");
}

static stave_status take_model_objective(stave_options *options, const forest *model) {
    if (options_given(options, "objective") && options->objective != (int)model->objective)
        return FAIL(STAVE_ERROR_USAGE, "--objective is %s, but the model's is %s",
                    objective_name(options->objective), objective_name(model->objective));
    options->objective = model->objective;
    if (!parameter_was_set(options)) forest_recall_loss(model, options);
    if (!options_given(options, "aft-distribution"))
        options->aft_distribution = model->distribution;
    return loss_parameter_name(model->objective) ? check_quantiles(options, model) : STAVE_OK;
}

static stave_status check_queries(const settings *config) {
    const stave_options *options = &config->options;
    bool used = !has_row_loss(options->objective);
    for (int i = 0; i < config->metrics.count; i++)
        used |= metric_is_by_query(&config->metrics.items[i]);
    if (used || !(options->group || options->group_file)) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE, "--%s has no effect without a ranking objective or metric",
                options->group ? "group" : "group-file");
}

stave_status settings_open(settings *config, const stave_options *options, const forest *model) {
    TRY(options_copy(&config->options, options));
    if (model) TRY(take_model_objective(&config->options, model));
    TRY(options_check(&config->options));
    TRY(metrics_choose(&config->options, &config->metrics));
    return check_queries(config);
}

void settings_close(settings *config) {
    options_clear(&config->options);
}

bool settings_loss_metric(const stave_options *options, metric *loss) {
    return objective_of(options->objective)->loss_is_metric && metric_of_objective(options, loss);
}

metric_list settings_training_metrics(const stave_options *options, const metric_list *requested,
                                      bool validates) {
    const bool wanted = options->train_metric == TOGGLE_AUTO
                            ? !validates && (options->metric || options->eval_at)
                            : options->train_metric == TOGGLE_YES;
    metric loss;
    const bool given = settings_loss_metric(options, &loss);
    metric_list list = {.count = 0};
    for (int i = 0; wanted && i < requested->count; i++)
        if (!given || strcmp(requested->items[i].name, loss.name) != 0)
            list.items[list.count++] = requested->items[i];
    return list;
}

stave_status settings_check_sets(const settings *config, int64_t validation_sets) {
    const stave_options *options = &config->options;
    if (options->early_stopping && !validation_sets)
        return FAIL(STAVE_ERROR_USAGE,
                    "--early-stopping has no effect without a validation set (--valid)");
    if (options->early_stopping && !config->metrics.count)
        return FAIL(STAVE_ERROR_USAGE, "--early-stopping needs a --metric to watch");
    if (options->metric && config->metrics.count && options->train_metric == TOGGLE_NO &&
        !validation_sets)
        return FAIL(STAVE_ERROR_USAGE,
                    "--metric has no effect with --train-metric no and no validation set");
    return STAVE_OK;
}

stave_status settings_check_data(const settings *config, const shard *data, bool any_remote,
                                 const forest *model) {
    const stave_options *options = &config->options;
    const int64_t wanted = options->num_class;
    if (wanted != OPTION_AUTO && forest_has_leaf_values(model) && wanted != model->outputs &&
        wanted != model->class_count)
        return FAIL(STAVE_ERROR_INPUT, "--num-class is %lld, but the %s %lld", (long long)wanted,
                    model->class_count ? "classes number" : "model's outputs number",
                    (long long)max_i64(model->class_count, model->outputs));
    static const char *const for_categories[] = {"cat-one-hot", "cat-max-left", "cat-smoothing",
                                                 "cat-l2"};
    const bool only_numeric = !data->any_categorical && !any_remote;
    for (size_t i = 0; only_numeric && i < sizeof for_categories / sizeof(char *); i++) {
        const option_entry *entry;
        char value[64];
        TRY(option_find(for_categories[i], &entry));
        option_format(entry, options, value, sizeof value);
        if (strcmp(value, entry->about.default_value) != 0)
            return FAIL(STAVE_ERROR_USAGE, "--%s has no effect, as %s has no categorical column",
                        entry->about.name, data->meta.origin);
    }
    return STAVE_OK;
}
