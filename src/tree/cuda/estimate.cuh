// Estimating the scores of splits in float32, so that only the best few need an exact score.
#pragma once

#include <type_traits>

#include "tree/cuda/candidates.cuh"
#include "tree/search.h"

// PLAIN and COUNTED have no L1 and no bounds, so float32 estimates their scores well. COUNTED also
// counts rows, and GENERAL serves all options.
enum search_kind { PLAIN, COUNTED, GENERAL };

inline __host__ __device__ search_kind search_kind_of(const grow_state &state) {
    const split_rules &rules = state.params.common.rules;
    if (rules.bounded || rules.l1 > 0 || rules.l2 > 0x1p62) return GENERAL;
    return state.pool.tile_rows ? COUNTED : PLAIN;
}

// An estimate is the leading bits of a score, as an integer, or 0 where there is no split. A
// float32 score is out by under 10 parts in 2^24, so the best split's estimate is at most this far
// below the best estimate. GENERAL's estimates come from exact scores, and need no slack.
constexpr int ESTIMATE_SLACK = 32;

// It is out by one unit in the last place at most.
inline __device__ float reciprocal(float value) {
    float result;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
    return result;
}

// Estimates the scores of one node's splits on one column, and keeps the best.
template <search_kind KIND> struct score_estimator {
    split_evaluator evaluator;
    gradient_stats missing;
    int best;

    template <bool NARROW> __device__ int estimate(gradient_stats left) const {
        using signed_sum = std::conditional_t<NARROW, int32_t, int64_t>;
        using sum = std::make_unsigned_t<signed_sum>;
        const gradient_stats right = stats_subtract(evaluator.node, left);
        const sum least =
            NARROW ? min_i64(evaluator.rules.min_child_h, UINT32_MAX) : evaluator.rules.min_child_h;
        bool allowed = min(sum(left.h), sum(right.h)) >= least;
        if (KIND != PLAIN)
            allowed &= !evaluator.rules.min_child_rows |
                       (min(int(left.rows), int(right.rows)) >= evaluator.rules.min_child_rows);
        if (KIND == GENERAL) {
            const double score = allowed ? score_of(left, right, &evaluator) : 0;
            return score > 0 ? __double2hiint(score) + 1 : 0;
        }
        const float l2 = float(evaluator.rules.l2);
        const float left_g = float(signed_sum(left.g)), right_g = float(signed_sum(right.g));
        const float score = __fmaf_rn(left_g * left_g, reciprocal(float(sum(left.h)) + l2),
                                      right_g * right_g * reciprocal(float(sum(right.h)) + l2));
        return allowed ? __float_as_int(score) : 0;
    }

    // Tries the splits that try_threshold() does.
    template <bool NARROW, bool ANY_MISSING> __device__ void try_bin(gradient_stats cumulative) {
        using sum = std::conditional_t<NARROW, uint32_t, uint64_t>;
        best = max(
            best, estimate<NARROW>(ANY_MISSING ? stats_subtract(cumulative, missing) : cumulative));
        if (!ANY_MISSING) return;
        const int with_missing = estimate<NARROW>(cumulative);
        if ((sum(missing.h) != 0) & (sum(cumulative.h) != sum(missing.h)))
            best = max(best, with_missing);
    }
};

// The best estimate that any warp has found for a node so far.
inline __device__ int best_estimate(const node_search_state *search) {
    return __ldcg(&search->best_estimate);
}

// Whether a column may have the node's best split. `seen` is some earlier best_estimate().
inline __device__ bool is_near_best(search_kind kind, int estimate, int seen) {
    return estimate >= max(1, seen - (kind == GENERAL ? 0 : ESTIMATE_SLACK));
}

// Whether a node may split on a local column by a threshold. That is slow to find out, and matters
// only for a column that is_near_best().
inline __device__ bool may_use_threshold(const grow_state &state, int tree, int depth, int32_t node,
                                         int32_t local) {
    if (!state.categorical.count && !state.choice.restricted) return true;
    const column_info column = state.binned.info[local];
    return column.set_start < 0 &&
           may_split_on(&state.choice, &state.nodes, &state.params, tree, depth, node, column);
}

// All lanes of a warp call this, each with the estimate of a split that the node may use. It brings
// the node's best estimate up to date, and returns it.
inline __device__ int raise_best_estimate(node_search_state *search, int estimate, int seen) {
    const int best = warp_max(estimate);
    if (best > seen && threadIdx.x % WARP == 0)
        seen = max(best, atomicMax(&search->best_estimate, best));
    return __shfl_sync(ALL_LANES, seen, 0);
}
