// What a model keeps of its objective: the name, and the parameter if it has one.
#include <math.h>
#include <string.h>

#include "model/format.h"
#include "options/table.h"

bool format_find_objective(const char *name, objective_kind *kind) {
    for (*kind = 0; *kind < objective_count; ++*kind)
        if (!strcmp(name, objective_name(*kind))) return true;
    return false;
}

const char *loss_parameter_name(objective_kind kind) {
    return objective_info_of(kind)->parameter;
}

// The range is the option's, but includes its upper end, which an imported model may have.
bool loss_parameter_is_valid(const forest *model) {
    const char *name = loss_parameter_name(model->objective);
    if (!name) return true;
    const option_entry *option = option_named(name);
    const double value = model->parameter;
    return isfinite(value) && (option->above_low ? value > option->low : value >= option->low) &&
           value <= option->high && (option->type != OPTION_INTEGER || value == floor(value));
}

const char *forest_distribution_name(const forest *model) {
    return option_named("aft-distribution")->about.choices[model->distribution];
}

bool forest_set_distribution(forest *model, const char *name) {
    const char *const *names = option_named("aft-distribution")->about.choices;
    for (aft_distribution kind = 0; names[kind]; kind++) {
        if (strcmp(name, names[kind]) != 0) continue;
        model->distribution = kind;
        return true;
    }
    return false;
}

void forest_keep_loss(forest *model, const stave_options *options) {
    const char *name = loss_parameter_name(model->objective);
    if (name) model->parameter = options_number(options, name);
    if (is_aft(model->objective)) model->distribution = options->aft_distribution;
}

void forest_recall_loss(const forest *model, stave_options *options) {
    const char *name = loss_parameter_name(model->objective);
    options->objective = model->objective;
    if (name) options_put_number(options, name, model->parameter);
    if (!forest_has_quantiles(model)) return;
    options->quantiles.count = model->outputs;
    memcpy(options->quantiles.items, model->separate.quantiles,
           (size_t)model->outputs * sizeof *model->separate.quantiles);
}
