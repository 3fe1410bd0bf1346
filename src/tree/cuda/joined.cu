// Making the joined columns (see joined_columns.h), and building histograms from them.
//
// A block adds one group of one segment into shared memory. A bin there is a row of 32 words: the
// 16 columns' gradient sums, then their hessian sums. Two lanes share a row of the table, and take
// 8 columns each. Eight rows of a warp take their columns in different orders and add the gradient
// first, and the other eight add the hessian first. So at every step, the 32 lanes are in 32
// different banks.
#include "tree/cuda/tile_sums.cuh"

// Offsets within a group are small, and 32-bit arithmetic spares registers.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)

constexpr int THREADS = GROUP_WARPS * WARP;
constexpr int BIN_WORDS = 2 * GROUP_COLUMNS, LANE_COLUMNS = GROUP_COLUMNS / 2;
static_assert(BIN_WORDS == WARP);

// A thread takes one joined column of some rows.
static __global__ __launch_bounds__(ROW_THREADS) void join_kernel(bin_matrix bins, int64_t rows,
                                                                  joined_columns joined) {
    const int64_t columns = int64_t(joined.groups) * GROUP_COLUMNS;
    const int64_t column = int64_t(blockIdx.x) * WARP + threadIdx.x % WARP;
    if (column >= columns) return;
    const int32_t first = joined.first_part[column], end = joined.first_part[column + 1];
    constexpr int WARPS = ROW_THREADS / WARP;
    for (int64_t row = blockIdx.y * WARPS + threadIdx.x / WARP; row < rows;
         row += gridDim.y * WARPS) {
        // A missing value is missing in every part, and any other has a bin of 1 or more in each.
        int sum = 0;
        for (int32_t part = first; part < end; part++) sum += *bin_cell(bins, row, part);
        const int bin = sum ? sum - (end - first - 1) : MISSING_BIN;
        joined.cells[row * columns + column] =
            uint16_t(clamp_i64(bin, 0, joined.bins - 1) * BIN_WORDS + column % GROUP_COLUMNS);
    }
}

void cuda_join(const grow_workspace *workspace) {
    const grow_state &state = workspace->state;
    const unsigned across = blocks_for(int64_t(workspace->joined.groups) * GROUP_COLUMNS, WARP);
    const int64_t resident = resident_blocks(workspace->dev, join_kernel, ROW_THREADS, 0);
    launch(workspace->dev, "joining columns", join_kernel,
           {dim3(across, unsigned(max_i64(1, resident / across))), ROW_THREADS}, state.tiled.by_row,
           state.rows.count, workspace->joined);
}

// Adds a lane's 8 cells. At step k it takes column k XOR its row's number within the warp.
static __device__ void add_cells(int *local, uint4 cells, uint32_t word) {
    const uint32_t turn = threadIdx.x / 2;
    if (turn & 2) cells = {cells.y, cells.x, cells.w, cells.z};
    if (turn & 4) cells = {cells.z, cells.w, cells.x, cells.y};
    const uint32_t pairs[4] = {cells.x, cells.y, cells.z, cells.w};
    const bool h_first = turn & 8;
    const int g = digit_g(word), h = int(digit_h(word));
    int *first = local + (h_first ? GROUP_COLUMNS : 0);
    int *second = local + (h_first ? 0 : GROUP_COLUMNS);
#pragma unroll
    for (int step = 0; step < LANE_COLUMNS; step++) {
        const uint32_t place = __byte_perm(pairs[step / 2], 0, (step ^ turn) & 1 ? 0x4432 : 0x4410);
        atomicAdd(first + place, h_first ? h : g);
        atomicAdd(second + place, h_first ? g : h);
    }
}

// Where a cumulative sum is kept. Each bin's row is rotated, so that the same bin of a column's
// parts, which a warp writes out at once, lies in different banks.
static __device__ int rotated(int bin, int word) {
    return bin * BIN_WORDS + (word + 3 * bin) % BIN_WORDS;
}

// Makes the group's sums cumulative. A warp takes a band of adjacent bins.
static __device__ void accumulate_bins(int *local, int bins) {
    const int warp = int(threadIdx.x) / WARP, lane = int(threadIdx.x) % WARP;
    const int band = (bins + GROUP_WARPS - 1) / GROUP_WARPS, top = warp * band,
              end = min(top + band, bins);
    int *band_totals = local + bins * BIN_WORDS + lane;
    uint32_t sum = 0;
    __syncthreads();
#pragma unroll 4
    for (int bin = top; bin < end; bin++) sum += local[bin * BIN_WORDS + lane];
    band_totals[warp * BIN_WORDS] = int(sum);
    __syncthreads();
    sum = 0;
#pragma unroll 4
    for (int earlier = 0; earlier < warp; earlier++) sum += band_totals[earlier * BIN_WORDS];
#pragma unroll 4
    for (int bin = top; bin < end; bin++) {
        sum += local[bin * BIN_WORDS + lane];
        __syncwarp();
        local[rotated(bin, lane)] = int(sum);
    }
    __syncthreads();
}

static __device__ void clear_bins(int *local, int bins) {
    for (int i = int(threadIdx.x); i < bins * BIN_WORDS / 4; i += THREADS)
        reinterpret_cast<uint4 *>(local)[i] = {};
    __syncthreads();
}

// Calls `put(tile, bin, lane, g, h)` with the cumulative sums of each bin of each of the group's
// parts, and clears the group. A lane takes a column of a tile. The last group also takes the
// last tile's padding.
template <typename Put>
static __device__ void drain_group(int *local, const grow_state &state,
                                   const joined_columns &joined, const histogram_task &task,
                                   Put put) {
    const int group = int(blockIdx.x), lane = int(threadIdx.x) % WARP;
    const int begin = joined.first_part[group * GROUP_COLUMNS];
    const int end = group + 1 < joined.groups ? joined.first_part[(group + 1) * GROUP_COLUMNS]
                                              : int(state.tiled.tiles) * TILE_COLUMNS;
    accumulate_bins(local, joined.bins);
    for (int tile = begin / TILE_COLUMNS; tile * TILE_COLUMNS < end; tile++) {
        const int column = tile * TILE_COLUMNS + lane;
        if (column < begin || column >= end) continue;
        const column_part part = joined.parts[column];
        const tile_view out = tile_on(&state.pool, blockIdx.z, &task, 0, tile);
        const int bins = bins_in_tile(&state.pool, tile);
#pragma unroll 2
        for (int bin = int(threadIdx.x) / WARP; bin < bins; bin += GROUP_WARPS) {
            const int whole = bin == MISSING_BIN ? MISSING_BIN
                              : bin <= part.cuts ? part.cuts_before + bin
                                                 : joined.bins - 1;
            put(out, bin, lane, local[rotated(whole, part.in_group)],
                uint32_t(local[rotated(whole, GROUP_COLUMNS + part.in_group)]));
        }
    }
    __syncthreads();
    clear_bins(local, joined.bins);
}

// Each digit of the gradients takes a pass over a task's rows. Counting them takes one more.
template <bool ROOT>
static __global__ __launch_bounds__(THREADS, 1) void joined_kernel(GROW_STATE, level_info level,
                                                                   schedule_shape shape,
                                                                   joined_columns joined) {
    extern __shared__ __align__(16) int local[];
    const int group = int(blockIdx.x), segment = int(blockIdx.y), tree = int(blockIdx.z);
    clear_bins(local, joined.bins);
    wait_for_previous_kernel();
    const schedule plan = schedule_of(&state.nodes, level, tree, shape);
    row_source from = {reinterpret_cast<const uint8_t *>(joined.cells + group * GROUP_COLUMNS +
                                                         threadIdx.x % 2 * LANE_COLUMNS),
                       uint32_t(joined.groups * GROUP_COLUMNS * sizeof *joined.cells),
                       state.rows.list + tree * state.rows.count};
    const int passes = state.rows.digits + (state.pool.tile_rows != nullptr);
    row_range rows;
    for (int64_t i = first_task_in(&plan, segment); rows_in_segment(&plan, segment, i, &rows); i++)
        for (int pass = 0; pass < passes; pass++) {
            const bool counting = pass == state.rows.digits;
            const int digit = counting ? 0 : pass;
            bool store = !digit && rows.end - rows.begin == plan.tasks[i].count;
            from.words = ROOT || digit ? digit_words(&state.rows, tree, digit) : nullptr;
            for (uint32_t begin = rows.begin; begin < rows.end; begin += DIGIT_SUM_ROWS) {
                add_rows<ROOT, THREADS>(from, {begin, min(rows.end, begin + DIGIT_SUM_ROWS)},
                                        [&](uint4 cells, uint32_t word) {
                                            add_cells(local, cells, counting ? 1 : word);
                                        });
                drain_group(local, state, joined, plan.tasks[i],
                            [&](tile_view out, int bin, int lane, int g, uint32_t h) {
                                if (counting)
                                    put_count(out.rows, bin, lane, h, store);
                                else
                                    put_sums(out, bin, lane, g, h, digit, store);
                            });
                store = false;
            }
        }
}

static auto kernel_for(level_info level) {
    return level.listed ? joined_kernel<false> : joined_kernel<true>;
}

static size_t group_bytes(const joined_columns &joined) {
    return size_t(joined.bins + GROUP_WARPS) * GROUP_BIN_BYTES;
}

schedule_shape joined_segments(const grow_workspace *workspace, level_info level) {
    const joined_columns &joined = workspace->joined;
    return choose_segments(
        workspace->state, level,
        resident_blocks(workspace->dev, kernel_for(level), THREADS, group_bytes(joined)),
        int64_t(joined.groups) * workspace->state.tree_count, 256 + 8 * joined.bins);
}

void build_joined(const grow_workspace *workspace, level_info level) {
    const joined_columns &joined = workspace->joined;
    const schedule_shape shape = joined_segments(workspace, level);
    const dim3 grid(joined.groups, unsigned(shape.segments), workspace->state.tree_count);
    launch(workspace->dev, "building histograms", kernel_for(level),
           {grid, THREADS, group_bytes(joined), EARLY}, workspace->state, level, shape, joined);
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
