// The fused kernel, which walks every row down every tree in one launch.
//
// A block takes a tile of adjacent rows. To "stage" cells or nodes is to copy them to shared memory
// first.
#include <cuda_pipeline.h>

#include <cstdlib>
#include <type_traits>

#include "base/device/cuda/launch.cuh"
#include "predict/cuda/fused.cuh"
#include "predict/walk.h"

// Offsets within a tile are small, and 32-bit arithmetic spares registers.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)

// ---- Tuning ----

constexpr int MAX_THREADS = 512;
constexpr int NARROW_MIN_ROWS = 128; // for a tile of fewer, staging the trees does not pay
// leaves room for two blocks a multiprocessor, and some L1
constexpr int WIDE_TILE_BYTES = 96 * 1024;
constexpr int WIDE_MIN_ROWS = 4;   // with room for fewer, cells are read where they lie
constexpr int GROUP_MIN_ROWS = 16; // lanes that share a tree, and so its cache lines
constexpr int STAGING_LOADS = 8;   // cells that a lane has on their way at once
constexpr int SECTOR_BYTES = 32;   // the least that a read of global memory fetches

// A block's part of the work. Its threads form `groups` groups of `rows`.
struct tile_shape {
    int rows, groups;
    int row_stride, feature_stride; // of the staged cells
    int cells_at;                   // their offset in shared memory, in bytes
    int feature_lanes_log2;         // while staging, a warp's lanes span 2^this features
};

// ---- Staging ----

static __device__ float saturated(double value) {
    return saturate(value);
}

// The same as saturate(), without the slow conversions.
static __device__ float saturated(float value) {
    return isinf(value) ? copysignf(FLT_MAX, value) : value;
}

// Copies the features of the tile's rows to shared memory, and NaN as one more feature after them.
// A warp takes a patch of a few features by a few rows, shaped to suit both memories.
template <typename Cell>
static __device__ void stage_cells(const forest_layout &layout, const cell_view &cells,
                                   const Cell *first_row, int rows, const tile_shape &tile,
                                   float *staged) {
    const int features = static_cast<int>(layout.features), lane = int(threadIdx.x % WARP);
    const int feature_lanes = 1 << tile.feature_lanes_log2,
              row_lanes = WARP >> tile.feature_lanes_log2;
    const int patch_rows = row_lanes * STAGING_LOADS;
    const int across = (features + feature_lanes - 1) >> tile.feature_lanes_log2;
    const int patches = across * ((rows + patch_rows - 1) / patch_rows);
    for (int patch = int(threadIdx.x / WARP); patch < patches; patch += int(blockDim.x / WARP)) {
        const int feature = patch % across * feature_lanes + (lane & (feature_lanes - 1));
        const int top = patch / across * patch_rows + (lane >> tile.feature_lanes_log2);
        if (feature >= features) continue;
        const int column = cells.compacted ? feature : layout.feature_column[feature];
        const Cell *from = first_row + column * cells.column_stride + top * cells.row_stride;
        float *to = staged + feature * tile.feature_stride + top * tile.row_stride;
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
}

// Which of the two buffers in shared memory chunk `index` goes to.
static __device__ packed_node *chunk_buffer(const forest_layout &layout, char *shared,
                                            int64_t index) {
    const int offset = index & 1 ? static_cast<int>(layout.largest_chunk) : 0;
    return reinterpret_cast<packed_node *>(shared) + offset;
}

// Starts copying a chunk's nodes to its buffer, if there is such a chunk.
static __device__ void stage_chunk(const forest_layout &layout, char *shared, int64_t index) {
    if (index >= layout.outputs * layout.output_chunks) return;
    const tree_chunk &chunk = layout.chunks[index];
    const packed_node *from = layout.packed + chunk.root[0];
    packed_node *to = chunk_buffer(layout, shared, index);
    const int count = static_cast<int>(chunk.end - chunk.root[0]);
#pragma unroll 1
    for (int i = int(2 * threadIdx.x); i < count; i += int(2 * blockDim.x))
        __pipeline_memcpy_async(to + i, from + i, 2 * sizeof *to);
    __pipeline_commit();
}

// ---- Walking ----

// A row in shared memory, walked with packed nodes.
template <bool REGULAR> struct staged_row {
    using node = packed_node;
    const char *cells;
    uint32_t feature_bytes;

    __device__ uint32_t step(const set_tables &sets, node at) const {
        // The flag is never set in a regular forest, and half a word is the cheaper mask.
        const uint32_t feature = at.link & (PACKED_MAX_FEATURES | (REGULAR ? PACKED_SET_FLAG : 0));
        const float cell = *reinterpret_cast<const float *>(cells + feature * feature_bytes);
        const bool by_set = !REGULAR && (at.link & PACKED_SET_FLAG);
        return next_node(at.link >> PACKED_FEATURE_BITS, ask_node(sets, by_set, at.number, cell));
    }
};

// A row where the caller put it, walked with full nodes.
template <bool REGULAR, typename Cell> struct direct_row {
    using node = full_node;
    const Cell *cells;
    int64_t column_stride;
    bool compacted;

    __device__ uint32_t step(const set_tables &sets, node at) const {
        const int32_t feature = REGULAR ? at.feature : feature_of(at);
        const Cell cell =
            is_leaf(at) ? 0 : cells[(compacted ? feature : at.column) * column_stride];
        const bool by_set = !REGULAR && (at.feature & FULL_SET_FLAG);
        return next_node(at.link, ask_node(sets, by_set, at.threshold, saturated(cell)));
    }
};

struct sparse_row {
    using node = full_node;
    const cell_view &cells;
    int64_t row;

    __device__ uint32_t step(const set_tables &sets, node at) const {
        return sparse_step(sets, &cells, row, at);
    }
};

static __device__ float leaf_value(packed_node leaf) {
    return leaf.number;
}

static __device__ float leaf_value(full_node leaf) {
    return leaf.value;
}

// Reads a node with one instruction, where the compiler might read each field with its own.
template <typename Node> static __device__ Node read_node(const Node *from) {
    using word = std::conditional_t<sizeof(Node) == sizeof(uint2), uint2, uint4>;
    const word bits = *reinterpret_cast<const word *>(from);
    Node node;
    memcpy(&node, &bits, sizeof node);
    return node;
}

struct chunk_leaves {
    uint32_t index[CHUNK_TREES];
    float value[CHUNK_TREES];
};

// Takes one row down all of a chunk's trees at once. `nodes` is the chunk's first node.
template <bool REGULAR, typename Row>
static __device__ chunk_leaves walk_chunk(const Row &row, const set_tables &sets,
                                          const tree_chunk &chunk,
                                          const typename Row::node *nodes) {
    const typename Row::node *tree[CHUNK_TREES];
    typename Row::node at[CHUNK_TREES];
    chunk_leaves ends = {};
#pragma unroll
    for (int j = 0; j < CHUNK_TREES; j++) {
        tree[j] = nodes + (chunk.root[j] - chunk.root[0]);
        at[j] = read_node(tree[j]);
    }
#pragma unroll(REGULAR ? 2 : 1)
    for (int levels = static_cast<int>(chunk.depth); levels > 0; levels--) {
        uint32_t moved = 0;
#pragma unroll
        for (int j = 0; j < CHUNK_TREES; j++) {
            const uint32_t next = row.step(sets, at[j]);
            moved |= next ^ ends.index[j];
            ends.index[j] = next;
        }
        if (!REGULAR && !moved) break;
#pragma unroll
        for (int j = 0; j < CHUNK_TREES; j++) at[j] = read_node(tree[j] + ends.index[j]);
    }
#pragma unroll
    for (int j = 0; j < CHUNK_TREES; j++) ends.value[j] = leaf_value(at[j]);
    return ends;
}

static __device__ void write_leaves(const forest_layout &layout, int64_t output, int64_t chunk,
                                    const chunk_leaves &ends, int32_t *row_out) {
#pragma unroll
    for (int j = 0; j < CHUNK_TREES; j++) {
        const int64_t tree = tree_in_chunk(&layout, output, chunk, j);
        if (tree < layout.trees) row_out[tree] = static_cast<int32_t>(ends.index[j]);
    }
}

// The first `groups` groups pass their leaves' values through `column`, their row's part of shared
// memory, to group 0, which adds them in tree order.
static __device__ double add_across_groups(double sum, const chunk_leaves &ends, float *column,
                                           int stride, int group, int groups) {
    if (group < groups) {
#pragma unroll
        for (int j = 0; j < CHUNK_TREES; j++)
            column[(group * CHUNK_TREES + j) * stride] = ends.value[j];
    }
    __syncthreads();
    if (group == 0) {
#pragma unroll 8
        for (int i = 0; i < groups * CHUNK_TREES; i++) sum += column[i * stride];
    }
    __syncthreads();
    return sum;
}

// A block takes a tile of rows through every tree, output by output. A lane has one row, and walks
// one chunk of trees at a time.
//
// NARROW has one group of threads, so a lane keeps its row's sum. Cells are staged feature by
// feature, which keeps a lane in its own bank whatever it reads, and the next chunk is staged while
// this one is walked.
//
// WIDE has room for only a few rows, so several groups walk different chunks, which they read
// through the cache. DIRECT does the same but stages nothing, and fetches only the cells that the
// walks ask for. SPARSE searches its row for those.
//
// Unless the forest is REGULAR, a lane stops once it has reached a leaf in all the chunk's trees.
template <walk_variant VARIANT, bool REGULAR, typename Cell>
static __global__ void __launch_bounds__(MAX_THREADS, 2)
    walk_rows(forest_layout layout, cell_view cells, tile_shape tile, result_kind kind, void *out) {
    extern __shared__ __align__(16) char shared[];
    const bool leaves = kind == RESULT_LEAVES;
    const int64_t first_row = static_cast<int64_t>(blockIdx.x) * tile.rows;
    const int rows = static_cast<int>(min_i64(tile.rows, cells.rows - first_row));
    const int row = int(threadIdx.x % tile.rows), group = int(threadIdx.x / tile.rows);
    const bool sums = !leaves && group == 0 && row < rows;
    const Cell *source = static_cast<const Cell *>(cells.values) + first_row * cells.row_stride;
    float *staged = reinterpret_cast<float *>(shared + tile.cells_at);
    const staged_row<REGULAR> staged_cells = {
        reinterpret_cast<const char *>(staged + row * tile.row_stride),
        VARIANT == WALK_NARROW ? tile.feature_stride * 4U : 4U};
    const direct_row<REGULAR, Cell> direct_cells = {source + row * cells.row_stride,
                                                    cells.column_stride, cells.compacted};
    if constexpr (VARIANT == WALK_NARROW) stage_chunk(layout, shared, 0);
    if constexpr (VARIANT == WALK_NARROW || VARIANT == WALK_WIDE) {
        stage_cells(layout, cells, source, rows, tile, staged);
        __syncthreads();
    }
    for (int64_t output = 0; output < layout.outputs; output++) {
        const int64_t margin = (first_row + row) * layout.outputs + output;
        double sum = kind == RESULT_ADDED && sums ? static_cast<double *>(out)[margin]
                                                  : layout.base_margin[output];
        for (int64_t first = 0; first < layout.output_chunks; first += tile.groups) {
            const int groups = static_cast<int>(min_i64(tile.groups, layout.output_chunks - first));
            const int64_t index = output * layout.output_chunks + first + group;
            if constexpr (VARIANT == WALK_NARROW) {
                __pipeline_wait_prior(0);
                __syncthreads();
                stage_chunk(layout, shared, index + 1);
            }
            chunk_leaves ends = {};
            if (row < rows && group < groups) {
                const tree_chunk &chunk = layout.chunks[index];
                if constexpr (VARIANT == WALK_NARROW)
                    ends = walk_chunk<REGULAR>(staged_cells, layout.sets, chunk,
                                               chunk_buffer(layout, shared, index));
                else if constexpr (VARIANT == WALK_WIDE)
                    ends = walk_chunk<REGULAR>(staged_cells, layout.sets, chunk,
                                               layout.packed + chunk.root[0]);
                else if constexpr (VARIANT == WALK_DIRECT)
                    ends = walk_chunk<REGULAR>(direct_cells, layout.sets, chunk,
                                               layout.nodes + chunk.root[0]);
                else
                    ends = walk_chunk<REGULAR>(sparse_row{cells, first_row + row}, layout.sets,
                                               chunk, layout.nodes + chunk.root[0]);
                if (leaves)
                    write_leaves(layout, output, first + group, ends,
                                 static_cast<int32_t *>(out) + (first_row + row) * layout.trees);
            }
            if constexpr (VARIANT == WALK_NARROW) {
#pragma unroll
                for (int j = 0; j < CHUNK_TREES; j++) sum += ends.value[j];
            } else if (!leaves) {
                float *column = reinterpret_cast<float *>(shared) + row;
                sum = add_across_groups(sum, ends, column, tile.rows, group, groups);
            }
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

// What add_across_groups() may need.
constexpr int PASSING_BYTES = MAX_THREADS * CHUNK_TREES * sizeof(float);

static bool is_row_major(const cell_view &cells) {
    return llabs(cells.column_stride) <= llabs(cells.row_stride);
}

static walk_plan plan_narrow(const forest_layout &layout, const cell_view &cells, int shared_limit,
                             int64_t least_tiles) {
    const int64_t tree_bytes = 2 * layout.largest_chunk * int64_t(sizeof(packed_node));
    for (int rows = MAX_THREADS; rows >= NARROW_MIN_ROWS; rows /= 2) {
        const int64_t bytes = tree_bytes + (layout.features + 1) * rows * int64_t(sizeof(float));
        if (bytes > shared_limit || divide_up(cells.rows, rows) < least_tiles) continue;
        const int feature_lanes_log2 = is_row_major(cells) ? 3 : 0;
        return {WALK_NARROW,
                {rows, 1, 1, rows, static_cast<int>(tree_bytes), feature_lanes_log2},
                bytes};
    }
    return {};
}

// As many groups as there are chunks, if that leaves each group enough rows.
static tile_shape group_threads(const forest_layout &layout, int64_t most_rows) {
    const int64_t chunks = max_i64(layout.output_chunks, 1);
    tile_shape tile = {};
    tile.rows = static_cast<int>(min_i64(max_i64(MAX_THREADS / chunks, GROUP_MIN_ROWS), most_rows));
    tile.groups = static_cast<int>(min_i64(chunks, MAX_THREADS / tile.rows));
    return tile;
}

static walk_plan plan_wide(const forest_layout &layout, const cell_view &cells, int shared_limit) {
    const int64_t row_stride = (layout.features + 1) | 1; // odd, to spread a feature over the banks
    const int64_t row_bytes = row_stride * int64_t(sizeof(float));
    const int64_t fitting = (min_i64(shared_limit, WIDE_TILE_BYTES) - PASSING_BYTES) / row_bytes;
    if (fitting < WIDE_MIN_ROWS) return {};
    tile_shape tile = group_threads(layout, min_i64(fitting, cells.rows));
    tile.row_stride = static_cast<int>(row_stride);
    tile.feature_stride = 1;
    tile.cells_at = PASSING_BYTES;
    tile.feature_lanes_log2 = is_row_major(cells) ? 5 : 2;
    return {WALK_WIDE, tile, PASSING_BYTES + tile.rows * row_bytes};
}

// Whether copying a row's used cells fetches no more sectors than its walks would.
static bool staging_pays(const forest_layout &layout, const cell_view &cells) {
    const int64_t cell_bytes = cells.type == STAVE_FLOAT32 ? sizeof(float) : sizeof(double);
    const int64_t row_sectors = llabs(cells.row_stride) * cell_bytes / SECTOR_BYTES;
    return min_i64(layout.features, row_sectors) <= layout.steps;
}

static walk_plan plan_walk(device *dev, const forest_layout &layout, const cell_view &cells,
                           walk_variant wanted) {
    if (cells.row_start) return {WALK_SPARSE, group_threads(layout, cells.rows), PASSING_BYTES};
    const int limit = int(dev->shared_bytes);
    const bool any = wanted == WALK_ANY;
    walk_plan plan = {};
    if (layout.packed && (any ? staging_pays(layout, cells) : wanted != WALK_DIRECT)) {
        if (wanted != WALK_WIDE)
            plan = plan_narrow(layout, cells, limit, any ? dev->multiprocessors / 2 : 0);
        if (plan.variant == WALK_ANY) plan = plan_wide(layout, cells, limit);
    }
    if (plan.variant != WALK_ANY) return plan;
    return {WALK_DIRECT, group_threads(layout, cells.rows), PASSING_BYTES};
}

template <bool REGULAR, typename Cell> static auto kernel_for(walk_variant variant) {
    if (variant == WALK_SPARSE) return walk_rows<WALK_SPARSE, false, float>;
    if (variant == WALK_NARROW) return walk_rows<WALK_NARROW, REGULAR, Cell>;
    return variant == WALK_WIDE ? walk_rows<WALK_WIDE, REGULAR, Cell>
                                : walk_rows<WALK_DIRECT, REGULAR, Cell>;
}

template <typename Cell> static auto kernel_for(walk_variant variant, bool regular) {
    return regular ? kernel_for<true, Cell>(variant) : kernel_for<false, Cell>(variant);
}

walk_variant fused_walk(device *dev, const forest_layout *layout, const cell_view *cells,
                        walk_variant wanted, result_kind kind, void *out) {
    const walk_plan plan = plan_walk(dev, *layout, *cells, wanted);
    // WIDE's spare threads help to stage.
    const int64_t threads =
        plan.variant == WALK_WIDE ? MAX_THREADS : round_up(plan.tile.rows * plan.tile.groups, WARP);
    const launch_shape shape = {blocks_for(cells->rows, plan.tile.rows),
                                static_cast<unsigned>(threads),
                                static_cast<size_t>(plan.shared_bytes)};
    const auto kernel = cells->type == STAVE_FLOAT32
                            ? kernel_for<float>(plan.variant, layout->regular)
                            : kernel_for<double>(plan.variant, layout->regular);
    launch(dev, "walking trees", kernel, shape, *layout, *cells, plan.tile, kind, out);
    return plan.variant;
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
