// The fused kernel, which walks every row down every tree in one launch.
//
// A block takes a tile of adjacent rows. To "stage" cells or nodes is to copy them to shared memory
// first.
#include <cuda_pipeline.h>

#include <cstdlib>

#include "base/device/cuda/launch.cuh"
#include "predict/cuda/ops.cuh"
#include "predict/packed/packed.h"

// Offsets within a tile are small, and 32-bit arithmetic spares registers.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)

// ---- Tuning ----

constexpr int MAX_THREADS = 1024;
constexpr int NARROW_MIN_ROWS = 128; // for a tile of fewer, staging the trees does not pay
constexpr int WIDE_MIN_ROWS = 4;   // with room for fewer, cells are read where they lie
constexpr int GROUP_MIN_ROWS = 16; // lanes that share a tree, and so its cache lines
constexpr int STAGING_LOADS = 8;   // cells that a lane has on their way at once
constexpr int SECTOR_BYTES = 32;   // the least that a read of global memory fetches

// A block's part of the work. Its threads form `groups` groups of `rows`.
struct tile_shape {
    int rows, groups;
    int row_stride, feature_stride; // of the staged cells
    int values_at, cells_at;        // offsets in shared memory, in bytes, after the staged nodes
    int async;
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
                                   int64_t first_row, int rows, const tile_shape &tile,
                                   float *staged) {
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
        if (sizeof(Cell) == sizeof(float) && tile.async) {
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
            if (top + i * row_lanes < rows) to[i * row_lanes * tile.row_stride] = saturated(loaded[i]);
    }
    if (threadIdx.x < rows)
        staged[features * tile.feature_stride + threadIdx.x * tile.row_stride] = NAN;
}

// Starts copying the nodes of `count` chunks to shared memory.
template <typename Node>
static __device__ void stage_chunks(const packed_forest &packed, int first, int count, char *to) {
    constexpr uint32_t AT_ONCE = sizeof(uint4) / sizeof(Node);
    const uint32_t start = packed.chunks[first].start, end = packed.chunks[first + count].start;
    const Node *from = static_cast<const Node *>(packed.nodes) + start;
#pragma unroll 1
    for (uint32_t i = AT_ONCE * threadIdx.x; i < end - start; i += AT_ONCE * blockDim.x)
        __pipeline_memcpy_async(reinterpret_cast<Node *>(to) + i, from + i, sizeof(uint4));
}

static __device__ void wait_for_staging() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
}

// ---- Walking ----

// Where a row ends in each of a chunk's trees.
struct chunk_leaves {
    uint32_t index[CHUNK_TREES];
    float value[CHUNK_TREES];
};

// A row in shared memory.
struct staged_row {
    const char *cells;
    uint32_t feature_stride; // in floats

    // `scaled` is the feature's number times SCALE, as a node has it.
    template <uint32_t SCALE> __device__ float cell(uint32_t scaled) const {
        return *reinterpret_cast<const float *>(cells + scaled * (feature_stride * (4 / SCALE)));
    }
};

// Takes one row down all of a chunk's trees at once. The chunk starts at `all[start]`.
template <bool REGULAR>
static __device__ chunk_leaves walk_packed(const staged_row &row, const forest_layout &layout,
                                           packed_chunk chunk, const linked_node *all, uint32_t start) {
    const linked_node *nodes = all + start;
    linked_node at[CHUNK_TREES];
    chunk_leaves ends = {{0, 1, 2, 3}};
#pragma unroll
    for (int j = 0; j < CHUNK_TREES; j += 2) {
        const uint4 roots = *reinterpret_cast<const uint4 *>(nodes + j);
        memcpy(at + j, &roots, sizeof roots);
    }
#pragma unroll 1
    for (int levels = chunk.depth;;) {
        float cells[CHUNK_TREES];
        uint32_t moved = 0;
#pragma unroll
        for (int j = 0; j < CHUNK_TREES; j++) cells[j] = row.cell<4>(at[j].link & LINKED_FEATURE_MASK);
#pragma unroll
        for (int j = 0; j < CHUNK_TREES; j++) {
            const uint32_t next = linked_step(layout.sets, REGULAR, at[j], cells[j]);
            moved |= next ^ ends.index[j];
            ends.index[j] = next;
        }
        if (--levels == 0 || (!REGULAR && !moved)) break;
#pragma unroll
        for (int j = 0; j < CHUNK_TREES; j++) at[j] = read_node(nodes + ends.index[j]);
    }
#pragma unroll
    for (int j = 0; j < CHUNK_TREES; j++) ends.value[j] = nodes[ends.index[j]].number;
    return ends;
}

template <bool REGULAR>
static __device__ chunk_leaves walk_packed(const staged_row &row, const forest_layout &layout,
                                           packed_chunk chunk, const perfect_node *all, uint32_t start) {
    const uint32_t mask = layout.packed.feature_mask;
    const uint4 roots = *reinterpret_cast<const uint4 *>(all + start + CHUNK_TREES);
    perfect_node at[CHUNK_TREES] = {roots.x, roots.y, roots.z, roots.w};
    uint32_t places[CHUNK_TREES] = {start + 4, start + 5, start + 6, start + 7}; // in `all`
#pragma unroll 1
    for (int levels = chunk.depth; levels > 0; levels--) {
        float cells[CHUNK_TREES];
        bool close = false;
#pragma unroll
        for (int j = 0; j < CHUNK_TREES; j++) {
            cells[j] = signed_cell(at[j], row.cell<2>(at[j] & mask));
            close |= needs_full_bound(at[j], mask, cells[j]);
        }
        if (__builtin_expect(close, false)) {
            const float *bounds = layout.packed.bounds + chunk.start;
#pragma unroll
            for (int j = 0; j < CHUNK_TREES; j++)
                if (needs_full_bound(at[j], mask, cells[j])) at[j] = float_bits(bounds[places[j] - start]);
        }
#pragma unroll
        for (int j = 0; j < CHUNK_TREES; j++) {
            places[j] = 2 * places[j] - start + (cells[j] >= float_from_bits(at[j]));
            at[j] = all[places[j]];
        }
    }
    chunk_leaves ends;
#pragma unroll
    for (int j = 0; j < CHUNK_TREES; j++) {
        ends.index[j] = places[j] - start;
        ends.value[j] = float_from_bits(at[j]);
    }
    return ends;
}

// A row where the caller put it.
template <bool REGULAR, typename Cell> struct direct_row {
    const cell_view &cells;
    int64_t row;

    __device__ uint32_t step(const set_tables &sets, full_node at) const {
        const int32_t feature = REGULAR ? at.feature : feature_of(at);
        const Cell *first = static_cast<const Cell *>(cells.values) + row * cells.row_stride;
        const Cell cell =
            is_leaf(at) ? 0 : first[(cells.compacted ? feature : at.column) * cells.column_stride];
        const bool by_set = !REGULAR && (at.feature & FULL_SET_FLAG);
        return next_node(at.link, ask_node(sets, by_set, at.threshold, saturated(cell)));
    }
};

struct sparse_row {
    const cell_view &cells;
    int64_t row;

    __device__ uint32_t step(const set_tables &sets, full_node at) const {
        return sparse_step(sets, &cells, row, at);
    }
};

// Takes one row down all of a chunk's trees at once, by their full nodes.
template <bool REGULAR, typename Row>
static __device__ chunk_leaves walk_full(const Row &row, const forest_layout &layout,
                                                   const tree_chunk &chunk) {
    const full_node *tree[CHUNK_TREES];
    full_node at[CHUNK_TREES];
    chunk_leaves ends = {};
#pragma unroll
    for (int j = 0; j < CHUNK_TREES; j++) {
        tree[j] = layout.nodes + chunk.root[j];
        at[j] = read_node(tree[j]);
    }
#pragma unroll(REGULAR ? 2 : 1)
    for (int levels = static_cast<int>(chunk.depth); levels > 0; levels--) {
        uint32_t moved = 0;
#pragma unroll
        for (int j = 0; j < CHUNK_TREES; j++) {
            const uint32_t next = row.step(layout.sets, at[j]);
            moved |= next ^ ends.index[j];
            ends.index[j] = next;
        }
        if (!REGULAR && !moved) break;
#pragma unroll
        for (int j = 0; j < CHUNK_TREES; j++) at[j] = read_node(tree[j] + ends.index[j]);
    }
#pragma unroll
    for (int j = 0; j < CHUNK_TREES; j++) ends.value[j] = at[j].value;
    return ends;
}

static __device__ double add_in_order(double sum, float4 values) {
    static_assert(CHUNK_TREES == 4);
    return sum + values.x + values.y + values.z + values.w;
}

// A block takes a tile of rows through every tree of some outputs. A lane has one row, and walks
// one chunk of trees at a time. If there are several groups, they walk different chunks and pass
// the leaves' values through shared memory to group 0, which adds them in tree order.
//
// NARROW stages the cells, and the next chunks while it walks these. WIDE stages only the cells,
// and reads the nodes through the cache. DIRECT stages nothing, and fetches only the cells that the
// walks ask for. SPARSE searches its row for those.
//
// Unless the forest is REGULAR, a lane stops once it has reached a leaf in all the chunk's trees.
template <walk_variant VARIANT, bool REGULAR, typename Cell, typename Node = full_node, int B = 1>
static __global__ void __launch_bounds__(MAX_THREADS, B)
    walk_rows(forest_layout layout, cell_view cells, tile_shape tile, result_kind kind, void *out) {
    extern __shared__ __align__(16) char shared[];
    constexpr bool PACKED = VARIANT == WALK_NARROW || VARIANT == WALK_WIDE;
    const packed_forest &packed = layout.packed;
    const int64_t first_row = static_cast<int64_t>(blockIdx.x) * tile.rows;
    const int rows = static_cast<int>(min_i64(tile.rows, cells.rows - first_row));
    const int row = int(threadIdx.x % tile.rows), group = int(threadIdx.x / tile.rows);
    const int chunks = int(layout.output_chunks), outputs = int(layout.outputs), step = tile.groups;
    const bool sums = kind != RESULT_LEAVES && group == 0 && row < rows;
    float *staged = reinterpret_cast<float *>(shared + tile.cells_at);
    float4 *passed = reinterpret_cast<float4 *>(shared + tile.values_at);
    const staged_row staged_cells = {reinterpret_cast<const char *>(staged + row * tile.row_stride), uint32_t(tile.feature_stride)};
    int buffer_at = 0; // of the staged nodes being walked; the two buffers take turns
    if constexpr (VARIANT == WALK_NARROW)
        stage_chunks<Node>(packed, int(blockIdx.y) * chunks, min(step, chunks), shared);
    if constexpr (PACKED) {
        stage_cells<Cell>(layout, cells, first_row, rows, tile, staged);
        wait_for_staging();
    }
    for (int output = int(blockIdx.y); output < outputs; output += int(gridDim.y)) {
        const int64_t margin = (first_row + row) * outputs + output;
        double sum = kind == RESULT_ADDED && sums ? static_cast<double *>(out)[margin]
                                                  : layout.base_margin[output];
        const int base = output * chunks, end = base + chunks;
        packed_chunk coming = {};
        if constexpr (PACKED) coming = read_node(packed.chunks + min(base + group, end));
        for (int first = base; first < end; first += step) {
            const int count = min(step, end - first), mine = first + group;
            const Node *buffer = reinterpret_cast<Node *>(shared + buffer_at);
            if constexpr (VARIANT == WALK_NARROW) {
                buffer_at = tile.values_at / 2 - buffer_at;
                if (first + step < end)
                    stage_chunks<Node>(packed, first + step, min(step, end - first - step), shared + buffer_at);
                else if (output + int(gridDim.y) < outputs)
                    stage_chunks<Node>(packed, base + int(gridDim.y) * chunks, min(step, chunks), shared + buffer_at);
            }
            chunk_leaves ends = {};
            if (row < rows && group < count) {
                const packed_chunk chunk = coming;
                if constexpr (PACKED) {
                    coming = read_node(packed.chunks + min(mine + step, end));
                    if constexpr (VARIANT == WALK_NARROW)
                    ends = walk_packed<REGULAR>(staged_cells, layout, chunk, buffer + (step > 1 ? chunk.start - packed.chunks[first].start : 0), 0);
                    else ends = walk_packed<REGULAR>(staged_cells, layout, chunk, static_cast<const Node *>(packed.nodes), chunk.start);
                } else if constexpr (VARIANT == WALK_DIRECT) {
                    ends = walk_full<REGULAR>(direct_row<REGULAR, Cell>{cells, first_row + row}, layout, layout.chunks[mine]);
                } else {
                    ends = walk_full<REGULAR>(sparse_row{cells, first_row + row}, layout, layout.chunks[mine]);
                }
                if (kind == RESULT_LEAVES) {
                    int32_t *leaves = static_cast<int32_t *>(out) + (first_row + row) * layout.trees;
#pragma unroll
                    for (int j = 0; j < CHUNK_TREES; j++)
                        if (const int64_t tree = tree_in_chunk(&layout, output, mine - base, j); tree < layout.trees)
                            leaves[tree] = PACKED ? packed.tree_index[chunk.start + ends.index[j]] : int32_t(ends.index[j]);
                }
            }
            const float4 values = {ends.value[0], ends.value[1], ends.value[2], ends.value[3]};
            if constexpr (VARIANT == WALK_NARROW) wait_for_staging();
            if (step == 1) {
                sum = add_in_order(sum, values);
                continue;
            }
            if constexpr (VARIANT != WALK_NARROW) __syncthreads();
            if (group < count) passed[threadIdx.x] = values;
            __syncthreads();
            if (!sums) continue;
#pragma unroll 4
            for (int i = 0; i < count; i++) sum = add_in_order(sum, passed[i * tile.rows + row]);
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

static bool is_row_major(const cell_view &cells) {
    return llabs(cells.column_stride) <= llabs(cells.row_stride);
}

// As many groups as there are chunks and threads for.
static tile_shape group_threads(const forest_layout &layout, int64_t rows, int threads, int per = 1) {
    return {int(rows), int(clamp_i64(divide_up(layout.output_chunks, per), 1, threads / rows))};
}

static walk_plan place_in_shared(walk_variant variant, tile_shape tile, const forest_layout &layout,
                                 const cell_view &cells, int per = 1) {
    const int64_t node_bytes = variant == WALK_NARROW ? 2 * tile.groups * per * layout.packed.largest_chunk_bytes : 0;
    tile.values_at = int(node_bytes);
    tile.cells_at = tile.values_at + (tile.groups > 1 ? tile.rows * tile.groups * per * int(sizeof(float4)) : 0);
    if (variant > WALK_WIDE) return {variant, tile, tile.cells_at};
    const bool by_feature = tile.rows % WARP == 0;
    tile.row_stride = by_feature ? 1 : int(layout.features + 1) | 1;
    tile.feature_stride = by_feature ? tile.rows : 1;
    tile.feature_lanes_log2 = is_row_major(cells) ? (by_feature ? 3 : 5) : (by_feature ? 0 : 2);
    const int64_t cell_count = tile.rows * (by_feature ? layout.features + 1 : tile.row_stride);
    return {variant, tile, tile.cells_at + cell_count * int64_t(sizeof(float))};
}

static walk_plan plan_narrow(const forest_layout &layout, const cell_view &cells, int shared_limit,
                             int64_t least_tiles) {
    for (int rows = 512; rows >= NARROW_MIN_ROWS; rows /= 2) {
        const walk_plan plan = place_in_shared(WALK_NARROW, {rows, 1}, layout, cells);
        if (plan.shared_bytes <= shared_limit && divide_up(cells.rows, rows) >= least_tiles) return plan;
    }
    return {};
}

static walk_plan plan_wide(device *dev, const forest_layout &layout, const cell_view &cells, int shared_limit) {
    const int64_t row_bytes = ((layout.features + 1) | 1) * int64_t(sizeof(float));
    const int64_t fitting = (shared_limit - MAX_THREADS * int(sizeof(float4))) / row_bytes;
    if (fitting < WIDE_MIN_ROWS) return {};
    int64_t rows = min_i64(min_i64(min_i64(fitting, max_i64(fitting / 4, 8)), 512), divide_up(cells.rows, dev->multiprocessors));
    if (rows > WARP) rows -= rows % WARP;
    return place_in_shared(WALK_WIDE, group_threads(layout, rows, 512), layout, cells);
}

static walk_plan plan_unstaged(device *dev, walk_variant variant, const forest_layout &layout, const cell_view &cells) {
    const int64_t rows = min_i64(max_i64(512 / max_i64(layout.output_chunks, 1), GROUP_MIN_ROWS), divide_up(cells.rows, dev->multiprocessors));
    return place_in_shared(variant, group_threads(layout, rows, 512), layout, cells);
}

// Whether copying a row's used cells fetches no more sectors than its walks would.
static bool staging_pays(const forest_layout &layout, const cell_view &cells) {
    const int64_t cell_bytes = cells.type == STAVE_FLOAT32 ? sizeof(float) : sizeof(double);
    const int64_t row_sectors = llabs(cells.row_stride) * cell_bytes / SECTOR_BYTES;
    return min_i64(layout.features, row_sectors) <= layout.steps;
}

static walk_plan plan_walk(device *dev, const forest_layout &layout, const cell_view &cells,
                           walk_variant wanted) {
    if (cells.row_start) return plan_unstaged(dev, WALK_SPARSE, layout, cells);
    const int limit = int(dev->shared_bytes);
    const bool any = wanted == WALK_ANY;
    walk_plan plan = {};
    if (layout.packed.chunks && (any ? staging_pays(layout, cells) : wanted != WALK_DIRECT)) {
        if (wanted != WALK_WIDE)
            plan = plan_narrow(layout, cells, limit, any ? dev->multiprocessors / 2 : 0);
        if (plan.variant == WALK_ANY) plan = plan_wide(dev, layout, cells, limit);
    }
    if (plan.variant != WALK_ANY) return plan;
    return plan_unstaged(dev, WALK_DIRECT, layout, cells);
}

template <walk_variant VARIANT, typename Cell> static auto packed_kernel(const forest_layout &layout) {
    if (layout.packed.bounds) return walk_rows<VARIANT, true, Cell, perfect_node>;
    return layout.regular ? walk_rows<VARIANT, true, Cell, linked_node> : walk_rows<VARIANT, false, Cell, linked_node>;
}

template <typename Cell> static auto kernel_for(walk_variant variant, const forest_layout &layout) {
    if (variant == WALK_SPARSE) return walk_rows<WALK_SPARSE, false, float>;
    if (variant == WALK_NARROW) return packed_kernel<WALK_NARROW, Cell>(layout);
    if (variant == WALK_WIDE) return packed_kernel<WALK_WIDE, Cell>(layout);
    return layout.regular ? walk_rows<WALK_DIRECT, true, Cell> : walk_rows<WALK_DIRECT, false, Cell>;
}

walk_variant cuda_walk(device *dev, const forest_layout *layout, const cell_view *cells,
                       walk_variant wanted, result_kind kind, void *out) {
    walk_plan plan = plan_walk(dev, *layout, *cells, wanted);
    int v = 0, r = 0, t = 0, per = 1, async = 0, lanes = -1;
    if (getenv("STAVE_X") && sscanf(getenv("STAVE_X"), "%d,%d,%d,%d,%d,%d", &v, &r, &t, &per, &async, &lanes) >= 4) {
        plan = place_in_shared(walk_variant(v), group_threads(*layout, r, t), *layout, *cells);
        if (plan.shared_bytes > int64_t(dev->shared_bytes)) return WALK_ANY;
        if (lanes >= 0) plan.tile.feature_lanes_log2 = lanes;
    }
    plan.tile.async = async;
    // WIDE's spare threads help to stage.
    const int64_t threads = max_i64(round_up(plan.tile.rows * plan.tile.groups, WARP), plan.variant == WALK_WIDE ? 256 : 0);
    const unsigned tiles = blocks_for(cells->rows, plan.tile.rows);
    // With few tiles, the blocks divide the outputs too.
    const unsigned parts = unsigned(min_i64(layout->outputs, divide_up(4 * dev->multiprocessors, tiles)));
    const launch_shape shape = {dim3(tiles, parts), static_cast<unsigned>(threads),
                                static_cast<size_t>(plan.shared_bytes)};
    auto kernel = cells->type == STAVE_FLOAT32
                            ? kernel_for<float>(plan.variant, *layout)
                            : kernel_for<double>(plan.variant, *layout);
    if (per == 2 && layout->packed.bounds) kernel = v == 1 ? walk_rows<WALK_NARROW, true, float, perfect_node, 2> : walk_rows<WALK_WIDE, true, float, perfect_node, 2>;
    launch(dev, "walking trees", kernel, shape, *layout, *cells, plan.tile, kind, out);
    return plan.variant;
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
