// Building the dense columns' histograms on the GPU, a tile at a time.
//
// A block adds one tile of one segment (see schedule.h) into shared memory. That is laid out like a
// tile in the pool, but with 32-bit sums, so that each column has a bank to itself. Two lanes share
// a row, and take 16 columns each. The 16 rows of a warp take their columns in different orders, so
// that at every step the 32 lanes are in 32 different banks. Counts of rows, if they are needed,
// follow in a second tile of the same size. A tile of 256 bins takes 64 KB, or 128 KB with counts.
// A card that has less than that counts the rows in a second launch.
#include "tree/cuda/tile_sums.cuh"

// Offsets within a tile are small, and 32-bit arithmetic spares registers.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)

// Tiles with many bins ("tall" ones) get one large block on each multiprocessor, because more
// blocks' shared memory would come out of the L1 cache that reading the rows depends on.
constexpr int SHORT_TILE_BINS = 72, TALL_THREADS = 512, SHORT_THREADS = 128;
constexpr int BYTES_PER_BIN = SUMS_PER_BIN * sizeof(int32_t);
static_assert(BYTES_PER_BIN == 256, "an address is made by placing a bin in its second byte");

// What a launch adds up.
enum tile_contents { SUMS = 1, COUNTS = 2, SUMS_AND_COUNTS = SUMS | COUNTS };

static constexpr __host__ __device__ int tiles_held(tile_contents what) {
    return what == SUMS_AND_COUNTS ? 2 : 1;
}

// The order in which a lane takes its 16 columns: at step k it takes column k XOR `turn`, which is
// its row's number within the warp.
struct lane_order {
    uint32_t offsets[4]; // byte j of word w: the offset within a bin of the column for step 4w + j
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
        const int g = digit_g(word), h = int(digit_h(word));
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

// Hands the cumulative sums of each bin to `put`, and clears the tile. A warp takes a band of
// adjacent bins, and a lane takes a column. A band passes its total to the later warps through its
// own last bin, because the tile may take all of the block's shared memory.
template <int THREADS, typename Put>
static __device__ void drain_tile(int *local, int bins, Put put) {
    constexpr int WARPS = THREADS / WARP;
    const int warp = int(threadIdx.x) / WARP, lane = int(threadIdx.x) % WARP;
    const int band = (bins + WARPS - 1) / WARPS, top = warp * band, end = min(top + band, bins);
    local += lane;
    int *last = local + (end - 1) * SUMS_PER_BIN;
    int g = 0, h = 0, last_g = 0, last_h = 0;
    __syncthreads();
#pragma unroll 4
    for (int bin = top; bin < end; bin++) {
        g += last_g = local[bin * SUMS_PER_BIN];
        h += last_h = local[bin * SUMS_PER_BIN + TILE_COLUMNS];
    }
    if (top < end) {
        last[0] = g;
        last[TILE_COLUMNS] = h;
    }
    __syncthreads();
    g = h = 0;
#pragma unroll 4
    for (int bin = band - 1; bin < (top < end ? top : 0); bin += band) {
        g += local[bin * SUMS_PER_BIN];
        h += local[bin * SUMS_PER_BIN + TILE_COLUMNS];
    }
    __syncthreads();
    if (top < end) {
        last[0] = last_g;
        last[TILE_COLUMNS] = last_h;
    }
#pragma unroll 4
    for (int bin = top; bin < end; bin++) {
        const int at = bin * SUMS_PER_BIN;
        g += local[at];
        h += local[at + TILE_COLUMNS];
        local[at] = local[at + TILE_COLUMNS] = 0;
        put(bin, lane, g, uint32_t(h));
    }
    __syncthreads();
}

template <int THREADS>
static __device__ void write_sums(int *local, int bins, int digit, bool store, tile_view out) {
    drain_tile<THREADS>(local, bins, [&](int bin, int lane, int g, uint32_t h) {
        put_sums(out, bin, lane, g, h, digit, store);
    });
}

// The pass for each digit counts the rows again, and only the first pass's counts are kept.
template <int THREADS>
static __device__ void write_counts(int *counts, int bins, int digit, bool store, uint32_t *out) {
    drain_tile<THREADS>(counts, bins, [&](int bin, int lane, int rows, uint32_t) {
        if (!digit) put_count(out, bin, lane, uint32_t(rows), store);
    });
}

template <bool ROOT, tile_contents WHAT, int THREADS>
static __global__ __launch_bounds__(THREADS, THREADS == TALL_THREADS ? 1 : 6) void histogram_kernel(
    GROW_STATE, level_info level, schedule_shape shape) {
    extern __shared__ int local[];
    const int tile = int(blockIdx.x), segment = int(blockIdx.y), tree = int(blockIdx.z);
    const int bins = bins_in_tile(&state.pool, tile);
    int *counts = local + (WHAT & SUMS ? bins * SUMS_PER_BIN : 0);
    for (int i = int(threadIdx.x); i < bins * SUMS_PER_BIN * tiles_held(WHAT); i += THREADS)
        local[i] = 0;
    wait_for_previous_kernel();
    const schedule plan = schedule_of(&state.nodes, level, tree, shape);
    const lane_order order;
    row_source from = {bin_cell(state.tiled.by_row, 0, tile * TILE_COLUMNS + threadIdx.x % 2 * 16) +
                           tree * state.tiled.tree_stride,
                       uint32_t(state.tiled.by_row.row_stride),
                       state.rows.list + tree * state.rows.count};
    const auto add = [&](uint4 cells, uint32_t word) {
        order.add<WHAT>(reinterpret_cast<char *>(local), reinterpret_cast<char *>(counts), cells,
                        word);
    };
    __syncthreads();
    row_range rows;
    for (int64_t i = first_task_in(&plan, segment); rows_in_segment(&plan, segment, i, &rows);
         i++) {
        const tile_view out = tile_on(&state.pool, tree, &plan.tasks[i], 0, tile);
        bool store = rows.end - rows.begin == plan.tasks[i].count;
        for (int digit = 0; digit < (WHAT & SUMS ? state.rows.digits : 1); digit++)
            for (uint32_t begin = rows.begin; begin < rows.end; begin += DIGIT_SUM_ROWS) {
                from.words = ROOT || digit ? digit_words(&state.rows, tree, digit) : nullptr;
                add_rows<ROOT, THREADS>(from, {begin, min(rows.end, begin + DIGIT_SUM_ROWS)}, add);
                if (WHAT & SUMS) write_sums<THREADS>(local, bins, digit, store, out);
                if (WHAT & COUNTS) write_counts<THREADS>(counts, bins, digit, store, out.rows);
                store = false;
            }
    }
}

struct tile_launch {
    void (*kernel)(grow_state, level_info, schedule_shape);
    int threads;
    size_t shared_bytes;
};

template <tile_contents WHAT, int THREADS>
static tile_launch launch_of(const grow_workspace *workspace, level_info level) {
    return {level.listed ? histogram_kernel<false, WHAT, THREADS>
                         : histogram_kernel<true, WHAT, THREADS>,
            THREADS, size_t(workspace->tallest_tile) * BYTES_PER_BIN * tiles_held(WHAT)};
}

// Whether rows must be counted in a launch of their own.
static bool counts_apart(const grow_workspace *workspace, level_info level) {
    return workspace->state.pool.tile_rows &&
           launch_of<SUMS_AND_COUNTS, TALL_THREADS>(workspace, level).shared_bytes >
               workspace->dev->shared_bytes;
}

static tile_launch summing_launch(const grow_workspace *workspace, level_info level) {
    const bool counts = workspace->state.pool.tile_rows && !counts_apart(workspace, level);
    if (workspace->tallest_tile <= SHORT_TILE_BINS)
        return (counts ? launch_of<SUMS_AND_COUNTS, SHORT_THREADS>
                       : launch_of<SUMS, SHORT_THREADS>)(workspace, level);
    return (counts ? launch_of<SUMS_AND_COUNTS, TALL_THREADS>
                   : launch_of<SUMS, TALL_THREADS>)(workspace, level);
}

schedule_shape tile_segments(const grow_workspace *workspace, level_info level) {
    if (workspace->joined.groups) return joined_segments(workspace, level);
    const grow_state &state = workspace->state;
    const tile_launch summing = summing_launch(workspace, level);
    return choose_segments(
        state, level,
        resident_blocks(workspace->dev, summing.kernel, summing.threads, summing.shared_bytes),
        state.tiled.tiles * state.tree_count, 256 + 8 * state.pool.tile_bins / state.tiled.tiles);
}

void cuda_build_tiles(const grow_workspace *workspace, level_info level) {
    if (workspace->joined.groups) return build_joined(workspace, level);
    const grow_state &state = workspace->state;
    const schedule_shape shape = tile_segments(workspace, level);
    const dim3 grid(unsigned(state.tiled.tiles), unsigned(shape.segments), state.tree_count);
    const auto add = [&](tile_launch how) {
        launch(workspace->dev, "building histograms", how.kernel,
               {grid, unsigned(how.threads), how.shared_bytes, EARLY}, state, level, shape);
    };
    add(summing_launch(workspace, level));
    if (counts_apart(workspace, level)) add(launch_of<COUNTS, TALL_THREADS>(workspace, level));
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
