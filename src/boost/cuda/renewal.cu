// Renews leaf values on the GPU. A thread takes a row, or in the last kernel a node.
#include "boost/renewal.h"
#include "objective/cuda/rows.cuh"

static __global__ void leaf_kernel(const row_state rows, int32_t *leaves) {
    const int64_t row = thread_item();
    if (row < rows.count) leaves[row] = int32_t(row_node(&rows, 0, row));
}

static void copy_leaves(const renewal *renewer, const row_state *rows) {
    launch(renewer->dev, "finding leaves", leaf_kernel, for_each(rows->count), *rows,
           renewer->leaves);
}

static __global__ void residual_kernel(const renewal renewer, const gradient_pass pass) {
    if (thread_item() < pass.rows) residual_row(&renewer, &pass, thread_item());
}

static void residuals(const renewal *renewer, const gradient_pass *pass) {
    launch(renewer->dev, "residuals", residual_kernel, for_each(pass->rows), *renewer, *pass);
}

static __global__ void renew_kernel(const node_table nodes, const quantile_search search,
                                    double rate, double limit) {
    if (thread_item() < search.groups) renew_leaf(&nodes, search.found, thread_item(), rate, limit);
}

static void renew(const renewal *renewer, const node_table *nodes, double rate, double limit) {
    launch(renewer->dev, "renewing leaves", renew_kernel, for_each(renewer->search.groups), *nodes,
           renewer->search, rate, limit);
}

const renewal_ops renewal_cuda = {copy_leaves, residuals, renew};
