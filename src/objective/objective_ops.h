// The operations that a back end supplies for gradients, sampling and renewal. Each is queued on
// the device, and runs a step that both back ends share on every row, unless it says otherwise.
#pragma once

#include "boost/renewal.h"

BEGIN_C

typedef struct {
    // Sets one output's margins.
    void (*fill)(device *dev, double *margins, int64_t rows, double value);
    // evaluate_row(), with the sums of the losses.
    void (*evaluate)(device *dev, const objective *goal);
    // import_row().
    void (*import)(device *dev, const objective *goal, caller_gradients own);
    // take_rank_step().
    void (*rank)(device *dev, const ranking *work, const objective *goal, rank_step step);
    // size_of_row().
    void (*measure)(device *dev, const objective *goal, uint32_t *sizes);
    // survey_row().
    void (*survey)(device *dev, const objective *goal, const row_sample *sample);
    // Adds each row's weight to its cell; then fold_cell() and narrow_group() on every one.
    void (*settle_digit)(device *dev, const quantile_search *search);
    // Lowers each group's `next` to the keys that may_be_next().
    void (*find_next)(device *dev, const quantile_search *search);
    // Copies each row's place in the first tree.
    void (*place)(const renewal *work, const row_state *rows);
    // residual_row().
    void (*residuals)(const renewal *work, const objective *goal);
    // renew_leaf() on every group of the search.
    void (*renew)(const renewal *work, const node_table *nodes, double rate, double limit);
} objective_ops;

extern const objective_ops objective_cpu, objective_cuda;

static inline const objective_ops *objective_ops_of(const device *dev) {
    return dev->kind == DEVICE_CUDA ? &objective_cuda : &objective_cpu;
}

END_C
