// Chooses the base margin: the constant with the lowest loss, or --base-score as a margin.
#include "objective/base_margin.h"

#include <stdlib.h>

#include "base/float_key.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "objective/labels/class_weights.h"
#include "objective/ops.h"

// Keeps a logarithm finite where every label is 0, or every probability 1.
#define LEAST_MEAN 1e-45
#define LEAST_PROBABILITY 1e-15

static double inverse_link(link_kind link, double value) {
    if (link == LINK_EXP) return exact_log(fmax(value, LEAST_MEAN));
    if (link == LINK_IDENTITY) return value;
    return exact_log(fmax(value, LEAST_PROBABILITY) / fmax(1 - value, LEAST_PROBABILITY));
}

static stave_status given_margin(const labelled_rows *data, const stave_options *options,
                                 double *margin) {
    const link_kind link = link_of(options->objective);
    const double score = options->base_score;
    if (link == LINK_SOFTMAX)
        return FAIL(STAVE_ERROR_USAGE,
                    "--base-score has no effect on a softmax, since it would shift all classes "
                    "alike; use --margin to give each class a starting margin");
    if (data->margins)
        return FAIL(STAVE_ERROR_USAGE, "--base-score has no effect, since %s has starting margins",
                    data->origin);
    if (link == LINK_SIGMOID && !(score > 0 && score < 1))
        return FAIL(
            STAVE_ERROR_USAGE,
            "--base-score is a probability for this objective, so it must be above 0 and below 1");
    if (link == LINK_EXP && !(score > 0))
        return FAIL(STAVE_ERROR_USAGE,
                    "--base-score is a mean for this objective, so it must be above 0");
    if (fabs(score) > FLT_MAX)
        return FAIL(STAVE_ERROR_USAGE, "--base-score is beyond the range of float32");
    *margin = inverse_link(link, score);
    return STAVE_OK;
}

typedef struct {
    const labelled_rows *data;
    const scored_rows *rows;
    const loss_rule *rule;
    double margin;
    double *slopes, *weights;
} gradient_loop;

static double slope_of(const gradient_loop *loop, int64_t row) {
    const double label = loop->rows->host_targets[row];
    const float *upper_bounds = loop->rows->host_upper_bounds;
    if (!loop->rule) return loop->margin - label;
    if (upper_bounds) return aft_terms(*loop->rule, loop->margin, label, upper_bounds[row]).g;
    return terms_of(*loop->rule, loop->margin, label).g;
}

// Whether a row's gradient depends only on the side of the margin that its label is on.
static bool has_two_slopes(const loss_rule *rule) {
    return rule && (objective_of(rule->kind)->leaves == LEAF_MEDIAN ||
                    objective_of(rule->kind)->leaves == LEAF_QUANTILE);
}

// As sum_gradients(), without a branch that would be mispredicted. No label may equal the margin.
static void sum_two_slopes(void *context, loop_range range) {
    const gradient_loop loop = *(gradient_loop *)context;
    const labelled_rows *data = loop.data;
    const float *labels = loop.rows->host_targets;
    const double slopes[] = {terms_of(*loop.rule, 0, 1).g, terms_of(*loop.rule, 1, 0).g};
    for (int64_t part = range.begin; part < range.end; part++) {
        double sum = 0, weight = 0;
        for (int64_t row = part_start(data, part), end = part_start(data, part + 1); row < end;
             row++) {
            sum += row_weight(data, row) * slopes[labels[row] < loop.margin];
            weight += row_weight(data, row);
        }
        loop.slopes[part] = sum;
        loop.weights[part] = weight;
    }
}

static void sum_gradients(void *context, loop_range range) {
    const gradient_loop loop = *(gradient_loop *)context;
    const labelled_rows *data = loop.data;
    for (int64_t part = range.begin; part < range.end; part++) {
        double sum = 0, weight = 0;
        for (int64_t row = part_start(data, part), end = part_start(data, part + 1); row < end;
             row++) {
            sum += row_weight(data, row) * slope_of(&loop, row);
            weight += row_weight(data, row);
        }
        loop.slopes[part] = sum;
        loop.weights[part] = weight;
    }
}

// The weighted mean of the gradients if every row had this margin. Without a `rule`, it is the
// mean of the margin minus the label.
static double mean_gradient(const labelled_rows *data, const scored_rows *rows,
                            const loss_rule *rule, double margin) {
    double slopes[ROW_PARTS], weights[ROW_PARTS];
    parallel_for(threads_for(data), ROW_PARTS, grain_for(data->rows / ROW_PARTS),
                 has_two_slopes(rule) ? sum_two_slopes : sum_gradients,
                 &(gradient_loop){data, rows, rule, margin, slopes, weights});
    for (int part = 1; part < ROW_PARTS; part++) {
        slopes[0] += slopes[part];
        weights[0] += weights[part];
    }
    return slopes[0] / weights[0];
}

// Finds by bisection the smallest float32 margin beyond which a convex loss stops falling.
static double minimise_loss(const labelled_rows *data, const scored_rows *rows, loss_rule rule) {
    uint32_t low = ordered_key(-FLT_MAX), high = ordered_key(FLT_MAX);
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        const double at = key_value(middle), just_after = at + fmax(fabs(at) * 0x1p-40, 0x1p-200);
        if (mean_gradient(data, rows, &rule, just_after) >= 0)
            high = middle;
        else
            low = middle + 1;
    }
    return (double)key_value(low) + 0; // adding 0 turns -0 into 0
}

static double best_constant(const labelled_rows *data, const scored_rows *rows, loss_rule rule) {
    if (objective_of(rule.kind)->base_score == BASE_LOWEST_LOSS)
        return minimise_loss(data, rows, rule);
    return inverse_link(link_of(rule.kind), 0 - mean_gradient(data, rows, NULL, 0));
}

static void set_class_margins(double *totals, const double *factors, forest *model) {
    const int64_t classes = model->class_count;
    for (int64_t k = 0; factors && k < classes; k++) totals[k] *= factors[k];
    for (int64_t output = 0; output < model->outputs; output++) {
        const int64_t own = has_output_per_class(model->objective) ? output : 1;
        double others = 0;
        for (int64_t k = 0; k < classes; k++)
            if (k != own || link_of(model->objective) == LINK_SOFTMAX) others += totals[k];
        model->base_margin[output] = exact_log(totals[own] / others);
    }
}

static stave_status choose_for_classes(const labelled_rows *data, const float *targets,
                                       const stave_options *options, forest *model) {
    double *totals = NULL, *factors;
    stave_status status = class_factors(data, targets, model, options, &factors);
    if (!status) status = ALLOCATE(totals, model->class_count);
    if (!status) status = class_totals(data, targets, model->class_count, totals);
    if (!status) set_class_margins(totals, factors, model);
    free(totals);
    free(factors);
    return status;
}

static stave_status choose_jointly(const labelled_rows *data, const scored_rows *rows,
                                   const stave_options *options, forest *model) {
    if (options->base_score != OPTION_AUTO) {
        for (int64_t k = 0; k < model->outputs; k++)
            TRY(given_margin(data, options, &model->base_margin[k]));
        return STAVE_OK;
    }
    if (data->margins || objective_of(model->objective)->base_score == BASE_ZERO) return STAVE_OK;
    if (model->class_count) return choose_for_classes(data, rows->host_targets, options, model);
    model->base_margin[0] = best_constant(data, rows, loss_rule_for(model->objective, options));
    return STAVE_OK;
}

stave_status base_margin_choose(const labelled_rows *data, const scored_rows *rows,
                                const stave_options *options, forest *model) {
    if (!rows->by_output) return choose_jointly(data, rows, options, model);
    stave_options own_options = *options; // it borrows their text
    for (int64_t k = 0; k < model->outputs; k++) {
        const output_rows *own = &rows->by_output[k];
        forest single = forest_one_output(model, k);
        if (rows->kind == OUTPUTS_QUANTILES) own_options.quantile = own->quantile;
        TRY(choose_jointly(&own->data, &own->rows, &own_options, &single));
    }
    return STAVE_OK;
}

stave_status base_margin_check(const labelled_rows *data, const stave_options *options,
                               const forest *model) {
    if (options->base_score == OPTION_AUTO) return STAVE_OK;
    double margin;
    TRY(given_margin(data, options, &margin));
    for (int64_t k = 0; k < model->outputs; k++)
        if (model->base_margin[k] != margin)
            return FAIL(STAVE_ERROR_USAGE,
                        "--base-score differs from that of the model that is being continued, and "
                        "cannot be changed; leave the option out");
    return STAVE_OK;
}
