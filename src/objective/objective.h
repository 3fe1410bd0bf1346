// What an objective's file defines. table.h lists the objectives.
#pragma once

#include "objective/gradient_pass.h"
#include "options/options.h"

BEGIN_C

// The labels that an objective without classes accepts.
typedef struct {
    double least, most;
    bool whole;
    const char *demand; // completes "the label is X, but ...". NULL accepts any label
} label_range;

// Where the base margin comes from, unless --base-score is given. An objective with classes takes
// it from the classes' shares of the weight instead.
typedef enum {
    BASE_LOWEST_LOSS, // a search for the margin at which a POINTWISE gradient sums to zero
    BASE_MEAN_LABEL,  // the margin that predicts the mean label
    BASE_ZERO
} base_score_rule;

// How a leaf's value is set once the tree is grown. All but the first are leaf renewal.
typedef enum {
    LEAF_NEWTON,            // from the sums of the gradients and the hessians
    LEAF_MEDIAN,            // the weighted median of its rows' residuals
    LEAF_PERCENTAGE_MEDIAN, // the same, with each weight multiplied by percentage_factor()
    LEAF_QUANTILE           // their weighted quantile, at the objective's parameter
} leaf_rule;

// How the rows of a query are compared. ranking.h has the formulas.
typedef enum { NO_RANKING, RANKING_PAIRWISE, RANKING_LISTWISE } ranking_method;

// One row of the table of objectives. A field that is left out is zero.
typedef struct {
    objective_info info; // its names, link, outputs, parameter and default metric
    label_range labels;
    base_score_rule base_score;
    leaf_rule leaves;
    ranking_method ranking;
    // The loss that comes with its gradients is that of its default metric. Training then reports
    // that metric on the training rows every round, without another pass over them.
    bool loss_is_metric;

    // Each round's gradients and hessians are rounded to integers, with more bits if the largest is
    // far above a typical one. These two say where to look for such values. If in doubt, set only
    // `hessians_vary`: that looks at both, and costs one more pass over the rows in each round.
    //
    // Set this only if the gradient before weighting is always between -1 and 1, as for the
    // logistic loss. The gradients' sizes are then judged from the weights alone.
    bool bounded_gradients;
    // Set this if a row can have a far larger hessian than most, without a far larger gradient.
    // With the Fair loss, the few rows that are close to their labels do.
    bool hessians_vary;
} objective_definition;

// Defines NAME_objective. CUDA code compiles the same file for its formulas, and skips this.
#ifdef __cplusplus
#define DEFINE_OBJECTIVE(name, ...) static_assert(true)
#else
#define DEFINE_OBJECTIVE(name, ...)                                                                \
    static const objective_definition name##_objective = {__VA_ARGS__}
#endif

const objective_definition *objective_of(objective_kind kind);

// ---- Short forms ----

static inline bool is_ranking(objective_kind kind) {
    return objective_of(kind)->ranking != NO_RANKING;
}

// Whether the objective's gradients come with a loss for each row.
static inline bool has_row_loss(objective_kind kind) {
    return !is_ranking(kind) && !takes_callers_gradients(kind);
}

static inline bool renews_leaves(objective_kind kind) {
    return objective_of(kind)->leaves != LEAF_NEWTON;
}

static inline loss_rule loss_rule_for(objective_kind kind, const stave_options *options) {
    const char *option = objective_info_of(kind)->parameter;
    const loss_rule rule = {kind, option ? options_number(options, option) : 0,
                            options->aft_distribution};
    return rule;
}

END_C
