// Proposing and accepting a level's splits, and planning the next one's tasks, on the GPU.
#include <cub/block/block_scan.cuh>

#include "tree/cuda/candidates.cuh"
#include "tree/level.h"

// A planning block has FEW_THREADS if those are enough for its level.
constexpr int FEW_THREADS = 256, MANY_THREADS = 1024;
// A selecting block takes at least this many nodes, and a tree has at most this many blocks.
constexpr int LEAST_BLOCK_NODES = 64, MOST_SELECTING_BLOCKS = 64;

// Returns the running total before this thread's amount, and adds all threads' amounts to it.
template <int THREADS> static __device__ uint32_t claim(uint32_t amount, uint32_t &running) {
    using block_scan = cub::BlockScan<uint32_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename block_scan::TempStorage scratch;
    uint32_t before, all;
    block_scan(scratch).ExclusiveSum(amount, before, all);
    __syncthreads();
    running += all;
    return running - all + before;
}

// A block takes a task, a warp takes one of its two nodes, and the lanes divide that node's
// candidate splits.
static __global__ void propose_kernel(GROW_STATE, level_info level, split_candidates candidates) {
    const int tree = int(blockIdx.y), side = int(threadIdx.x) / WARP,
              lane = int(threadIdx.x) % WARP;
    const int64_t index = level.first_task + blockIdx.x,
                  scratch = scratch_index(&state.pool, level, tree, index, side);
    wait_for_previous_kernel();
    const int32_t tasks = state.nodes.frontiers[tree].tasks;
    const int32_t node = node_on(&tasks_of(&state.nodes, tree)[index], side);
    const uint32_t count = candidates.searches[scratch].found;
    if (index >= tasks) return;
    const split *found = candidates_of(&candidates, scratch);
    split best = no_split();
    for (uint32_t i = lane; i < count; i += WARP)
        if (const split other = found[i]; split_beats(&other, &best)) best = other;
    const bool proposed = wins_warp(best) && propose(&state, level, tree, node, best);
    if (!lane) candidates.searches[scratch] = {};
    if (const int local = warp_max(proposed ? best.local : -1); local >= 0)
        keep_proposed_set(&state, tree, node, scratch, local, lane, WARP);
}

void cuda_propose(const grow_workspace *workspace, level_info level) {
    launch(workspace->dev, "proposing splits", propose_kernel,
           {parts_grid(workspace, level, 1), level.subtract ? 2U * WARP : WARP, 0, EARLY},
           workspace->state, level, workspace->candidates);
}

static __device__ const split *proposals_of(const grow_state &state, level_info level, int index) {
    return state.proposals.splits + proposals_at(&state.proposals, level, blockIdx.y, index);
}

// All threads get the number of splits among the level's nodes from `first` to `end`.
static __device__ uint32_t count_splits(const grow_state &state, level_info level, int first,
                                        int end) {
    if (first >= end) return 0;
    uint32_t own = 0, all = 0;
#pragma unroll 4
    for (int index = first + int(threadIdx.x); index < end; index += FEW_THREADS)
        own += winner_of(proposals_of(state, level, index), state.proposals.ranks) >= 0;
    claim<FEW_THREADS>(own, all);
    return all;
}

// A block takes `span` adjacent nodes of a tree, and a thread takes a node. A prefix sum gives each
// its children's IDs. Writing the children is slow, so each block counts the earlier blocks' splits
// for itself. The last block to read the frontier moves it on.
static __global__ __launch_bounds__(FEW_THREADS) void select_kernel(GROW_STATE, level_info level,
                                                                    int span,
                                                                    uint32_t *frontier_readers) {
    wait_for_previous_kernel();
    const int tree = int(blockIdx.y);
    __shared__ tree_frontier read;
    __shared__ bool is_last;
    if (!threadIdx.x) {
        read = state.nodes.frontiers[tree];
        if (gridDim.x > 1) __threadfence();
        is_last =
            gridDim.x == 1 || atomicInc(&frontier_readers[tree], gridDim.x - 1) == gridDim.x - 1;
    }
    __syncthreads();
    const tree_frontier frontier = read;
    const int width = frontier.end - frontier.begin;
    const int begin = min(int(blockIdx.x) * span, width), end = min(begin + span, width);
    uint32_t splits = count_splits(state, level, 0, begin);
    for (int first = begin; first < end; first += FEW_THREADS) {
        const int index = first + int(threadIdx.x), node = frontier.begin + index;
        const split *by_rank = proposals_of(state, level, index);
        const int winner = index < end ? winner_of(by_rank, state.proposals.ranks) : -1;
        const int before = int(claim<FEW_THREADS>(winner >= 0, splits));
        if (winner >= 0)
            accept_split(&state, tree, node, by_rank, winner, frontier.end + 2 * before);
        else if (index < end && level_fits(&state.pool, level))
            return_slot(&state.pool, &state.nodes, tree, node,
                        frontier.spare_slots + index - before);
    }
    if (!is_last) return;
    splits += count_splits(state, level, end, width);
    if (threadIdx.x) return;
    const int returned = level_fits(&state.pool, level) ? width - int(splits) : 0;
    state.nodes.frontiers[tree] = {frontier.end, frontier.end + 2 * int(splits), 0,
                                   frontier.used_slots, frontier.spare_slots + returned};
}

void cuda_select(const grow_workspace *workspace, level_info level) {
    const int64_t span = max_i64(LEAST_BLOCK_NODES, divide_up(level.width, MOST_SELECTING_BLOCKS));
    const dim3 grid(blocks_for(level.width, span), workspace->state.tree_count);
    launch(workspace->dev, "selecting splits", select_kernel, {grid, FEW_THREADS, 0, EARLY},
           workspace->state, level, int(span), workspace->candidates.frontier_readers);
}

// A block takes a tree, and a thread takes a task. A prefix sum gives each its start in the list of
// rows.
template <int THREADS>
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
        const uint32_t begin = claim<THREADS>(task.count, listed);
        if (index < tasks) commit_task(&state.nodes, tree, index, task, begin);
    }
    if (!threadIdx.x) state.nodes.frontiers[tree] = after_planning(frontier, level);
}

void cuda_plan(const grow_workspace *workspace, level_info level) {
    const bool few = level.width <= FEW_THREADS;
    launch(workspace->dev, "planning a level",
           few ? plan_kernel<FEW_THREADS> : plan_kernel<MANY_THREADS>,
           {unsigned(workspace->state.tree_count), unsigned(few ? FEW_THREADS : MANY_THREADS), 0,
            EARLY},
           workspace->state, level);
}
