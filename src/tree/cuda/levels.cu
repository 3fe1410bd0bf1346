// Proposing and accepting a level's splits, and planning the next one's tasks, on the GPU.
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

// A block takes a task, a warp one of its nodes, and the lanes share that node's finalists.
static __global__ void propose_kernel(TREES, level at, finals final) {
    const int tree = int(blockIdx.y), side = int(threadIdx.x) / WARP;
    const int64_t index = at.first_task + blockIdx.x, seat = seat_of(&trees, at, tree, index, side);
    wait_for_previous_kernel();
    if (index >= trees.frontiers[tree].tasks) return;
    const task job = tasks_of(&trees, tree)[index];
    const split *found = finalists_of(&final, seat);
    split best = no_split();
    for (int64_t part = threadIdx.x % WARP; job.count && part < final.parts; part += WARP)
        if (const split other = found[part]; split_beats(&other, &best)) best = other;
    if (wins_warp(best)) propose(&trees, at, tree, node_on(&job, side), seat, best);
}

void cuda_propose(const workspace *work, level at) {
    launch(work->dev, "proposing splits", propose_kernel,
           {parts_grid(work, at, 1), at.subtract ? 2U * WARP : WARP, 0, EARLY}, work->trees, at,
           work->final);
}

// Here and in planning, a block takes a tree, a thread takes a node or a task, and a scan gives
// each its place.
static __global__ __launch_bounds__(THREADS) void select_kernel(TREES, level at) {
    wait_for_previous_kernel();
    const int tree = int(blockIdx.x);
    const frontier edge = trees.frontiers[tree];
    uint32_t splits = 0;
    __syncthreads(); // all have read the frontier that is about to change
    for (int first = 0; first < edge.end - edge.begin; first += THREADS) {
        const int index = first + int(threadIdx.x), node = edge.begin + index;
        const split *slots = trees.proposals + proposals_at(&trees, at, tree, index);
        const int winner = node < edge.end ? winner_of(slots, trees.ranks) : -1;
        const int before = int(claim(winner >= 0, splits));
        if (winner >= 0)
            accept_split(&trees, tree, node, slots, winner, edge.end + 2 * before);
        else if (node < edge.end && level_fits(&trees, at))
            return_slot(&trees, tree, node, edge.spare_slots + index - before);
    }
    if (threadIdx.x) return;
    const int returned = level_fits(&trees, at) ? edge.end - edge.begin - int(splits) : 0;
    trees.frontiers[tree] = {edge.end, edge.end + 2 * int(splits), 0, edge.used_slots,
                             edge.spare_slots + returned};
}

void cuda_select(const workspace *work, level at) {
    launch(work->dev, "selecting splits", select_kernel,
           {unsigned(work->trees.trees), THREADS, 0, EARLY}, work->trees, at);
}

static __global__ __launch_bounds__(THREADS) void plan_kernel(TREES, level at) {
    wait_for_previous_kernel();
    const int tree = int(blockIdx.x);
    const frontier edge = trees.frontiers[tree];
    const int tasks = task_count(edge, at);
    uint32_t listed = 0;
    __syncthreads();
    for (int first = 0; first < tasks; first += THREADS) {
        const int index = first + int(threadIdx.x);
        const task job = index < tasks ? plan_task(&trees, at, tree, edge, index) : task{};
        const uint32_t begin = claim(job.count, listed);
        if (index < tasks) commit_task(&trees, tree, index, job, begin);
    }
    if (!threadIdx.x) trees.frontiers[tree] = after_planning(edge, at);
}

void cuda_plan(const workspace *work, level at) {
    launch(work->dev, "planning a level", plan_kernel,
           {unsigned(work->trees.trees), THREADS, 0, EARLY}, work->trees, at);
}
