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

// A block takes a task, a warp takes one of its two nodes, and the lanes divide that node's
// candidate splits.
static __global__ void propose_kernel(GROW_STATE, level_info level, split_candidates candidates) {
    const int tree = int(blockIdx.y), side = int(threadIdx.x) / WARP;
    const int64_t index = level.first_task + blockIdx.x,
                  scratch = scratch_index(&state.pool, level, tree, index, side);
    wait_for_previous_kernel();
    if (index >= state.nodes.frontiers[tree].tasks) return;
    const histogram_task task = tasks_of(&state.nodes, tree)[index];
    const split *found = candidates_of(&candidates, scratch);
    split best = no_split();
    for (int64_t part = threadIdx.x % WARP; task.count && part < candidates.parts; part += WARP)
        if (const split other = found[part]; split_beats(&other, &best)) best = other;
    if (wins_warp(best)) propose(&state, level, tree, node_on(&task, side), scratch, best);
}

void cuda_propose(const grow_workspace *workspace, level_info level) {
    launch(workspace->dev, "proposing splits", propose_kernel,
           {parts_grid(workspace, level, 1), level.subtract ? 2U * WARP : WARP, 0, EARLY},
           workspace->state, level, workspace->candidates);
}

// Here and in plan_kernel(), a block takes a tree, and a thread takes a node or a task. A prefix
// sum gives each its children's IDs, or its start in the list of rows.
static __global__ __launch_bounds__(THREADS) void select_kernel(GROW_STATE, level_info level) {
    wait_for_previous_kernel();
    const int tree = int(blockIdx.x);
    const tree_frontier frontier = state.nodes.frontiers[tree];
    uint32_t splits = 0;
    __syncthreads(); // all have read the frontier that is about to change
    for (int first = 0; first < frontier.end - frontier.begin; first += THREADS) {
        const int index = first + int(threadIdx.x), node = frontier.begin + index;
        const split *by_rank =
            state.proposals.splits + proposals_at(&state.proposals, level, tree, index);
        const int winner = node < frontier.end ? winner_of(by_rank, state.proposals.ranks) : -1;
        const int before = int(claim(winner >= 0, splits));
        if (winner >= 0)
            accept_split(&state, tree, node, by_rank, winner, frontier.end + 2 * before);
        else if (node < frontier.end && level_fits(&state.pool, level))
            return_slot(&state.pool, &state.nodes, tree, node,
                        frontier.spare_slots + index - before);
    }
    if (threadIdx.x) return;
    const int returned =
        level_fits(&state.pool, level) ? frontier.end - frontier.begin - int(splits) : 0;
    state.nodes.frontiers[tree] = {frontier.end, frontier.end + 2 * int(splits), 0,
                                   frontier.used_slots, frontier.spare_slots + returned};
}

void cuda_select(const grow_workspace *workspace, level_info level) {
    launch(workspace->dev, "selecting splits", select_kernel,
           {unsigned(workspace->state.tree_count), THREADS, 0, EARLY}, workspace->state, level);
}

static __global__ __launch_bounds__(THREADS) void plan_kernel(GROW_STATE, level_info level) {
    wait_for_previous_kernel();
    const int tree = int(blockIdx.x);
    const tree_frontier frontier = state.nodes.frontiers[tree];
    const int tasks = task_count(frontier, level);
    uint32_t listed = 0;
    __syncthreads();
    for (int first = 0; first < tasks; first += THREADS) {
        const int index = first + int(threadIdx.x);
        const histogram_task task =
            index < tasks
                ? plan_task(&state.pool, &state.nodes, &state.params, level, tree, frontier, index)
                : histogram_task{};
        const uint32_t begin = claim(task.count, listed);
        if (index < tasks) commit_task(&state.nodes, tree, index, task, begin);
    }
    if (!threadIdx.x) state.nodes.frontiers[tree] = after_planning(frontier, level);
}

void cuda_plan(const grow_workspace *workspace, level_info level) {
    launch(workspace->dev, "planning a level", plan_kernel,
           {unsigned(workspace->state.tree_count), THREADS, 0, EARLY}, workspace->state, level);
}
