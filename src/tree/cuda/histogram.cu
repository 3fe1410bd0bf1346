// Building histograms on the GPU.
//
// A block adds one tile of one stretch of the schedule into shared memory, laid out as the pool's
// lines are but with 32-bit sums, so that each column has a bank to itself. Two lanes share a row,
// 16 columns each. The 16 rows of a warp take their columns in different orders, so that at every
// step the 32 lanes are in 32 different banks.
#include "tree/cuda/ops.cuh"
#include "tree/schedule.h"

constexpr int LINE_BYTES = LINE_SUMS * sizeof(int32_t);
static_assert(LINE_BYTES == 256, "an address is made by placing a bin in its second byte");

// The order in which a lane takes its 16 columns: at step k, column k XOR its row's turn.
struct lane_order {
    uint32_t offsets[4];   // byte j of word w: where in a line the column of step 4w + j is
    uint32_t selectors[4]; // pick that byte, and the column's bin above it
    bool swap_words, swap_pairs;

    __device__ lane_order() {
        const uint32_t half = threadIdx.x % 2, turn = threadIdx.x / 2 % 16;
#pragma unroll
        for (uint32_t i = 0; i < 4; i++) {
            offsets[i] = (0x0c080400U + 0x10101010U * i + 0x40404040U * half) ^ 0x04040404U * turn;
            // Nibble 0xc spreads the top bit of an offset, which is zero, over a byte.
            selectors[i] = 0xcc04U + i + ((i ^ turn % 4) << 4);
        }
        swap_words = turn & 4;
        swap_pairs = turn & 8;
    }

    __device__ void add(char *local, uint4 cells, uint32_t word) const {
        if (swap_words) cells = {cells.y, cells.x, cells.w, cells.z};
        if (swap_pairs) cells = {cells.z, cells.w, cells.x, cells.y};
        const uint32_t quads[4] = {cells.x, cells.y, cells.z, cells.w};
        const int g = limb_g(word), h = int(limb_h(word));
#pragma unroll
        for (int step = 0; step < 16; step++) {
            uint32_t address;
            asm("prmt.b32 %0, %1, %2, %3;"
                : "=r"(address)
                : "r"(quads[step / 4]), "r"(offsets[step / 4]), "r"(selectors[step % 4]));
            atomicAdd(reinterpret_cast<int *>(local + address), g);
            atomicAdd(reinterpret_cast<int *>(local + address) + TILE_COLUMNS, h);
        }
    }
};

struct row_source {
    const uint8_t *bins; // this lane's 16 of row 0
    uint32_t stride;
    const listed_row *list;
    const uint32_t *words; // NULL where the list's words serve
};

// The root's rows are not listed: a place in its list is a row. The next rows' places are fetched
// while the present rows' bins are on their way.
template <bool ROOT, int THREADS, int UNROLL>
static __device__ void add_rows(char *local, const lane_order &order, row_source from, piece rows) {
    constexpr uint32_t STEP = THREADS / 2;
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
            if (at + u * STEP < rows.end) order.add(local, cells[u], words[u]);
    }
}

// Stores or adds the tile's running sums, and clears it. A warp takes a band of lines, and a lane a
// column.
template <int THREADS>
static __device__ void write_tile(int *local, int lines, int plane, bool store, int64_t *out) {
    constexpr int WARPS = THREADS / WARP;
    __shared__ int bands[WARPS][LINE_SUMS];
    const int warp = int(threadIdx.x) / WARP, lane = int(threadIdx.x) % WARP;
    const int band = (lines + WARPS - 1) / WARPS, top = warp * band, end = min(top + band, lines);
    local += lane;
    out += lane;
    int g = 0, h = 0;
    __syncthreads();
#pragma unroll 4
    for (int line = top; line < end; line++) {
        g += local[line * LINE_SUMS];
        h += local[line * LINE_SUMS + TILE_COLUMNS];
    }
    bands[warp][lane] = g;
    bands[warp][TILE_COLUMNS + lane] = h;
    __syncthreads();
    g = h = 0;
    for (int above = 0; above < warp && top < end; above++) {
        g += bands[above][lane];
        h += bands[above][TILE_COLUMNS + lane];
    }
#pragma unroll 4
    for (int line = top; line < end; line++) {
        const int at = line * LINE_SUMS;
        g += local[at];
        h += local[at + TILE_COLUMNS];
        local[at] = local[at + TILE_COLUMNS] = 0;
        if (store) {
            out[at] = g;
            out[at + TILE_COLUMNS] = uint32_t(h);
        } else {
            atomic_add(out + at, int64_t(uint64_t(g) << plane * LIMB_BITS));
            atomic_add(out + at + TILE_COLUMNS, int64_t(uint32_t(h)) << plane * LIMB_BITS);
        }
    }
    __syncthreads();
}

template <bool ROOT, int THREADS, int UNROLL, int BLOCKS>
static __global__ __launch_bounds__(THREADS, BLOCKS) void histogram_kernel(const growth trees,
                                                                           level at,
                                                                           schedule_shape shape) {
    extern __shared__ int local[];
    const int tile = int(blockIdx.x), stretch = int(blockIdx.y), tree = int(blockIdx.z);
    const int lines = tile_lines(&trees, tile);
    for (int i = int(threadIdx.x); i < lines * LINE_SUMS; i += THREADS) local[i] = 0;
    const schedule plan = schedule_of(&trees, at, tree, shape);
    const lane_order order;
    row_source from = {bin_cell(trees.by_row, 0, tile * TILE_COLUMNS + threadIdx.x % 2 * 16),
                       uint32_t(trees.by_row.row_stride), trees.list + tree * trees.rows};
    __syncthreads();
    piece rows;
    for (int64_t i = first_task_in(&plan, stretch); piece_in(&plan, stretch, i, &rows); i++) {
        int64_t *out = tile_of(&trees, tree, slot_of_task(at, i), tile);
        bool store = rows.end - rows.begin == plan.tasks[i].count;
        for (int plane = 0; plane < trees.planes; plane++)
            for (uint32_t begin = rows.begin; begin < rows.end; begin += LIMB_SUM_ROWS) {
                from.words = ROOT || plane ? words_of(&trees, tree, plane) : nullptr;
                add_rows<ROOT, THREADS, UNROLL>(reinterpret_cast<char *>(local), order, from,
                                                {begin, min(rows.end, begin + LIMB_SUM_ROWS)});
                write_tile<THREADS>(local, lines, plane, store, out);
                store = false;
            }
    }
}

// Clears the histograms that several stretches add to. The task that crosses the start of a
// stretch is cleared by that stretch's blocks, unless it crosses the start before as well.
static __global__ void clear_kernel(const growth trees, level at, schedule_shape shape) {
    const int stretch = int(blockIdx.y) + 1, tree = int(blockIdx.z);
    const schedule plan = schedule_of(&trees, at, tree, shape);
    const int64_t index = first_task_in(&plan, stretch);
    if (index >= plan.end) return;
    const int64_t before = stretch * plan.span - schedule_place(&plan, index);
    if (before <= 0 || before > plan.span) return;
    auto *out = reinterpret_cast<uint4 *>(tile_of(&trees, tree, slot_of_task(at, index), 0));
    for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < trees.lines * (LINE_SUMS / 2);
         i += int64_t(gridDim.x) * blockDim.x)
        out[i] = {};
}

template <int THREADS, int UNROLL, int BLOCKS> static void build(const workspace *work, level at) {
    const growth &trees = work->trees;
    const auto kernel = at.depth ? histogram_kernel<false, THREADS, UNROLL, BLOCKS>
                                 : histogram_kernel<true, THREADS, UNROLL, BLOCKS>;
    const size_t shared = size_t(work->tallest_tile) * LINE_BYTES;
    const int64_t resident = resident_blocks(work->dev, kernel, THREADS, shared);
    const int64_t across = trees.tiles * trees.trees;
    // The count of stretches, among the first few, that leaves least of the last wave idle.
    int64_t stretches = 1;
    double best = 0;
    for (int waves = 1; waves <= 4; waves++) {
        const int64_t count = max_i64(1, waves * resident / across);
        const double busy = double(count * across) / double(round_up(count * across, resident));
        if (busy > best + 0.04) {
            best = busy;
            stretches = count;
        }
    }
    const schedule_shape shape = {stretches, 256 + 8 * trees.lines / trees.tiles};
    const dim3 clearing(unsigned(min_i64(divide_up(trees.lines, 128), 128)),
                        unsigned(stretches - 1), trees.trees);
    launch(work->dev, "clearing histograms", clear_kernel, {clearing, 256}, trees, at, shape);
    const dim3 grid(unsigned(trees.tiles), unsigned(stretches), trees.trees);
    launch(work->dev, "building histograms", kernel, {grid, THREADS, shared}, trees, at, shape);
}

void cuda_build(const workspace *work, level at) {
    if (!work->trees.tiles) return;
    build<256, 4, 3>(work, at);
}
