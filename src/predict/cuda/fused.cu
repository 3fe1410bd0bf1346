// The fused kernel, which walks every row down every tree in one launch.
#include <cstdlib>

#include "predict/cuda/walk_chunk.cuh"

// Offsets within a tile are small, and 32-bit arithmetic spares registers.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)

// ---- Tuning ----

constexpr int THREADS = 512;
constexpr int NARROW_MIN_ROWS = 128; // for a tile of fewer, staging the trees does not pay
constexpr int WIDE_MIN_ROWS = 4;     // with room for fewer, cells are read where they lie
constexpr int GROUP_MIN_ROWS = 16;   // lanes that share a tree, and so its cache lines

// The blocks that a multiprocessor should have registers for, when their cells are staged.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
constexpr int STAGED_BLOCKS = 2;
#else
constexpr int STAGED_BLOCKS = 3;
#endif

// ---- The kernel ----

constexpr __host__ __device__ bool stages_cells(walk_variant variant) {
    return variant == WALK_NARROW || variant == WALK_WIDE;
}

// `tree_index` translates the indices of packed nodes, and is NULL for full nodes.
static __device__ void write_leaves(const forest_layout &layout, int output, int chunk,
                                    const chunk_leaves &ends, const int32_t *tree_index,
                                    int32_t *row_out) {
#pragma unroll
    for (int j = 0; j < CHUNK_TREES; j++) {
        const int64_t tree = tree_in_chunk(&layout, output, chunk, j);
        if (tree < layout.trees)
            row_out[tree] = tree_index ? tree_index[ends.index[j]] : int32_t(ends.index[j]);
    }
}

static __device__ double add_in_order(double sum, float4 values) {
    return sum + values.x + values.y + values.z + values.w;
}

// The first `groups` groups pass their leaves' values through shared memory to the lanes of group
// 0, which add them in tree order while the others go on.
static __device__ double add_across_groups(double sum, float4 values, float4 *passed, int rows,
                                           int groups) {
    __syncthreads();
    if (int(threadIdx.x) < groups * rows) passed[threadIdx.x] = values;
    __syncthreads();
    if (int(threadIdx.x) >= rows) return sum;
#pragma unroll 4
    for (int i = 0; i < groups; i++) sum = add_in_order(sum, passed[i * rows + threadIdx.x]);
    return sum;
}

// A block takes a tile of rows through every tree of some outputs. A lane has one row, and walks
// one chunk of trees at a time.
//
// NARROW has one group of threads, so a lane keeps its row's sum. It stages the cells, and the next
// chunk while it walks this one.
//
// WIDE has room for fewer rows, so several groups walk different chunks, which they read through
// the cache. DIRECT does the same but stages nothing, and fetches only the cells that the walks ask
// for. SPARSE searches its row for those.
template <walk_variant VARIANT, bool REGULAR, typename Cell, typename Node = full_node>
static __global__ void
__launch_bounds__(THREADS,
                  stages_cells(VARIANT) && sizeof(Cell) == sizeof(float) ? STAGED_BLOCKS : 2)
    walk_rows(forest_layout layout, cell_view cells, tile_shape tile, result_kind kind, void *out) {
    extern __shared__ __align__(16) char shared[];
    const packed_forest &packed = layout.packed;
    const int64_t first_row = static_cast<int64_t>(blockIdx.x) * tile.rows;
    const int rows = static_cast<int>(min_i64(tile.rows, cells.rows - first_row));
    const int row = int(threadIdx.x % tile.rows), group = int(threadIdx.x / tile.rows);
    const int chunks = int(layout.output_chunks), outputs = int(layout.outputs);
    const bool sums = kind != RESULT_LEAVES && group == 0 && row < rows;
    float *staged = reinterpret_cast<float *>(shared + tile.cells_at);
    const staged_row staged_cells = {reinterpret_cast<const char *>(staged + row * tile.row_stride),
                                     uint32_t(tile.feature_stride)};
    int buffer_at = 0; // of NARROW's next chunk; two buffers take turns
    if constexpr (VARIANT == WALK_NARROW)
        if (chunks) stage_chunk<Node>(packed, int(blockIdx.y) * chunks, shared);
    if constexpr (stages_cells(VARIANT))
        stage_cells<Cell>(layout, cells, first_row, rows, tile, staged);
    for (int output = int(blockIdx.y); output < outputs; output += int(gridDim.y)) {
        const int64_t margin = (first_row + row) * outputs + output;
        double sum = kind == RESULT_ADDED && sums ? static_cast<double *>(out)[margin]
                                                  : layout.base_margin[output];
        const int begin = output * chunks, end = begin + chunks;
        packed_chunk coming = {}; // read a turn ahead, to hide the latency
        if constexpr (stages_cells(VARIANT))
            coming = read_node(packed.chunks + min(begin + group, end));
        for (int first = begin; first < end; first += tile.groups) {
            const int groups = min(tile.groups, end - first), index = first + group;
            const void *nodes = VARIANT == WALK_NARROW ? shared + buffer_at : packed.nodes;
            if constexpr (VARIANT == WALK_NARROW) {
                const int next = first + 1 < end ? first + 1 : begin + int(gridDim.y) * chunks;
                buffer_at = tile.cells_at / 2 - buffer_at;
                if (next < outputs * chunks) stage_chunk<Node>(packed, next, shared + buffer_at);
            }
            chunk_leaves ends = {};
            if (row < rows && group < groups) {
                const packed_chunk chunk = coming;
                if constexpr (stages_cells(VARIANT)) {
                    coming = read_node(packed.chunks + min(index + tile.groups, end));
                    ends = walk_packed<REGULAR>(staged_cells, layout, chunk,
                                                static_cast<const Node *>(nodes),
                                                VARIANT == WALK_NARROW ? 0 : chunk.start);
                } else if constexpr (VARIANT == WALK_DIRECT) {
                    ends = walk_full<REGULAR>(direct_row<REGULAR, Cell>{cells, first_row + row},
                                              layout, layout.chunks[index]);
                } else {
                    ends = walk_full<REGULAR>(sparse_row{cells, first_row + row}, layout,
                                              layout.chunks[index]);
                }
                if (kind == RESULT_LEAVES)
                    write_leaves(layout, output, index - begin, ends,
                                 stages_cells(VARIANT) ? packed.tree_index + chunk.start : nullptr,
                                 static_cast<int32_t *>(out) + (first_row + row) * layout.trees);
            }
            const float4 values = {ends.value[0], ends.value[1], ends.value[2], ends.value[3]};
            if (VARIANT == WALK_NARROW || tile.groups == 1)
                sum = add_in_order(sum, values);
            else if (kind != RESULT_LEAVES)
                sum = add_across_groups(sum, values, reinterpret_cast<float4 *>(shared), tile.rows,
                                        groups);
            if constexpr (VARIANT == WALK_NARROW) wait_for_staging();
        }
        if (sums) static_cast<double *>(out)[margin] = sum;
    }
}

// ---- Choosing a variant ----

struct walk_plan {
    walk_variant variant; // WALK_ANY if the variant does not fit
    tile_shape tile;
    int64_t shared_bytes;
};

// Lays out a tile whose cells are staged after `before` bytes. If a group is whole warps, they go
// feature by feature, which keeps a lane in its own bank whatever it reads. Otherwise they go row
// by row, with an odd stride to spread a feature over the banks.
static walk_plan plan_staged(walk_variant variant, tile_shape tile, int64_t before,
                             const forest_layout &layout, const cell_view &cells) {
    const bool by_feature = tile.rows % WARP == 0;
    const bool row_major = llabs(cells.column_stride) <= llabs(cells.row_stride);
    const int width = by_feature ? int(layout.features + 1) : int(layout.features + 1) | 1;
    tile.row_stride = by_feature ? 1 : width;
    tile.feature_stride = by_feature ? tile.rows : 1;
    tile.cells_at = int(before);
    tile.feature_lanes_log2 = by_feature ? (row_major ? 3 : 0) : (row_major ? 5 : 2);
    tile.asynchronous = !by_feature && row_major && cells.type == STAVE_FLOAT32;
    return {variant, tile, before + round_up(tile.rows * width, 4) * int64_t(sizeof(float))};
}

// Unless it is `wanted`, NARROW must give every multiprocessor two blocks' worth of threads.
static walk_plan plan_narrow(const device *dev, const forest_layout &layout, const cell_view &cells,
                             bool wanted) {
    for (int rows = THREADS; rows >= NARROW_MIN_ROWS; rows /= 2) {
        const walk_plan plan = plan_staged(WALK_NARROW, {rows, 1},
                                           2 * layout.packed.largest_chunk_bytes, layout, cells);
        const int blocks = wanted ? 1 : 2 * THREADS / rows;
        if (plan.shared_bytes * blocks <= int64_t(dev->shared_bytes) &&
            (wanted || cells.rows >= int64_t(rows) * blocks * dev->multiprocessors))
            return plan;
    }
    return {};
}

// As many groups as there are chunks and threads for. A small batch gets small tiles, so that it
// is spread over the GPU and more of a row's trees are walked at once.
static tile_shape group_threads(const device *dev, const forest_layout &layout,
                                const cell_view &cells, int rows) {
    while (rows > 1 && int64_t(rows) * dev->multiprocessors > cells.rows) rows /= 2;
    return {rows, int(clamp_i64(layout.output_chunks, 1, THREADS / rows))};
}

// What add_across_groups() needs.
static int64_t passing_bytes(const tile_shape &tile) {
    return tile.groups > 1 ? tile.rows * tile.groups * int64_t(sizeof(float4)) : 0;
}

// Several blocks should share a multiprocessor, so that one stages while others walk. They leave a
// seventh of its memory as cache for the nodes. Fewer blocks share it if their tiles would be
// small.
static walk_plan plan_wide(const device *dev, const forest_layout &layout, const cell_view &cells) {
    const int64_t all = int64_t(dev->shared_bytes);
    const struct {
        int64_t bytes;
        int least_rows;
    } shares[] = {{all * 2 / 7, WARP}, {all * 3 / 7, WIDE_MIN_ROWS}, {all, WIDE_MIN_ROWS}};
    for (const auto &share : shares)
        for (int rows = THREADS / 2; rows >= share.least_rows; rows /= 2) {
            const tile_shape tile = group_threads(dev, layout, cells, rows);
            const walk_plan plan = plan_staged(WALK_WIDE, tile, passing_bytes(tile), layout, cells);
            if (plan.shared_bytes <= share.bytes) return plan;
        }
    return {};
}

static walk_plan plan_unstaged(walk_variant variant, const device *dev, const forest_layout &layout,
                               const cell_view &cells) {
    int rows = THREADS;
    while (rows > GROUP_MIN_ROWS && rows * layout.output_chunks > THREADS) rows /= 2;
    const tile_shape tile = group_threads(dev, layout, cells, rows);
    return {variant, tile, passing_bytes(tile)};
}

static walk_plan plan_walk(const device *dev, const forest_layout &layout, const cell_view &cells,
                           walk_variant wanted) {
    if (cells.row_start) return plan_unstaged(WALK_SPARSE, dev, layout, cells);
    // Staging pays if a row's walks read at least as many cells as it copies.
    const bool stages =
        wanted == WALK_ANY ? layout.features <= layout.steps : wanted != WALK_DIRECT;
    walk_plan plan = {};
    if (layout.packed.chunks && stages) {
        if (wanted != WALK_WIDE) plan = plan_narrow(dev, layout, cells, wanted == WALK_NARROW);
        if (plan.variant == WALK_ANY) plan = plan_wide(dev, layout, cells);
    }
    return plan.variant == WALK_ANY ? plan_unstaged(WALK_DIRECT, dev, layout, cells) : plan;
}

template <walk_variant VARIANT, typename Cell>
static auto packed_kernel(const forest_layout &layout) {
    if (layout.packed.bounds) return walk_rows<VARIANT, true, Cell, perfect_node>;
    return layout.regular ? walk_rows<VARIANT, true, Cell, linked_node>
                          : walk_rows<VARIANT, false, Cell, linked_node>;
}

template <typename Cell> static auto kernel_for(walk_variant variant, const forest_layout &layout) {
    if (variant == WALK_SPARSE) return walk_rows<WALK_SPARSE, false, float>;
    if (variant == WALK_NARROW) return packed_kernel<WALK_NARROW, Cell>(layout);
    if (variant == WALK_WIDE) return packed_kernel<WALK_WIDE, Cell>(layout);
    return layout.regular ? walk_rows<WALK_DIRECT, true, Cell>
                          : walk_rows<WALK_DIRECT, false, Cell>;
}

walk_variant cuda_walk(device *dev, const forest_layout *layout, const cell_view *cells,
                       walk_variant wanted, result_kind kind, void *out) {
    const walk_plan plan = plan_walk(dev, *layout, *cells, wanted);
    // WIDE's spare threads help to stage.
    const int64_t threads =
        plan.variant == WALK_WIDE ? THREADS : round_up(plan.tile.rows * plan.tile.groups, WARP);
    const auto kernel = cells->type == STAVE_FLOAT32 ? kernel_for<float>(plan.variant, *layout)
                                                     : kernel_for<double>(plan.variant, *layout);
    const unsigned tiles = blocks_for(cells->rows, plan.tile.rows);
    // With few tiles, the blocks divide the outputs too.
    const int64_t parts =
        min_i64(layout->outputs, divide_up(2 * dev->multiprocessors, max_i64(tiles, 1)));
    const launch_shape shape = {dim3(tiles, unsigned(parts)), static_cast<unsigned>(threads),
                                static_cast<size_t>(plan.shared_bytes)};
    launch(dev, "walking trees", kernel, shape, *layout, *cells, plan.tile, kind, out);
    return plan.variant;
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
