// Taking rows down the trees a level at a time on the GPU, by bit vectors.
#include <cstdlib>
#include "base/device/cuda/launch.cuh"
#include "predict/cuda/ops.cuh"
#include "predict/walk.h"

constexpr int THREADS = 256, WARPS = THREADS / WARP;
constexpr int LANE_ROWS = 4; // rows that a lane moves at once, to hide each one's latency
constexpr int TILE_ROWS = WARP * LANE_ROWS;
constexpr int RESIDENT_BLOCKS = 4; // that a multiprocessor should have room for
constexpr int COLLECTED_TREES = 8; // leaves that a lane fetches at once

static int knob(const char *name, int usual) { return getenv(name) ? atoi(getenv(name)) : usual; }

// Forks are most of the traffic to memory, so they take 16 bits each if that is enough.
static bool has_short_forks(const forest_layout *layout) {
    return layout->largest_tree * 4 <= UINT16_MAX + 1 && knob("STAVE_SHORT", 1);
}

// Copies a tile's cells to shared memory, with `stride` floats from one row to the next.
static __device__ void stage_rows(const cell_view &cells, int64_t first_row, int rows, int stride,
                                  float *staged) {
    const unsigned width = unsigned(cells.row_stride);
    const float *from = static_cast<const float *>(cells.values) + first_row * width;
#pragma unroll 4
    for (unsigned i = threadIdx.x; i < rows * width; i += THREADS)
        staged[i + i / width * (stride - width)] = from[i];
    __syncthreads();
}

// Sets the bits of a tile's pairs in one tree. They start anywhere in a word, so the first and last
// words are shared with other warps. Even lanes set a word of the decision vector, and odd lanes one
// of the missing vector. `own` has the tile's bits for the lane's word, if they start one.
static __device__ void set_bits(const descent &down, uint32_t first_pair, uint32_t own) {
    const unsigned lane = threadIdx.x % WARP;
    const uint32_t before = __shfl_sync(ALL_LANES, own, int((lane - 2) % WARP));
    uint32_t *vector = reinterpret_cast<uint32_t *>(down.bits + lane % 2 * down.words);
    if (const uint32_t bits = __funnelshift_l(before, own, first_pair % WARP))
        atomicOr(vector + (first_pair / WARP + lane / 2), bits);
}

// A block takes a tile of rows one level down some of the trees. A warp takes one tree at a time,
// so that its lanes read nodes that lie together, and a lane has a few of the rows, a word apart in
// the vectors. If STAGED, the tile's cells are in shared memory, `stride` floats to a row.
template <typename Fork, bool STAGED, bool REGULAR>
static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    descend_tile(forest_layout layout, descent down, int stride) {
    extern __shared__ float staged[];
    const uint32_t first_row = blockIdx.x * TILE_ROWS;
    const int rows = int(min_i64(TILE_ROWS, down.rows - first_row)), lane = int(threadIdx.x % WARP);
    if constexpr (STAGED) stage_rows(down.cells, first_row, rows, stride, staged);
    const uint32_t *lefts = reinterpret_cast<const uint32_t *>(down.answered);
    uint32_t all_forks = 0;
    for (uint32_t tree = blockIdx.y * WARPS + threadIdx.x / WARP; tree < uint32_t(layout.trees);
         tree += gridDim.y * WARPS) {
        const uint32_t first_pair = tree * uint32_t(down.rows) + first_row, pair = first_pair + lane;
        const full_node *root = layout.nodes + layout.root[tree];
        Fork *forks = reinterpret_cast<Fork *>(down.forks) + pair;
        uint32_t fork[LANE_ROWS] = {}, left[LANE_ROWS] = {}, missing[LANE_ROWS] = {}, own = 0;
#pragma unroll
        for (int i = 0; i < LANE_ROWS; i++) {
            if (!lefts || lane + i * WARP >= rows) continue;
            fork[i] = forks[i * WARP];
            left[i] = (lefts + pair / WARP)[i];
            missing[i] = (lefts + 2 * down.words + pair / WARP)[i];
        }
        full_node nodes[LANE_ROWS];
        int32_t positions[LANE_ROWS];
        float cells[LANE_ROWS];
#pragma unroll
        for (int i = 0; i < LANE_ROWS; i++)
            nodes[i] = read_node(root + follow_bits(fork[i], left[i] >> pair % WARP, missing[i] >> pair % WARP));
#pragma unroll
        for (int i = 0; i < LANE_ROWS; i++) positions[i] = feature_position(&down.cells, nodes[i]);
        const auto asks = [&](int i) {
            return (lane + i * WARP < rows) & !is_leaf(nodes[i]) & (positions[i] >= 0);
        };
#pragma unroll
        for (int i = 0; i < LANE_ROWS; i++) {
            const int row = lane + i * WARP;
            cells[i] = STAGED    ? staged[row * stride + max(positions[i], 0)]
                       : asks(i) ? descent_cell(&down.cells, first_row + row, positions[i])
                                 : 0;
        }
#pragma unroll
        for (int i = 0; i < LANE_ROWS; i++) {
            const bool by_set = !REGULAR && asks(i) && (nodes[i].feature & FULL_SET_FLAG);
            const split_answer answer = ask_node(layout.sets, by_set, nodes[i].threshold, cells[i]);
            const uint32_t left_bits = __ballot_sync(ALL_LANES, asks(i) & answer.left);
            const uint32_t missing_bits = __ballot_sync(ALL_LANES, asks(i) & answer.missing);
            own = lane == 2 * i ? left_bits : lane == 2 * i + 1 ? missing_bits : own;
            if (lane + i * WARP >= rows) continue;
            forks[i * WARP] = Fork(fork_of(nodes[i]));
            all_forks |= fork_of(nodes[i]);
        }
        set_bits(down, first_pair, own);
    }
    if (down.at_split && __syncthreads_or(int(all_forks & 2)) && threadIdx.x == 0) *down.at_split = 1;
}

template <typename Fork> static auto descend_kernel(bool staged, bool regular) {
    if (!staged) return descend_tile<Fork, false, false>;
    return regular ? descend_tile<Fork, true, true> : descend_tile<Fork, true, false>;
}

void cuda_descend(device *dev, const forest_layout *layout, const descent *batch) {
    const unsigned tiles = blocks_for(batch->rows, TILE_ROWS);
    // With few tiles, the blocks divide the trees too.
    const int64_t wanted = divide_up(knob("STAVE_WAVES", 2) * int64_t(RESIDENT_BLOCKS) * dev->multiprocessors, tiles);
    const unsigned parts = unsigned(min_i64(wanted, divide_up(layout->trees, WARPS)));
    const int64_t stride = batch->cells.row_stride | 1; // odd, to spread a feature over the banks
    const size_t bytes = TILE_ROWS * size_t(stride) * sizeof(float);
    // Staging pays if it fetches fewer sectors than the pairs would, at one each.
    const bool staged = !batch->cells.row_start && bytes * RESIDENT_BLOCKS < dev->shared_bytes &&
                        stride * parts <= 8 * layout->trees && knob("STAVE_STAGED", 1);
    launch(dev, "descending trees",
           has_short_forks(layout) ? descend_kernel<uint16_t>(staged, layout->regular)
                                   : descend_kernel<uint32_t>(staged, layout->regular),
           {dim3(tiles, parts), THREADS, staged ? bytes : 0}, *layout, *batch, int(stride));
}

// A lane writes one result: a tree's leaf, or an output's margin. A warp's lanes are on adjacent
// rows, whose forks and bits lie together.
template <typename Fork>
static __global__ void __launch_bounds__(THREADS)
    collect_items(forest_layout layout, descent down, int64_t count, result_kind kind, void *out) {
    const int64_t i = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (i >= count) return;
    const int64_t row = i % down.rows, item = i / down.rows;
    const auto leaf_in = [&](int64_t tree) {
        const uint32_t pair = uint32_t(tree) * uint32_t(down.rows) + uint32_t(row);
        return follow_fork(&down, pair, reinterpret_cast<const Fork *>(down.forks)[pair]);
    };
    if (kind == RESULT_LEAVES) {
        static_cast<int32_t *>(out)[row * layout.trees + item] =
            down.answered ? int32_t(leaf_in(item)) : 0;
        return;
    }
    double *margin = static_cast<double *>(out) + row * layout.outputs + item;
    double sum = kind == RESULT_ADDED ? *margin : layout.base_margin[item];
    for (int64_t first = item; first < layout.trees; first += COLLECTED_TREES * layout.outputs) {
        const auto tree = [&](int j) { return min_i64(first + j * layout.outputs, layout.trees - 1); };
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
           has_short_forks(layout) ? collect_items<uint16_t> : collect_items<uint32_t>,
           {blocks_for(count, THREADS), THREADS}, *layout, *batch, count, kind, out);
}
