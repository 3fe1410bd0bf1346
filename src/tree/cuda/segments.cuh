// Choosing the segments of a batch (see schedule.h) for the GPU, and clearing the histograms that
// several segments add to.
#pragma once

#include "tree/cuda/ops.cuh"
#include "tree/schedule.h"
#include "tree/two_bit.h"

// Chooses the number of segments with which the GPU should finish first. `across` blocks take each
// segment, and `resident` run at once. More segments fill the last wave of blocks better, but each
// has a histogram of its own to write out, which is a shared one and so costs as much as twice
// `gap` rows.
inline schedule_shape choose_segments(const grow_state &state, level_info level, int64_t resident,
                                      int64_t across, int64_t gap) {
    const int64_t rows = level.subtract ? state.rows.count / 3 : state.rows.count; // a guess
    int64_t segments = 1, least = INT64_MAX;
    for (int waves = 1; waves <= 4; waves++) {
        const int64_t count = max_i64(waves, waves * resident / across);
        const int64_t cost = divide_up(count * across, resident) * (rows / count + 2 * gap);
        if (cost < least) {
            least = cost;
            segments = count;
        }
    }
    return {segments, gap};
}

// The segments with which cuda_build_tiles() and cuda_search_two_bits() divide a level's batches.
schedule_shape tile_segments(const grow_workspace *workspace, level_info level);
schedule_shape strip_segments(const grow_workspace *workspace, level_info level);

// The clearing that a batch needs. At each border between two segments, `parts` blocks clear the
// histogram of the task that crosses it.
struct border_clearing {
    schedule_shape shape;
    uint32_t parts, blocks;
};

struct batch_clearing {
    border_clearing tiles, two_bits;
};

inline border_clearing plan_borders(const device *dev, schedule_shape shape, int64_t bytes) {
    constexpr int64_t BLOCK_BYTES = 8 * sizeof(uint4) * ROW_THREADS;
    const int64_t parts = min_i64(divide_up(bytes, BLOCK_BYTES), dev->multiprocessors);
    return {shape, uint32_t(parts), uint32_t(parts * (shape.segments - 1))};
}

inline batch_clearing plan_clearing(const grow_workspace *workspace, level_info level) {
    const grow_state &state = workspace->state;
    batch_clearing plan = {};
    if (state.tiled.tiles)
        plan.tiles = plan_borders(workspace->dev, tile_segments(workspace, level),
                                  state.pool.tile_bins * TILE_COLUMNS * int64_t(sizeof(sums)));
    if (state.binned.two_bit.columns)
        plan.two_bits =
            plan_borders(workspace->dev, strip_segments(workspace, level),
                         state.binned.two_bit.columns * VALUE_BINS * int64_t(sizeof(sums)));
    return plan;
}

inline __host__ __device__ uint32_t clearing_blocks(const batch_clearing &plan) {
    return plan.tiles.blocks + plan.two_bits.blocks;
}

// Does the work of one of the clearing_blocks(), which has ROW_THREADS threads.
inline __device__ void clear_borders(const grow_state &state, level_info level,
                                     const batch_clearing &clearing, uint32_t block) {
    const int tree = int(blockIdx.y);
    const bool in_tiles = block < clearing.tiles.blocks;
    const border_clearing borders = in_tiles ? clearing.tiles : clearing.two_bits;
    if (!in_tiles) block -= clearing.tiles.blocks;
    const schedule plan = schedule_of(&state.nodes, level, tree, borders.shape);
    const int64_t index = task_entering(&plan, block / borders.parts + 1);
    if (index < 0) return;
    const int64_t first = block % borders.parts * ROW_THREADS + threadIdx.x;
    const int64_t step = int64_t(borders.parts) * ROW_THREADS;
    if (in_tiles) {
        // A bin's sums take one uint4 for each column or, if they are narrow, for half of them.
        const tile_view all = tile_on(&state.pool, tree, &plan.tasks[index], 0, 0);
        for (int64_t i = first; i < state.pool.tile_bins * TILE_COLUMNS; i += step) {
            if (!all.narrow || threadIdx.x % TILE_COLUMNS < TILE_COLUMNS / 2)
                reinterpret_cast<uint4 *>(all.values)[i] = {};
            if (all.rows) all.rows[i] = 0;
        }
        return;
    }
    const int64_t start = two_bit_at(&state, tree, plan.tasks[index].slot, 0);
    for (int64_t i = first; i < state.binned.two_bit.columns * VALUE_BINS; i += step) {
        reinterpret_cast<uint4 *>(state.pool.two_bit_sums)[start + i] = {};
        if (state.pool.two_bit_rows) state.pool.two_bit_rows[start + i] = 0;
    }
}
