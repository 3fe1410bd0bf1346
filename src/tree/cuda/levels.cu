// Accepting a level's splits and planning the next one's tasks on the GPU. In both kernels a block
// takes a tree, a thread takes a node or a task, and a scan gives each its place.
#include <cub/block/block_scan.cuh>

#include "tree/cuda/ops.cuh"
#include "tree/level.h"

constexpr int THREADS = 256;
using block_scan = cub::BlockScan<uint32_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;

// Returns the running total before this thread's amount, and adds all threads' amounts to it.
static __device__ uint32_t claim(uint32_t amount, uint32_t &running) {
    __shared__ block_scan::TempStorage scratch;
    uint32_t before, all;
    block_scan(scratch).ExclusiveSum(amount, before, all);
    __syncthreads();
    running += all;
    return running - all + before;
}

static __global__ __launch_bounds__(THREADS) void select_kernel(const growth trees, level at) {
    const int tree = int(blockIdx.x);
    const frontier edge = trees.frontiers[tree];
    const int width = edge.end - edge.begin;
    uint32_t end = edge.end;
    __syncthreads(); // all have read the frontier that is about to change
    for (int first = 0; first < width; first += THREADS) {
        const int index = first + int(threadIdx.x);
        const int winner = index < width ? winner_of(&trees, at, tree, index) : -1;
        const uint32_t left = claim(winner < 0 ? 0 : 2, end);
        if (winner >= 0) accept_split(&trees, at, tree, edge.begin, index, winner, int32_t(left));
    }
    if (!threadIdx.x) trees.frontiers[tree] = {edge.end, int32_t(end), 0};
}

void cuda_select(const workspace *work, level at) {
    launch(work->dev, "selecting splits", select_kernel, {unsigned(work->trees.trees), THREADS},
           work->trees, at);
}

static __global__ __launch_bounds__(THREADS) void plan_kernel(const growth trees, level at) {
    const int tree = int(blockIdx.x);
    const frontier edge = trees.frontiers[tree];
    const int tasks = task_count(edge, at);
    uint32_t listed = 0;
    for (int first = 0; first < tasks; first += THREADS) {
        const int index = first + int(threadIdx.x);
        const task job = index < tasks ? plan_task(&trees, at, tree, edge.begin, index) : task{};
        const uint32_t begin = claim(job.count, listed);
        if (index < tasks) commit_task(&trees, at, tree, index, job, begin);
    }
    if (!threadIdx.x) trees.frontiers[tree].tasks = tasks;
}

void cuda_plan(const workspace *work, level at) {
    launch(work->dev, "planning a level", plan_kernel, {unsigned(work->trees.trees), THREADS},
           work->trees, at);
}
