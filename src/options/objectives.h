// What the options, the model file, the metrics and prediction need to know about an objective.
//
// Those layers are below src/objective and may not include it. So this header only declares the
// description and its lookup. src/objective/table.c defines them, from each objective's own file.
#pragma once

#include "base/portable.h"

BEGIN_C

// An objective's position in the list in src/objective/table.h.
typedef int objective_kind;

// The function that turns margins into predictions. model/link.h has the formulas.
typedef enum {
    LINK_IDENTITY,
    LINK_SIGMOID,
    LINK_EXP,
    LINK_SOFTMAX,
    LINK_SORT // sorts a row's margins: for a model of several quantiles
} link_kind;

// How many margins the model gives a row, and whether its labels are classes.
typedef enum {
    OUTPUTS_ONE,         // one margin; labels are numbers
    OUTPUTS_TWO_CLASSES, // one margin, that of the second class
    OUTPUTS_PER_CLASS,   // one margin for each class
    OUTPUTS_ANY          // as many as --num-class asks for; labels are numbers
} objective_outputs;

// The kinds of model whose labels are times that may be censored.
typedef enum { NOT_SURVIVAL = 0, SURVIVAL_COX = 1, SURVIVAL_AFT = 2 } survival_kind;

// The choices of --aft-distribution.
typedef int aft_distribution;
enum { AFT_NORMAL, AFT_LOGISTIC, AFT_EXTREME };

// The objective in XGBoost's model files. Any field may be NULL.
typedef struct {
    const char *imports;           // XGBoost's names that load as it, separated by spaces
    const char *group, *parameter; // the JSON object and the key that hold its parameter
    // The name that it is saved under. NULL picks an objective with the same link, which predicts
    // the same values.
    const char *exports;
    const char *settings; // JSON that XGBoost requires beside that name, if there is no parameter
    bool sorts_outputs;   // given several outputs, XGBoost 3.4 and later sorts a row's predictions
} xgboost_objective;

// The objective in LightGBM's model files. Either field may be NULL.
typedef struct {
    // NULL picks an objective with the same link. If two objectives give one name, a file with that
    // name loads as the earlier of them.
    const char *name;
    const char *parameter; // LightGBM's name for the parameter
} lightgbm_objective;

typedef struct {
    const char *name; // in model files and messages, so it never changes
    // What --objective accepts, separated by spaces, starting with `name`. It is an array so that
    // the option table can point to it at compile time.
    char spellings[192];
    link_kind link;
    objective_outputs outputs;
    survival_kind survival;
    const char *parameter;  // the option that holds its one parameter, which models keep; or NULL
    const char *metric;     // the name of its default metric, or NULL
    bool callers_gradients; // the caller supplies the gradients: no labels needed, no known link
    xgboost_objective xgboost;
    lightgbm_objective lightgbm;
} objective_info;

extern const int objective_count;
// Each objective's `spellings`, and then NULL: the choices of --objective.
extern const char *const objective_spellings[];
const objective_info *objective_info_of(objective_kind kind);
// The first objective with this link and these outputs, or -1.
objective_kind objective_with(link_kind link, objective_outputs outputs);

// ---- Short forms ----

static inline const char *objective_name(objective_kind kind) {
    return objective_info_of(kind)->name;
}

static inline link_kind link_of(objective_kind kind) {
    return objective_info_of(kind)->link;
}

static inline bool has_output_per_class(objective_kind kind) {
    return objective_info_of(kind)->outputs == OUTPUTS_PER_CLASS;
}

static inline bool has_classes(objective_kind kind) {
    return objective_info_of(kind)->outputs == OUTPUTS_TWO_CLASSES || has_output_per_class(kind);
}

static inline bool has_any_outputs(objective_kind kind) {
    return objective_info_of(kind)->outputs == OUTPUTS_ANY;
}

static inline bool is_survival(objective_kind kind) {
    return objective_info_of(kind)->survival != NOT_SURVIVAL;
}

static inline bool is_cox(objective_kind kind) {
    return objective_info_of(kind)->survival == SURVIVAL_COX;
}

static inline bool is_aft(objective_kind kind) {
    return objective_info_of(kind)->survival == SURVIVAL_AFT;
}

static inline bool takes_callers_gradients(objective_kind kind) {
    return objective_info_of(kind)->callers_gradients;
}

END_C
