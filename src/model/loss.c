// What a model keeps of its loss: the objective's name, and its parameter.
#include <float.h>
#include <math.h>
#include <string.h>

#include "model/format.h"

typedef struct {
    const char *name, *parameter;
    size_t offset; // of the parameter in stave_options
    double least, most;
    bool whole; // an int64_t there, and otherwise a double
} loss_format;

#define OPTION(field) offsetof(stave_options, field)

// These spellings belong to the file, and stay whatever the options come to be called.
static const loss_format losses[OBJECTIVE_KINDS] = {
    [OBJECTIVE_SQUARED_ERROR] = {.name = "reg:squarederror"},
    [OBJECTIVE_LOGISTIC] = {.name = "binary:logistic"},
    [OBJECTIVE_SOFTMAX] = {.name = "multi:softprob"},
    [OBJECTIVE_ABSOLUTE_ERROR] = {.name = "reg:absoluteerror"},
    [OBJECTIVE_HUBER] = {"huber", "huber-delta", OPTION(huber_delta), DBL_TRUE_MIN, DBL_MAX, false},
    [OBJECTIVE_PSEUDO_HUBER] = {"reg:pseudohubererror", "huber-delta", OPTION(huber_delta),
                                DBL_TRUE_MIN, DBL_MAX, false},
    [OBJECTIVE_FAIR] = {"fair", "fair-c", OPTION(fair_c), DBL_TRUE_MIN, DBL_MAX, false},
    [OBJECTIVE_QUANTILE] = {"reg:quantileerror", "quantile", OPTION(quantile), DBL_TRUE_MIN, 1,
                            false},
    [OBJECTIVE_MAPE] = {.name = "mape"},
    [OBJECTIVE_POISSON] = {.name = "count:poisson"},
    [OBJECTIVE_GAMMA] = {.name = "reg:gamma"},
    [OBJECTIVE_TWEEDIE] = {"reg:tweedie", "tweedie-power", OPTION(tweedie_power), 1, 2, false},
    [OBJECTIVE_CROSS_ENTROPY] = {.name = "reg:logistic"},
    [OBJECTIVE_ONE_AGAINST_ALL] = {.name = "multiclassova"},
    [OBJECTIVE_LAMBDARANK] = {"rank:ndcg", "rank-depth", OPTION(rank_depth), 1, INT32_MAX, true},
    [OBJECTIVE_XENDCG] = {.name = "rank_xendcg"},
    [OBJECTIVE_CUSTOM] = {.name = "custom"},
};

const char *format_objective(objective_kind objective) {
    return losses[objective].name;
}

bool format_find_objective(const char *name, objective_kind *objective) {
    for (int i = 0; i < OBJECTIVE_KINDS; i++) {
        if (strcmp(name, losses[i].name) != 0) continue;
        *objective = (objective_kind)i;
        return true;
    }
    return false;
}

const char *loss_parameter_name(objective_kind objective) {
    return losses[objective].parameter;
}

bool loss_parameter_is_valid(const forest *model) {
    const loss_format *loss = &losses[model->objective];
    const double value = model->parameter;
    return !loss->parameter ||
           (value >= loss->least && value <= loss->most && (!loss->whole || value == floor(value)));
}

void forest_keep_loss(forest *model, const stave_options *options) {
    const loss_format *loss = &losses[model->objective];
    if (!loss->parameter) return;
    const void *field = (const char *)options + loss->offset;
    model->parameter = loss->whole ? (double)*(const int64_t *)field : *(const double *)field;
}

void forest_recall_loss(const forest *model, stave_options *options) {
    const loss_format *loss = &losses[model->objective];
    options->objective = (int)model->objective;
    if (!loss->parameter) return;
    void *field = (char *)options + loss->offset;
    if (loss->whole)
        *(int64_t *)field = (int64_t)model->parameter;
    else
        *(double *)field = model->parameter;
}
