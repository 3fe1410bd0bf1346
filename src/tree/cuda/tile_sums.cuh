// What the kernels that build dense columns' histograms share: reading a segment's rows, and
// writing sums to a tile of the pool.
#pragma once

#include "tree/cuda/segments.cuh"

struct row_source {
    const uint8_t *bins; // this lane's 16 bytes of row 0
    uint32_t stride;
    const listed_row *list;
    const uint32_t *words; // NULL where the list's words serve
};

// Calls `add(cells, word)` for some listed rows, two lanes to a row. With ROOT, there is no list,
// and item i is row i. The next rows' numbers are fetched while the present rows' bins are on their
// way.
template <bool ROOT, int THREADS, typename Add>
__device__ void add_rows(row_source from, row_range rows, Add add) {
    constexpr uint32_t STEP = THREADS / 2;
    constexpr int UNROLL = 4; // rows in flight
    const auto fetch = [&](uint32_t at) {
        at = min(at, rows.end - 1);
        return ROOT ? listed_row{at, from.words[at]} : from.list[at];
    };
    uint32_t at = rows.begin + threadIdx.x / 2;
    listed_row coming[UNROLL];
#pragma unroll
    for (int u = 0; u < UNROLL; u++) coming[u] = fetch(at + u * STEP);
    for (; at < rows.end; at += UNROLL * STEP) {
        uint4 cells[UNROLL];
        uint32_t words[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            const uint32_t row = coming[u].row;
            cells[u] =
                __ldg(reinterpret_cast<const uint4 *>(from.bins + uint64_t(row) * from.stride));
            words[u] = !ROOT && from.words ? from.words[row] : coming[u].word;
            coming[u] = fetch(at + (UNROLL + u) * STEP);
        }
#pragma unroll
        for (int u = 0; u < UNROLL; u++)
            if (at + u * STEP < rows.end) add(cells[u], words[u]);
    }
}

// Puts one digit's cumulative sums in a bin of a tile's column. Unless it is to `store` them, it
// adds them to what is there.
inline __device__ void put_sums(tile_view out, int bin, int lane, int g, uint32_t h, int digit,
                                bool store) {
    // NOLINTNEXTLINE(bugprone-implicit-widening-of-multiplication-result): it spares registers.
    int64_t *wide = out.values + bin * SUMS_PER_BIN;
    auto *narrow = reinterpret_cast<uint32_t *>(wide);
    out.rows = nullptr;
    if (store) {
        store_cumulative(out, bin, lane, {g, h, 0});
    } else if (out.narrow) {
        atomicAdd(narrow + lane, uint32_t(g));
        atomicAdd(narrow + TILE_COLUMNS + lane, h);
    } else {
        atomic_add(wide + lane, int64_t(uint64_t(g) << digit * GRADIENT_DIGIT_BITS));
        atomic_add(wide + TILE_COLUMNS + lane, int64_t(h) << digit * GRADIENT_DIGIT_BITS);
    }
}

// The same for a cumulative count of rows.
inline __device__ void put_count(uint32_t *out, int bin, int lane, uint32_t rows, bool store) {
    // NOLINTBEGIN(clang-analyzer-core.Null*): a counted tile has room for counts.
    if (store)
        out[bin * TILE_COLUMNS + lane] = rows;
    else
        atomicAdd(&out[bin * TILE_COLUMNS + lane], rows);
    // NOLINTEND(clang-analyzer-core.Null*)
}

// What tile_segments() and cuda_build_tiles() do if the workspace has joined columns.
schedule_shape joined_segments(const grow_workspace *workspace, level_info level);
void build_joined(const grow_workspace *workspace, level_info level);
