// Collecting a node's candidate splits on the GPU.
//
// Many warps search a node at once. One that finds a split appends it to the node's candidates, and
// propose_kernel() takes the best of those. Their order varies, but split_beats() has no ties.
#pragma once

#include "tree/cuda/ops.cuh"

// Whether this lane holds the warp's best split, in the order of split_beats(). Exactly one does.
inline __device__ bool wins_warp(const split &own) {
    const uint64_t score = double_bits(own.score); // not negative, so its bits order as it does
    const uint32_t ranks[] = {~uint32_t(score >> 32), ~uint32_t(score), uint32_t(own.column),
                              uint32_t(own.local), own.bin};
    bool ahead = true;
#pragma unroll
    for (const uint32_t rank : ranks) ahead &= rank == warp_min(ahead ? rank : UINT32_MAX);
    return int(threadIdx.x) % WARP == __ffs(int(__ballot_sync(ALL_LANES, ahead))) - 1;
}

inline __device__ void append_candidate(const split_candidates &candidates, int64_t scratch,
                                        const split &found) {
    if (found.score > 0)
        candidates_of(&candidates, scratch)[atomicAdd(&candidates.searches[scratch].found, 1)] =
            found;
}

// Appends the best of the splits of a block's threads.
template <int WARPS>
__device__ void append_block_best(const split_candidates &candidates, int64_t scratch,
                                  const split &own) {
    __shared__ split leaders[WARPS];
    if (!__syncthreads_or(own.score > 0)) return;
    if (wins_warp(own)) leaders[threadIdx.x / WARP] = own;
    __syncthreads();
    if (threadIdx.x >= WARP) return;
    const split leader = leaders[threadIdx.x % WARPS];
    if (wins_warp(leader)) append_candidate(candidates, scratch, leader);
}
