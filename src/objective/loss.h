// Each objective's loss on one row, and the gradient and hessian that trees are fitted to.
#pragma once

#include "model/link.h"

enum { MAX_RELEVANCE = 60 };

typedef struct {
    objective_kind kind;
    double parameter; // Huber's delta, Fair's c, the quantile or Tweedie's power
} loss_rule;

// Of the loss by the margin; of half the loss for the squared error and the deviances. Where the
// second derivative is zero or would make a step overshoot, `h` is a safer stand-in.
typedef struct {
    double loss, g, h;
} loss_terms;

static inline loss_rule loss_rule_for(objective_kind kind, const stave_options *options) {
    const loss_rule rule = {kind, kind == OBJECTIVE_FAIR       ? options->fair_c
                                  : kind == OBJECTIVE_QUANTILE ? options->quantile
                                  : kind == OBJECTIVE_TWEEDIE  ? options->tweedie_power
                                                               : options->huber_delta};
    return rule;
}

SHARED bool is_ranking(objective_kind kind) {
    return kind == OBJECTIVE_LAMBDARANK || kind == OBJECTIVE_XENDCG;
}

SHARED bool has_row_loss(objective_kind kind) {
    return !is_ranking(kind) && kind != OBJECTIVE_CUSTOM;
}

// Whether a leaf's value is a quantile of its rows' residuals, and not a Newton step.
SHARED bool renews_leaves(objective_kind kind) {
    return kind == OBJECTIVE_ABSOLUTE_ERROR || kind == OBJECTIVE_QUANTILE || kind == OBJECTIVE_MAPE;
}

// NDCG's worth of a whole relevance, and of a place counted from 0.
SHARED double relevance_gain(float relevance) {
    return power_of_two((int)relevance) - 1;
}

SHARED double place_discount(int64_t place) {
    return (LN2_HIGH + LN2_LOW) / exact_log((double)(place + 2));
}

// ---- Losses of the error, which is the margin less the target ----

SHARED loss_terms squared_terms(double error) {
    const loss_terms terms = {error * error, error, 1};
    return terms;
}

// A unit of error costs `above` over the target, and `below` under it.
SHARED loss_terms linear_terms(double error, double above, double below) {
    const double slope = error > 0 ? above : error < 0 ? -below : 0;
    const loss_terms terms = {slope * error, slope, 1};
    return terms;
}

SHARED double percentage_factor(double target) {
    return fabs(target) > 1 ? 1 / fabs(target) : 1;
}

SHARED loss_terms huber_terms(double error, double delta) {
    const double slope = error > delta ? delta : error < -delta ? -delta : error;
    const loss_terms terms = {slope * (error - slope / 2), slope, 1};
    return terms;
}

// The next two losses lose their curve far from the target, where a Newton step would be boundless.
// With `pull` the gradient over the error, this keeps a step within 4 times a mean of residuals.
SHARED double bounded_curve(double curve, double pull) {
    return curve > pull / 4 ? curve : pull / 4;
}

SHARED loss_terms pseudo_huber_terms(double error, double delta) {
    const double root = sqrt(1 + (error / delta) * (error / delta));
    const loss_terms terms = {error * error / (1 + root), error / root,
                              bounded_curve(1 / (root * root * root), 1 / root)};
    return terms;
}

SHARED loss_terms fair_terms(double error, double c) {
    const double size = fabs(error) / c, pull = 1 / (1 + size);
    // The series keeps the digits that the difference would lose.
    const double loss =
        size < 1e-3 ? error * error * (1.0 / 2 - size * (1.0 / 3 - size * (1.0 / 4 - size / 5)))
                    : c * c * (size - exact_log(1 + size));
    const loss_terms terms = {loss, error * pull, bounded_curve(pull * pull, pull)};
    return terms;
}

// ---- Losses of a probability ----

// A target of 0 or 1 is seen by its own class's margin, so that neither probability loses digits.
typedef struct {
    double sign, own, odds; // of the less likely class
} logistic_view;

SHARED logistic_view view_logistic(double margin, double target) {
    const double sign = target > 0 ? 1 : -1;
    const logistic_view view = {sign, sign * margin, exact_exp(-fabs(sign * margin))};
    return view;
}

// Without the loss.
SHARED loss_terms logistic_slopes(logistic_view view) {
    const double likelier = 1 / (1 + view.odds);
    const double wrong = view.own < 0 ? likelier : view.odds * likelier;
    const loss_terms terms = {0, -view.sign * wrong, view.odds * likelier * likelier};
    return terms;
}

SHARED double logistic_loss(logistic_view view) {
    return exact_log(1 + view.odds) + (view.own < 0 ? -view.own : 0);
}

SHARED loss_terms logistic_terms(double margin, double target) {
    const logistic_view view = view_logistic(margin, target);
    loss_terms terms = logistic_slopes(view);
    terms.loss = logistic_loss(view);
    return terms;
}

SHARED loss_terms cross_entropy_terms(double margin, double target) {
    const loss_terms yes = logistic_terms(margin, 1), no = logistic_terms(margin, 0);
    const loss_terms terms = {target * yes.loss + (1 - target) * no.loss,
                              target * yes.g + (1 - target) * no.g, yes.h};
    return terms;
}

SHARED double softmax_loss(double own_margin, softmax_norm norm) {
    return exact_log(norm.sum) + (norm.largest - own_margin);
}

// ---- Deviances, where the margin is the logarithm of the mean ----

// Tweedie's, which is Poisson's at power 1 and the gamma's at power 2.
SHARED loss_terms deviance_terms(double margin, double target, double power) {
    margin = margin < -300 ? -300 : margin > 300 ? 300 : margin; // so that all below is finite
    const double up = target * exact_exp((1 - power) * margin);
    const double down = exact_exp((2 - power) * margin);
    const double log_target = target > 0 ? exact_log(target) : 0;
    double half = (up - 1) + (margin - log_target);
    if (power == 1) {
        half = target * (log_target - margin) + (down - target);
    } else if (power < 2) {
        const double best = target > 0 ? exact_exp((2 - power) * log_target) : 0;
        half = (up - best) / (power - 1) + (down - best) / (2 - power);
    }
    // The second derivative has the share power - 1 of `up`. With some of both, steps are bounded.
    const double share = power < 1.25 ? 0.25 : power > 1.875 ? 0.875 : power - 1;
    const loss_terms terms = {2 * half, down - up, share * up + (1 - share) * down};
    return terms;
}

// Other libraries halve Poisson's steps too, so their learning rates mean the same here.
SHARED loss_terms poisson_terms(double margin, double target) {
    loss_terms terms = deviance_terms(margin, target, 1);
    terms.h += terms.g + target; // the mean
    return terms;
}

// ---- Any objective with a loss on a row ----

// For those with one output.
SHARED loss_terms terms_of(loss_rule rule, double margin, double target) {
    const double error = margin - target;
    switch (rule.kind) {
    case OBJECTIVE_LOGISTIC:
        return logistic_terms(margin, target);
    case OBJECTIVE_CROSS_ENTROPY:
        return cross_entropy_terms(margin, target);
    case OBJECTIVE_ABSOLUTE_ERROR:
        return linear_terms(error, 1, 1);
    case OBJECTIVE_QUANTILE:
        return linear_terms(error, 1 - rule.parameter, rule.parameter);
    case OBJECTIVE_MAPE:
        return linear_terms(error, percentage_factor(target), percentage_factor(target));
    case OBJECTIVE_HUBER:
        return huber_terms(error, rule.parameter);
    case OBJECTIVE_PSEUDO_HUBER:
        return pseudo_huber_terms(error, rule.parameter);
    case OBJECTIVE_FAIR:
        return fair_terms(error, rule.parameter);
    case OBJECTIVE_POISSON:
        return poisson_terms(margin, target);
    case OBJECTIVE_GAMMA:
        return deviance_terms(margin, target, 2);
    case OBJECTIVE_TWEEDIE:
        return deviance_terms(margin, target, rule.parameter);
    default:
        return squared_terms(error);
    }
}

// Unweighted. The row's margins lie `stride` apart.
SHARED double row_loss(loss_rule rule, const double *margins, int64_t stride, int64_t outputs,
                       float target) {
    if (rule.kind == OBJECTIVE_SOFTMAX)
        return softmax_loss(margins[(int64_t)target * stride],
                            softmax_norm_of(margins, stride, outputs));
    if (rule.kind != OBJECTIVE_ONE_AGAINST_ALL) return terms_of(rule, margins[0], target).loss;
    double loss = 0;
    for (int64_t k = 0; k < outputs; k++)
        loss += logistic_terms(margins[k * stride], k == (int64_t)target).loss;
    return loss;
}
