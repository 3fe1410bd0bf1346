// Building the tiles of histograms on the GPU.
//
// A block adds one tile of one stretch of the schedule into shared memory, laid out as the pool's
// lines are but with 32-bit sums, so that each column has a bank to itself. Two lanes share a row,
// 16 columns each. The 16 rows of a warp take their columns in different orders, so that at every
// step the 32 lanes are in 32 different banks. Counts of rows, where needed, follow in lines of the
// same length. The tallest tile takes 64 KB, and 128 KB with counts. A card that has less than that
// counts the rows in a second launch.
#include "tree/cuda/ops.cuh"
#include "tree/schedule.h"

// Offsets within a tile are small, and 32-bit arithmetic spares registers.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)

// Tall tiles get one large block to a multiprocessor, because shared memory is taken from the cache
// that gathers rows.
constexpr int SHORT_TILE_LINES = 72, TALL_THREADS = 512, SHORT_THREADS = 128;
constexpr int LINE_BYTES = LINE_SUMS * sizeof(int32_t);
static_assert(LINE_BYTES == 256, "an address is made by placing a bin in its second byte");

// What a launch adds up.
enum tile_contents { SUMS = 1, COUNTS = 2, SUMS_AND_COUNTS = SUMS | COUNTS };

static constexpr __host__ __device__ int tiles_held(tile_contents what) {
    return what == SUMS_AND_COUNTS ? 2 : 1;
}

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

    template <tile_contents WHAT>
    __device__ void add(char *local, char *counts, uint4 cells, uint32_t word) const {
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
            if (WHAT & SUMS) {
                atomicAdd(reinterpret_cast<int *>(local + address), g);
                atomicAdd(reinterpret_cast<int *>(local + address) + TILE_COLUMNS, h);
            }
            if (WHAT & COUNTS) atomicAdd(reinterpret_cast<int *>(counts + address), 1);
        }
    }
};

struct row_source {
    const uint8_t *bins; // this lane's 16 of row 0
    uint32_t stride;
    const listed_row *list;
    const uint32_t *words; // NULL where the list's words serve
};

// The root's rows may not be listed: a place in its list is then a row. The next rows' places are
// fetched while the present rows' bins are on their way.
template <bool ROOT, tile_contents WHAT, int THREADS>
static __device__ void add_rows(char *local, char *counts, const lane_order &order, row_source from,
                                piece rows) {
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
            if (at + u * STEP < rows.end) order.add<WHAT>(local, counts, cells[u], words[u]);
    }
}

// Hands the running sums of each line to `put`, and clears the tile. A warp takes a band of lines,
// and a lane a column. A band's last line passes its total to the warps below, because a tile may
// take all of a block's shared memory.
template <int THREADS, typename Put>
static __device__ void drain_tile(int *local, int lines, Put put) {
    constexpr int WARPS = THREADS / WARP;
    const int warp = int(threadIdx.x) / WARP, lane = int(threadIdx.x) % WARP;
    const int band = (lines + WARPS - 1) / WARPS, top = warp * band, end = min(top + band, lines);
    local += lane;
    int *last = local + (end - 1) * LINE_SUMS;
    int g = 0, h = 0, last_g = 0, last_h = 0;
    __syncthreads();
#pragma unroll 4
    for (int line = top; line < end; line++) {
        g += last_g = local[line * LINE_SUMS];
        h += last_h = local[line * LINE_SUMS + TILE_COLUMNS];
    }
    if (top < end) {
        last[0] = g;
        last[TILE_COLUMNS] = h;
    }
    __syncthreads();
    g = h = 0;
#pragma unroll 4
    for (int line = band - 1; line < (top < end ? top : 0); line += band) {
        g += local[line * LINE_SUMS];
        h += local[line * LINE_SUMS + TILE_COLUMNS];
    }
    __syncthreads();
    if (top < end) {
        last[0] = last_g;
        last[TILE_COLUMNS] = last_h;
    }
#pragma unroll 4
    for (int line = top; line < end; line++) {
        const int at = line * LINE_SUMS;
        g += local[at];
        h += local[at + TILE_COLUMNS];
        local[at] = local[at + TILE_COLUMNS] = 0;
        put(line, lane, g, uint32_t(h));
    }
    __syncthreads();
}

template <int THREADS>
static __device__ void write_sums(int *local, int lines, int plane, bool store, tile_view out) {
    out.rows = nullptr;
    drain_tile<THREADS>(local, lines, [&](int line, int lane, int g, uint32_t h) {
        int64_t *wide = out.lines + line * LINE_SUMS;
        auto *narrow = reinterpret_cast<uint32_t *>(wide);
        if (store) {
            store_through(out, line, lane, {g, h, 0});
        } else if (out.narrow) {
            atomicAdd(narrow + lane, uint32_t(g));
            atomicAdd(narrow + TILE_COLUMNS + lane, h);
        } else {
            atomic_add(wide + lane, int64_t(uint64_t(g) << plane * LIMB_BITS));
            atomic_add(wide + TILE_COLUMNS + lane, int64_t(h) << plane * LIMB_BITS);
        }
    });
}

// Every plane counts the rows again, and only the first count is kept.
template <int THREADS>
static __device__ void write_counts(int *counts, int lines, int plane, bool store, uint32_t *out) {
    drain_tile<THREADS>(counts, lines, [&](int line, int lane, int rows, uint32_t) {
        // NOLINTBEGIN(clang-analyzer-core.Null*): a counted tile has room for counts.
        if (store)
            out[line * TILE_COLUMNS + lane] = rows;
        else if (!plane)
            atomicAdd(out + line * TILE_COLUMNS + lane, uint32_t(rows));
        // NOLINTEND(clang-analyzer-core.Null*)
    });
}

template <bool ROOT, tile_contents WHAT, int THREADS>
static __global__ __launch_bounds__(THREADS, THREADS == TALL_THREADS ? 1 : 6) void histogram_kernel(
    TREES, level at, schedule_shape shape) {
    extern __shared__ int local[];
    const int tile = int(blockIdx.x), stretch = int(blockIdx.y), tree = int(blockIdx.z);
    wait_for_previous_kernel();
    const int lines = tile_lines(&trees, tile);
    int *counts = local + (WHAT & SUMS ? lines * LINE_SUMS : 0);
    for (int i = int(threadIdx.x); i < lines * LINE_SUMS * tiles_held(WHAT); i += THREADS)
        local[i] = 0;
    const schedule plan = schedule_of(&trees, at, tree, shape);
    const lane_order order;
    row_source from = {bin_cell(trees.by_row, 0, tile * TILE_COLUMNS + threadIdx.x % 2 * 16) +
                           tree * trees.tree_stride,
                       uint32_t(trees.by_row.row_stride), trees.list + tree * trees.rows};
    __syncthreads();
    piece rows;
    for (int64_t i = first_task_in(&plan, stretch); piece_in(&plan, stretch, i, &rows); i++) {
        const tile_view out = tile_on(&trees, tree, &plan.tasks[i], 0, tile);
        bool store = rows.end - rows.begin == plan.tasks[i].count;
        for (int plane = 0; plane < (WHAT & SUMS ? trees.planes : 1); plane++)
            for (uint32_t begin = rows.begin; begin < rows.end; begin += LIMB_SUM_ROWS) {
                from.words = ROOT || plane ? words_of(&trees, tree, plane) : nullptr;
                add_rows<ROOT, WHAT, THREADS>(reinterpret_cast<char *>(local),
                                              reinterpret_cast<char *>(counts), order, from,
                                              {begin, min(rows.end, begin + LIMB_SUM_ROWS)});
                if (WHAT & SUMS) write_sums<THREADS>(local, lines, plane, store, out);
                if (WHAT & COUNTS) write_counts<THREADS>(counts, lines, plane, store, out.rows);
                store = false;
            }
    }
}

// Clears the histograms that several stretches add to. The task that crosses the start of a
// stretch is cleared by that stretch's blocks, unless it crosses the start before as well.
static __global__ void clear_kernel(TREES, level at, schedule_shape shape) {
    constexpr int LINE_QUADS = LINE_SUMS * sizeof(int64_t) / sizeof(uint4);
    const int stretch = int(blockIdx.y) + 1, tree = int(blockIdx.z);
    wait_for_previous_kernel();
    const schedule plan = schedule_of(&trees, at, tree, shape);
    const int64_t index = first_task_in(&plan, stretch);
    if (index >= plan.end) return;
    const int64_t before = stretch * plan.span - schedule_place(&plan, index);
    if (before <= 0 || before > plan.span) return;
    const tile_view all = tile_on(&trees, tree, &plan.tasks[index], 0, 0);
    for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < trees.lines * LINE_QUADS;
         i += int64_t(gridDim.x) * blockDim.x) {
        if (!all.narrow || i % LINE_QUADS < LINE_QUADS / 2)
            reinterpret_cast<uint4 *>(all.lines)[i] = {};
        if (all.rows) all.rows[i] = 0;
    }
    static_assert(LINE_QUADS == TILE_COLUMNS);
}

// The count of stretches, among the first few, that leaves least of the last wave idle.
static int64_t count_stretches(int64_t resident, int64_t across) {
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
    return stretches;
}

static size_t tile_bytes(const workspace *work, tile_contents what) {
    return size_t(work->tallest_tile) * LINE_BYTES * tiles_held(what);
}

template <tile_contents WHAT, int THREADS> static auto kernel_for(level at) {
    return at.listed ? histogram_kernel<false, WHAT, THREADS>
                     : histogram_kernel<true, WHAT, THREADS>;
}

template <tile_contents WHAT, int THREADS>
static void add_tiles(const workspace *work, level at, schedule_shape shape) {
    const growth &trees = work->trees;
    const dim3 grid(unsigned(trees.tiles), unsigned(shape.stretches), trees.trees);
    launch(work->dev, "building histograms", kernel_for<WHAT, THREADS>(at),
           {grid, THREADS, tile_bytes(work, WHAT), EARLY}, trees, at, shape);
}

// Returns the schedule that it cleared the histograms for.
template <tile_contents WHAT, int THREADS>
static schedule_shape build(const workspace *work, level at) {
    const growth &trees = work->trees;
    const int64_t resident =
        resident_blocks(work->dev, kernel_for<WHAT, THREADS>(at), THREADS, tile_bytes(work, WHAT));
    const schedule_shape shape = {count_stretches(resident, trees.tiles * trees.trees),
                                  256 + 8 * trees.lines / trees.tiles};
    const dim3 clearing(unsigned(min_i64(divide_up(trees.lines, 128), 128)),
                        unsigned(shape.stretches - 1), trees.trees);
    launch(work->dev, "clearing histograms", clear_kernel, {clearing, 256, 0, EARLY}, trees, at,
           shape);
    add_tiles<WHAT, THREADS>(work, at, shape);
    return shape;
}

void cuda_build_tiles(const workspace *work, level at) {
    const bool counted = work->trees.pool_rows;
    if (work->tallest_tile <= SHORT_TILE_LINES)
        (counted ? build<SUMS_AND_COUNTS, SHORT_THREADS> : build<SUMS, SHORT_THREADS>)(work, at);
    else if (!counted)
        build<SUMS, TALL_THREADS>(work, at);
    else if (tile_bytes(work, SUMS_AND_COUNTS) <= work->dev->shared_bytes)
        build<SUMS_AND_COUNTS, TALL_THREADS>(work, at);
    else
        add_tiles<COUNTS, TALL_THREADS>(work, at, build<SUMS, TALL_THREADS>(work, at));
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
