// Prediction on the CPU, with OpenMP.
#include "predict/walk.h"

enum {
    LANES = 8,             // rows that go down a tree together, so that their loads overlap
    BLOCK_ROWS = 256,      // most rows that share a tree while it is in cache
    BLOCK_CELLS = 1 << 16, // most cells of those rows, so that they stay in cache too
    PARALLEL_STEPS = 4096, // less work than this is not worth waking threads for
};

static bool reaches(device *dev, const void *memory) {
    return false;
}

// Lanes past `rows` repeat the last row.
static void walk_lanes(const full_node *tree, int32_t depth, const float *cells, int64_t stride,
                       int64_t rows, uint32_t at[LANES]) {
    const float *row[LANES];
    for (int i = 0; i < LANES; i++) {
        row[i] = cells + min_i64(i, rows - 1) * stride;
        at[i] = 0;
    }
    for (int32_t level = 0; level < depth; level++) {
#pragma GCC unroll 8
        for (int i = 0; i < LANES; i++) {
            const full_node *node = &tree[at[i]];
            at[i] = follow_link(node->link, ask_split(row[i][node->slot], node->threshold));
        }
    }
}

static void walk_block(const forest_layout *layout, const cell_view *cells, int64_t first,
                       int64_t end, bool leaves, void *out) {
    const int64_t outputs = layout->outputs, stride = cells->row_stride;
    int32_t *nodes = out;
    double *margins = out;
    for (int64_t r = first; r < end && !leaves; r++)
        memcpy(margins + r * outputs, layout->base_margin, (size_t)outputs * sizeof *margins);
    for (int64_t t = 0; t < layout->trees; t++) {
        const full_node *tree = layout->nodes + layout->root[t];
        const int64_t output = t % outputs;
        for (int64_t r = first; r < end; r += LANES) {
            const int64_t rows = min_i64(LANES, end - r);
            uint32_t at[LANES];
            walk_lanes(tree, layout->tree_depth[t], (const float *)cells->values + r * stride,
                       stride, rows, at);
            for (int64_t i = 0; i < rows; i++) {
                if (leaves)
                    nodes[(r + i) * layout->trees + t] = (int32_t)at[i];
                else
                    margins[(r + i) * outputs + output] += tree[at[i]].value;
            }
        }
    }
}

static walk_variant walk(device *dev, const forest_layout *layout, const cell_view *cells,
                         walk_variant wanted, bool leaves, void *out) {
    const int64_t fitting = BLOCK_CELLS / max_i64(layout->slots, 1);
    const int64_t even = divide_up(cells->rows, dev->threads);
    const int64_t block = round_up(clamp_i64(min_i64(fitting, even), 1, BLOCK_ROWS), LANES);
    const bool parallel = cells->rows > block && cells->rows * layout->steps >= PARALLEL_STEPS;
#pragma omp parallel for num_threads(dev->threads) schedule(dynamic) if (parallel)
    for (int64_t first = 0; first < cells->rows; first += block)
        walk_block(layout, cells, first, min_i64(first + block, cells->rows), leaves, out);
    return WALK_DIRECT;
}

static void answer(device *dev, const forest_layout *layout, const descent *batch) {
#pragma omp parallel for num_threads(dev->threads) if (batch->pairs >= PARALLEL_STEPS)
    for (int64_t w = 0; w < batch->words; w++) {
        uint64_t at_most = 0, missing = 0;
        for (int64_t bit = 0; bit < min_i64(64, batch->pairs - w * 64); bit++) {
            const split_answer said = answer_pair(layout, batch, (uint32_t)(w * 64 + bit));
            at_most |= (uint64_t)said.at_most << bit;
            missing |= (uint64_t)said.missing << bit;
        }
        batch->bits[w] = at_most;
        batch->bits[batch->words + w] = missing;
    }
}

static void descend(device *dev, const forest_layout *layout, const descent *batch) {
#pragma omp parallel for num_threads(dev->threads) if (batch->pairs >= PARALLEL_STEPS)
    for (int64_t pair = 0; pair < batch->pairs; pair++) descend_pair(layout, batch, (uint32_t)pair);
}

static void collect(device *dev, const forest_layout *layout, const descent *batch, bool leaves,
                    void *out) {
    const int64_t items = leaves ? layout->trees : layout->outputs;
#pragma omp parallel for num_threads(dev->threads) if (batch->pairs >= PARALLEL_STEPS)
    for (int64_t row = 0; row < batch->rows; row++)
        for (int64_t item = 0; item < items; item++)
            collect_item(layout, batch, row, item, leaves, out);
}

static void link_rows(device *dev, const forest_layout *layout, int64_t rows, double *margins) {
#pragma omp parallel for num_threads(dev->threads) if (rows * layout->outputs >= PARALLEL_STEPS)
    for (int64_t row = 0; row < rows; row++)
        link_margins_of(layout->objective, layout->outputs, margins + row * layout->outputs);
}

const predict_ops *predict_cpu_ops(void) {
    static const predict_ops ops = {reaches, walk, answer, descend, collect, link_rows};
    return &ops;
}
