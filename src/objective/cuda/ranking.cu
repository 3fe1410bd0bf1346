// Runs the steps of the ranking objectives on the GPU.
#include "objective/cuda/rows.cuh"
#include "objective/ranking.h"

// A thread takes a slot. No step reads what another thread writes in the same step.
static __global__ void rank_kernel(const ranking ranker, const gradient_pass pass, rank_step step) {
    if (thread_item() < pass.rows) take_rank_step(&ranker, &pass, step, thread_item());
}

static void take_step(device *dev, const ranking *ranker, const gradient_pass *pass,
                      rank_step step) {
    launch(dev, "ranking", rank_kernel, for_each(pass->rows), *ranker, *pass, step);
}

const ranking_ops ranking_cuda = {take_step};
