// Renews leaf values on the CPU.
#include "boost/renewal.h"

#include "base/parallel.h"

typedef struct {
    const row_state *rows;
    int32_t *leaves;
} leaf_loop;

static void copy_leaf_rows(void *context, loop_range range) {
    const leaf_loop loop = *(leaf_loop *)context;
    for (int64_t row = range.begin; row < range.end; row++)
        loop.leaves[row] = (int32_t)row_node(loop.rows, 0, row);
}

static void copy_leaves(const renewal *renewer, const row_state *rows) {
    parallel_for(renewer->dev->threads, rows->count, GRAIN_CELLS, copy_leaf_rows,
                 &(leaf_loop){rows, renewer->leaves});
}

typedef struct {
    const renewal *renewer;
    const gradient_pass *pass;
} residual_loop;

static void residual_rows(void *context, loop_range range) {
    const residual_loop loop = *(residual_loop *)context;
    for (int64_t row = range.begin; row < range.end; row++)
        residual_row(loop.renewer, loop.pass, row);
}

static void residuals(const renewal *renewer, const gradient_pass *pass) {
    parallel_for(renewer->dev->threads, pass->rows, GRAIN_CELLS, residual_rows,
                 &(residual_loop){renewer, pass});
}

static void renew(const renewal *renewer, const node_table *nodes, double rate, double limit) {
    for (int64_t node = 0; node < renewer->search.groups; node++)
        renew_leaf(nodes, renewer->search.found, node, rate, limit);
}

const renewal_ops renewal_cpu = {copy_leaves, residuals, renew};
