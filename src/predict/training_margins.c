// Predicting a training or validation table with an existing model, so that training can continue
// from it or refit it. Every rank gets all the results, in the layout that training uses.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/exchange.h"
#include "predict/request.h"

typedef struct {
    char *items; // [width][rows]
    int64_t width, rows;
    size_t size; // of an item
} transposed;

static stave_status transpose(void *context, const result_rows *rows) {
    const transposed *to = context;
    const void *results = rows->results;
    for (int64_t r = 0; r < rows->count; r++)
        for (int64_t i = 0; i < to->width; i++) {
            const int64_t from = r * to->width + i, at = i * to->rows + rows->first + r;
            if (to->size == sizeof(double))
                ((double *)to->items)[at] = ((const double *)results)[from];
            else
                ((int32_t *)to->items)[at] = ((const int32_t *)results)[from];
        }
    return STAVE_OK;
}

static stave_status predict_for_every_rank(comm *ranks, const forest *model, table *data,
                                           stave_output output, void *out) {
    const bool leaves = output == STAVE_OUTPUT_LEAF;
    transposed all = {.width = leaves ? model->trees : model->outputs,
                      .rows = data->rows,
                      .size = leaves ? sizeof(int32_t) : sizeof(double)};
    const int64_t bytes = all.width * all.rows * (int64_t)all.size;
    const stave_options options = {.output = (int)output, .split = SPLIT_AUTO};
    predictor *scorer;
    stave_status status = predictor_create(ranks, model, &scorer);
    if (!status) status = ALLOCATE(all.items, bytes);
    status = comm_agree(ranks, status);
    if (!status) status = predict_to_sink(scorer, data, &options, transpose, &all);
    if (!status && exchange_of(ranks)->shares_leaf_values)
        status = comm_broadcast(ranks, all.items, bytes, 0);
    if (!status && forest_has_leaf_values(model))
        device_copy(comm_device(ranks), out, all.items, (size_t)bytes);
    if (!status) status = comm_wait(ranks);
    free(all.items);
    predictor_free(scorer);
    return status;
}

stave_status predict_training_margins(comm *ranks, const forest *model, table *data,
                                      double *margins) {
    return predict_for_every_rank(ranks, model, data, STAVE_OUTPUT_MARGIN, margins);
}

stave_status predict_training_leaves(comm *ranks, const forest *model, table *data,
                                     int64_t first_tree, int64_t trees, int32_t *leaves) {
    const int64_t *start = model->tree_start + first_tree;
    forest part = *model; // a shallow copy, with its own `tree_start`
    part.trees = trees;
    if (trees) part.learning_rates += first_tree;
    if (trees) part.nodes += start[0];
    TRY(ALLOCATE(part.tree_start, trees + 1));
    for (int64_t t = 0; t <= trees; t++) part.tree_start[t] = start[t] - start[0];
    const stave_status status =
        predict_for_every_rank(ranks, &part, data, STAVE_OUTPUT_LEAF, leaves);
    free(part.tree_start);
    return status;
}
