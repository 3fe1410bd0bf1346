// Taking rows down the trees a level at a time on the GPU, by bit vectors.
#include "base/device/cuda/launch.cuh"
#include "predict/cuda/ops.cuh"
#include "predict/walk.h"

constexpr int THREADS = 256, WARPS = THREADS / WARP;
constexpr int LANE_PAIRS = 8; // a byte of each vector
constexpr int TILE_ROWS = WARP * LANE_PAIRS;
constexpr int STAGED_ROWS = TILE_ROWS + LANE_PAIRS; // a tile's last byte may reach into the next
constexpr int RESIDENT_BLOCKS = 4;                  // that a multiprocessor should have room for
constexpr int UNSTAGED_WAVES = 4;  // shorter blocks leave less of the GPU idle at the end
constexpr int SECTOR_CELLS = 8;    // the least that a read of global memory fetches
constexpr int COLLECTED_TREES = 8; // leaves that a lane fetches at once

// The pairs' packed children are most of the traffic to memory, so they take only 16 bits each if
// that is enough.
static bool children_fit_16_bits(const forest_layout *layout) {
    return layout->largest_tree * 4 <= UINT16_MAX + 1;
}

static int64_t staged_bytes(int64_t width) {
    return STAGED_ROWS / LANE_PAIRS * (LANE_PAIRS * width + 1) * int64_t(sizeof(float));
}

// Where a row starts in shared memory. Adjacent lanes' rows start an odd number of banks apart.
static __device__ uint32_t staged_row(uint32_t row, uint32_t width) {
    return row * width + row / LANE_PAIRS;
}

static __device__ void stage_rows(const cell_view &cells, uint32_t first_row, float *staged) {
    const uint32_t width = uint32_t(cells.row_stride);
    const uint32_t count = uint32_t(min_i64(STAGED_ROWS, cells.rows - first_row)) * width;
    const float *from = static_cast<const float *>(cells.values) + first_row * cells.row_stride;
#pragma unroll 8
    for (uint32_t i = threadIdx.x; i < count; i += THREADS)
        staged[i + i / (LANE_PAIRS * width)] = from[i];
    __syncthreads();
}

// A byte of each vector, and its pairs' packed children or-ed together.
struct byte_answers {
    uint32_t left, missing, children;
};

// Moves the pairs of a byte that runs past the last row of a tree, one at a time.
template <typename Packed>
static __device__ byte_answers descend_across_trees(const forest_layout &layout,
                                                    const descent &down, uint32_t byte) {
    Packed *children = reinterpret_cast<Packed *>(down.children);
    byte_answers answers = {};
#pragma unroll 1
    for (uint32_t pair = byte * LANE_PAIRS; pair / LANE_PAIRS == byte && pair < down.pairs;
         pair++) {
        const uint32_t tree = pair / uint32_t(down.rows), row = pair % uint32_t(down.rows);
        const uint32_t index =
            down.answered ? follow_answered_bits(&down, pair, children[pair]) : 0;
        const full_node node = layout.nodes[layout.root[tree] + index];
        children[pair] = Packed(pack_children(node));
        const split_answer answer = answer_node(layout.sets, &down.cells, row, node);
        answers.left |= uint32_t(answer.left) << pair % LANE_PAIRS;
        answers.missing |= uint32_t(answer.missing) << pair % LANE_PAIRS;
        answers.children |= pack_children(node);
    }
    return answers;
}

// Moves the pairs of a byte in one tree, four at a time to hide each one's latency.
// `cell_of(i, position, owned)` reads a cell of the row of pair i, or anything if it is not owned.
template <typename Packed, bool REGULAR, typename Cells>
static __device__ byte_answers descend_in_tree(const forest_layout &layout, const descent &down,
                                               uint32_t byte, const full_node *root,
                                               Cells cell_of) {
    constexpr int AT_ONCE = 4;
    struct alignas(sizeof(uint4)) byte_children {
        Packed of[LANE_PAIRS];
    } children = {};
    byte_children *kept = reinterpret_cast<byte_children *>(down.children) + byte;
    uint32_t left = 0, missing = 0;
    if (down.answered) {
        children = *kept;
        left = reinterpret_cast<const uint8_t *>(down.answered)[byte];
        missing = reinterpret_cast<const uint8_t *>(down.answered + down.words)[byte];
    }
    byte_answers answers = {};
#pragma unroll
    for (int first = 0; first < LANE_PAIRS; first += AT_ONCE) {
        full_node nodes[AT_ONCE];
        int32_t positions[AT_ONCE];
        float cells[AT_ONCE];
#pragma unroll
        for (int j = 0, i = first; j < AT_ONCE; j++, i++)
            nodes[j] =
                read_node(root + follow_bits(children.of[i], left >> i & 1, missing >> i & 1));
#pragma unroll
        for (int j = 0; j < AT_ONCE; j++) positions[j] = feature_position(&down.cells, nodes[j]);
        const auto owns = [&](int j) { return !is_leaf(nodes[j]) && positions[j] >= 0; };
#pragma unroll
        for (int j = 0; j < AT_ONCE; j++) cells[j] = cell_of(first + j, positions[j], owns(j));
#pragma unroll
        for (int j = 0; j < AT_ONCE; j++) {
            const bool by_set = !REGULAR && owns(j) && (nodes[j].feature & FULL_SET_FLAG);
            const split_answer answer = ask_node(layout.sets, by_set, nodes[j].threshold, cells[j]);
            if (owns(j) && answer.left) answers.left |= 1U << (first + j);
            if (owns(j) && answer.missing) answers.missing |= 1U << (first + j);
            children.of[first + j] = Packed(pack_children(nodes[j]));
        }
    }
    *kept = children;
    for (const Packed packed : children.of) answers.children |= packed;
    return answers;
}

// A block takes a tile of rows one level down some of the trees. A warp takes one tree at a time,
// so that its lanes read nodes that lie together. A lane writes one byte of each vector, and a tile
// has the bytes that start in it. If STAGED, the tile's cells are in shared memory.
template <typename Packed, bool STAGED, bool REGULAR>
static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    descend_tile(forest_layout layout, descent down) {
    extern __shared__ float staged[];
    const uint32_t first_row = blockIdx.x * TILE_ROWS, rows = uint32_t(down.rows);
    if constexpr (STAGED) stage_rows(down.cells, first_row, staged);
    uint32_t all_children = 0;
    for (uint32_t tree = blockIdx.y * WARPS + threadIdx.x / WARP; tree < uint32_t(layout.trees);
         tree += gridDim.y * WARPS) {
        const uint32_t byte =
            (tree * rows + first_row + LANE_PAIRS - 1) / LANE_PAIRS + threadIdx.x % WARP;
        const uint32_t row = byte * LANE_PAIRS - tree * rows;
        if (row >= rows) continue;
        const auto cell_of = [&](int i, int32_t position, bool owned) {
            if constexpr (STAGED)
                return staged[staged_row(row - first_row + i, uint32_t(down.cells.row_stride)) +
                              max(position, 0)];
            else
                return owned ? descent_cell(&down.cells, row + i, position) : 0.0F;
        };
        const byte_answers answers =
            row + LANE_PAIRS > rows
                ? descend_across_trees<Packed>(layout, down, byte)
                : descend_in_tree<Packed, REGULAR>(layout, down, byte,
                                                   layout.nodes + layout.root[tree], cell_of);
        reinterpret_cast<uint8_t *>(down.bits)[byte] = uint8_t(answers.left);
        reinterpret_cast<uint8_t *>(down.bits + down.words)[byte] = uint8_t(answers.missing);
        all_children |= answers.children;
    }
    if (down.at_split && __syncthreads_or(int(all_children & 2)) && threadIdx.x == 0)
        *down.at_split = 1;
}

template <typename Packed> static auto descend_kernel(bool staged, bool regular) {
    if (!staged) return descend_tile<Packed, false, false>;
    return regular ? descend_tile<Packed, true, true> : descend_tile<Packed, true, false>;
}

// Into how many parts the blocks divide the trees, so that they fill the GPU `waves` times.
static unsigned tree_parts(const device *dev, const forest_layout *layout, unsigned tiles,
                           int waves) {
    const int64_t blocks = int64_t(waves) * RESIDENT_BLOCKS * dev->multiprocessors;
    return unsigned(min_i64(divide_up(blocks, tiles), divide_up(layout->trees, WARPS)));
}

void cuda_descend(device *dev, const forest_layout *layout, const descent *batch) {
    const unsigned tiles = blocks_for(batch->rows, TILE_ROWS);
    const int64_t width = batch->cells.row_stride;
    launch_shape shape = {dim3(tiles, tree_parts(dev, layout, tiles, 1)), THREADS,
                          size_t(staged_bytes(width))};
    // Each part stages the cells again. That pays if it fetches fewer sectors than the pairs would.
    const bool staged = !batch->cells.row_start &&
                        shape.shared_bytes * RESIDENT_BLOCKS < dev->shared_bytes &&
                        width * shape.grid.y <= SECTOR_CELLS * layout->trees;
    if (!staged) shape = {dim3(tiles, tree_parts(dev, layout, tiles, UNSTAGED_WAVES)), THREADS};
    launch(dev, "descending trees",
           children_fit_16_bits(layout) ? descend_kernel<uint16_t>(staged, layout->regular)
                                        : descend_kernel<uint32_t>(staged, layout->regular),
           shape, *layout, *batch);
}

// A lane writes one result: a tree's leaf, or an output's margin. A warp's lanes are on adjacent
// rows, whose packed children and bits lie together.
template <typename Packed>
static __global__ void __launch_bounds__(THREADS)
    collect_items(forest_layout layout, descent down, int64_t count, result_kind kind, void *out) {
    const int64_t i = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (i >= count) return;
    const int64_t row = i % down.rows, item = i / down.rows;
    const auto leaf_in = [&](int64_t tree) {
        const uint32_t pair = uint32_t(tree) * uint32_t(down.rows) + uint32_t(row);
        return follow_answered_bits(&down, pair,
                                    reinterpret_cast<const Packed *>(down.children)[pair]);
    };
    if (kind == RESULT_LEAVES) {
        static_cast<int32_t *>(out)[row * layout.trees + item] =
            down.answered ? int32_t(leaf_in(item)) : 0;
        return;
    }
    double *margin = static_cast<double *>(out) + row * layout.outputs + item;
    double sum = kind == RESULT_ADDED ? *margin : layout.base_margin[item];
    for (int64_t first = item; first < layout.trees; first += COLLECTED_TREES * layout.outputs) {
        const auto tree = [&](int j) {
            return min_i64(first + j * layout.outputs, layout.trees - 1);
        };
        uint32_t leaves[COLLECTED_TREES] = {};
        float values[COLLECTED_TREES];
        if (down.answered) {
#pragma unroll
            for (int j = 0; j < COLLECTED_TREES; j++) leaves[j] = leaf_in(tree(j));
        }
#pragma unroll
        for (int j = 0; j < COLLECTED_TREES; j++)
            values[j] = layout.nodes[layout.root[tree(j)] + leaves[j]].value;
#pragma unroll
        for (int j = 0; j < COLLECTED_TREES; j++)
            sum += first + j * layout.outputs < layout.trees ? values[j] : -0.0F;
    }
    *margin = sum;
}

void cuda_collect(device *dev, const forest_layout *layout, const descent *batch, result_kind kind,
                  void *out) {
    const int64_t count = batch->rows * (kind == RESULT_LEAVES ? layout->trees : layout->outputs);
    launch(dev, "collecting leaves",
           children_fit_16_bits(layout) ? collect_items<uint16_t> : collect_items<uint32_t>,
           {blocks_for(count, THREADS), THREADS}, *layout, *batch, count, kind, out);
}
