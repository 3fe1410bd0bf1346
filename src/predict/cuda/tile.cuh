// A block's tile of adjacent rows in the fused kernel, and how its cells and nodes are "staged":
// copied to shared memory.
#pragma once

#include <cuda_pipeline.h>

#include "base/device/cuda/launch.cuh"
#include "predict/packed/packed.h"

// Offsets within a tile are small, and 32-bit arithmetic spares registers.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)

constexpr int STAGING_LOADS = 8; // cells that a lane has on their way at once

// A block's part of the work. Its threads form `groups` groups of `rows`.
struct tile_shape {
    int rows, groups;
    int row_stride, feature_stride; // of the staged cells
    int cells_at;                   // their offset in shared memory, in bytes
    int feature_lanes_log2;         // while staging, a warp's lanes span 2^this features
    bool asynchronous;              // float32 cells are copied without passing through registers
};

inline __device__ float saturated(double value) {
    return saturate(value);
}

// The same as saturate(), without the slow conversions.
inline __device__ float saturated(float value) {
    return isinf(value) ? copysignf(FLT_MAX, value) : value;
}

inline __device__ void wait_for_staging() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
}

// Saturates cells that were copied as they are. They are aligned, and padded, to four.
inline __device__ void saturate_staged(float *staged, int count) {
    for (int i = 4 * int(threadIdx.x); i < count; i += 4 * int(blockDim.x)) {
        float4 &four = *reinterpret_cast<float4 *>(staged + i);
        const float4 old = four;
        if (isinf(fmaxf(fmaxf(fabsf(old.x), fabsf(old.y)), fmaxf(fabsf(old.z), fabsf(old.w)))))
            four = {saturated(old.x), saturated(old.y), saturated(old.z), saturated(old.w)};
    }
    __syncthreads();
}

// Copies the features of the tile's rows to shared memory, and NaN as one more feature after them.
// A warp takes a patch of a few features by a few rows, shaped to suit both memories.
template <typename Cell>
__device__ void stage_cells(const forest_layout &layout, const cell_view &cells, int64_t first_row,
                            int rows, const tile_shape &tile, float *staged) {
    const int features = static_cast<int>(layout.features), lane = int(threadIdx.x % WARP);
    const int feature_lanes = 1 << tile.feature_lanes_log2,
              row_lanes = WARP >> tile.feature_lanes_log2;
    const int patch_rows = row_lanes * STAGING_LOADS;
    const int across = (features + feature_lanes - 1) >> tile.feature_lanes_log2;
    const int patches = across * ((rows + patch_rows - 1) / patch_rows);
    const auto feature_in = [&](int patch) {
        return patch % across * feature_lanes + (lane & (feature_lanes - 1));
    };
    const auto column_of = [&](int feature) {
        return cells.compacted || feature >= features ? feature : layout.feature_column[feature];
    };
    const int warp = int(threadIdx.x / WARP), warps = int(blockDim.x / WARP);
    int next_feature = patches ? feature_in(warp) : 0, next_column = column_of(next_feature);
    for (int patch = warp; patch < patches; patch += warps) {
        const int feature = next_feature, column = next_column;
        const int top = patch / across * patch_rows + (lane >> tile.feature_lanes_log2);
        next_feature = feature_in(patch + warps);
        next_column = column_of(next_feature); // arrives while this patch's cells do
        if (feature >= features) continue;
        const Cell *from = static_cast<const Cell *>(cells.values) + column * cells.column_stride +
                           (first_row + top) * cells.row_stride;
        float *to = staged + feature * tile.feature_stride + top * tile.row_stride;
        if (sizeof(Cell) == sizeof(float) && tile.asynchronous) {
#pragma unroll
            for (int i = 0; i < STAGING_LOADS; i++)
                if (top + i * row_lanes < rows)
                    __pipeline_memcpy_async(to + i * row_lanes * tile.row_stride,
                                            from + i * (row_lanes * cells.row_stride), sizeof *to);
            continue;
        }
        Cell loaded[STAGING_LOADS] = {};
#pragma unroll
        for (int i = 0; i < STAGING_LOADS; i++)
            if (top + i * row_lanes < rows)
                loaded[i] = __ldcs(from + i * (row_lanes * cells.row_stride));
#pragma unroll
        for (int i = 0; i < STAGING_LOADS; i++)
            if (top + i * row_lanes < rows)
                to[i * row_lanes * tile.row_stride] = saturated(loaded[i]);
    }
    if (threadIdx.x < rows)
        staged[features * tile.feature_stride + threadIdx.x * tile.row_stride] = NAN;
    wait_for_staging();
    if (tile.asynchronous) saturate_staged(staged, rows * tile.row_stride);
}

// Starts copying a chunk's nodes to shared memory.
template <typename Node>
__device__ void stage_chunk(const packed_forest &packed, int index, char *to) {
    constexpr uint32_t AT_ONCE = sizeof(uint4) / sizeof(Node);
    const uint32_t start = packed.chunks[index].start, end = packed.chunks[index + 1].start;
    const Node *from = static_cast<const Node *>(packed.nodes) + start;
#pragma unroll 1
    for (uint32_t i = AT_ONCE * threadIdx.x; i < end - start; i += AT_ONCE * blockDim.x)
        __pipeline_memcpy_async(reinterpret_cast<Node *>(to) + i, from + i, sizeof(uint4));
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
