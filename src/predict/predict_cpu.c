// Prediction on the CPU, with OpenMP.
#include "predict/walk.h"

enum {
    LANES = 8,             // rows that go down a tree together, so that their loads overlap
    BLOCK_ROWS = 256,      // most rows that share a tree while it is in cache
    BLOCK_CELLS = 1 << 16, // most cells of those rows, so that they stay in cache too
    PARALLEL_STEPS = 4096, // less work than this is not worth waking threads for
};

// Each gets its own copy of the loops.
typedef enum { ROWS_REGULAR, ROWS_IRREGULAR, ROWS_SPARSE } walk_form;

#define SPECIALISED static inline __attribute__((always_inline))

// Lanes past `rows` repeat the last row.
SPECIALISED void walk_lanes(walk_form form, const forest_layout *layout, int64_t t,
                            const cell_view *cells, int64_t first, int64_t rows,
                            uint32_t at[LANES]) {
    const full_node *tree = layout->nodes + layout->root[t];
    const float *dense[LANES];
    for (int i = 0; i < LANES; i++) {
        dense[i] =
            (const float *)cells->values + (first + min_i64(i, rows - 1)) * cells->row_stride;
        at[i] = 0;
    }
    for (int32_t levels = layout->tree_depth[t]; levels > 0; levels--) {
        uint32_t moved = 0;
#pragma GCC unroll 8
        for (int i = 0; i < LANES; i++) {
            const full_node *node = &tree[at[i]];
            uint32_t next;
            if (form == ROWS_REGULAR)
                next = follow_link(node->link, ask_split(dense[i][node->slot], node->threshold));
            else if (form == ROWS_IRREGULAR)
                next = follow_link(node->link,
                                   ask_full_node(layout->sets, *node, dense[i][slot_of(*node)]));
            else
                next = sparse_step(layout->sets, cells, first + min_i64(i, rows - 1), *node);
            moved |= next ^ at[i];
            at[i] = next;
        }
        if (form != ROWS_REGULAR && !moved) break;
    }
}

SPECIALISED void walk_block(walk_form form, const forest_layout *layout, const cell_view *cells,
                            int64_t first, int64_t end, result_kind kind, void *out) {
    const int64_t outputs = layout->outputs;
    int32_t *nodes = out;
    double *margins = out;
    for (int64_t r = first; r < end && kind == RESULT_MARGINS; r++)
        memcpy(margins + r * outputs, layout->base_margin, (size_t)outputs * sizeof *margins);
    for (int64_t t = 0; t < layout->trees; t++) {
        const full_node *tree = layout->nodes + layout->root[t];
        const int64_t output = t % outputs;
        for (int64_t r = first; r < end; r += LANES) {
            const int64_t rows = min_i64(LANES, end - r);
            uint32_t at[LANES];
            walk_lanes(form, layout, t, cells, r, rows, at);
            for (int64_t i = 0; i < rows; i++) {
                if (kind == RESULT_LEAVES)
                    nodes[(r + i) * layout->trees + t] = (int32_t)at[i];
                else
                    margins[(r + i) * outputs + output] += tree[at[i]].value;
            }
        }
    }
}

static walk_variant walk(device *dev, const forest_layout *layout, const cell_view *cells,
                         walk_variant wanted, result_kind kind, void *out) {
    const int64_t fitting = cells->row_start ? BLOCK_ROWS : BLOCK_CELLS / max_i64(layout->slots, 1);
    const int64_t even = divide_up(cells->rows, dev->threads);
    const int64_t block = round_up(clamp_i64(min_i64(fitting, even), 1, BLOCK_ROWS), LANES);
    const bool parallel = cells->rows > block && cells->rows * layout->steps >= PARALLEL_STEPS;
#pragma omp parallel for num_threads(dev->threads) schedule(dynamic) if (parallel)
    for (int64_t first = 0; first < cells->rows; first += block) {
        const int64_t end = min_i64(first + block, cells->rows);
        if (cells->row_start)
            walk_block(ROWS_SPARSE, layout, cells, first, end, kind, out);
        else if (layout->regular)
            walk_block(ROWS_REGULAR, layout, cells, first, end, kind, out);
        else
            walk_block(ROWS_IRREGULAR, layout, cells, first, end, kind, out);
    }
    return cells->row_start ? WALK_SPARSE : WALK_DIRECT;
}

static void answer(device *dev, const forest_layout *layout, const descent *batch) {
#pragma omp parallel for num_threads(dev->threads) if (batch->pairs >= PARALLEL_STEPS)
    for (int64_t w = 0; w < batch->words; w++) {
        uint64_t left = 0, missing = 0;
        for (int64_t bit = 0; bit < min_i64(64, batch->pairs - w * 64); bit++) {
            const split_answer said = answer_pair(layout, batch, (uint32_t)(w * 64 + bit));
            left |= (uint64_t)said.left << bit;
            missing |= (uint64_t)said.missing << bit;
        }
        batch->bits[w] = left;
        batch->bits[batch->words + w] = missing;
    }
}

static void descend(device *dev, const forest_layout *layout, const descent *batch) {
    const bool parallel = batch->pairs >= PARALLEL_STEPS;
    uint32_t moved = 0;
#pragma omp parallel for num_threads(dev->threads) reduction(| : moved) if (parallel)
    for (int64_t pair = 0; pair < batch->pairs; pair++)
        moved |= descend_pair(layout, batch, (uint32_t)pair);
    if (moved) *batch->moved = 1;
}

static void collect(device *dev, const forest_layout *layout, const descent *batch,
                    result_kind kind, void *out) {
    const int64_t items = kind == RESULT_LEAVES ? layout->trees : layout->outputs;
#pragma omp parallel for num_threads(dev->threads) if (batch->pairs >= PARALLEL_STEPS)
    for (int64_t row = 0; row < batch->rows; row++)
        for (int64_t item = 0; item < items; item++)
            collect_item(layout, batch, row, item, kind, out);
}

static void link_rows(device *dev, const forest_layout *layout, int64_t rows, double *margins) {
#pragma omp parallel for num_threads(dev->threads) if (rows * layout->outputs >= PARALLEL_STEPS)
    for (int64_t row = 0; row < rows; row++)
        apply_link(layout->link, margins + row * layout->outputs, layout->outputs);
}

static void number_leaves(device *dev, const forest_layout *layout, int64_t rows, int32_t *leaves) {
    for (int64_t i = 0; i < rows * layout->trees; i++) number_leaf(layout, i, leaves);
}

static void transpose(device *dev, const forest_layout *layout, const cell_view *cells,
                      float *by_slot) {
#pragma omp parallel for num_threads(dev->threads) if (cells->rows * layout->slots >=              \
                                                       PARALLEL_STEPS)
    for (int64_t row = 0; row < cells->rows; row++)
        for (int64_t slot = 0; slot < layout->slots; slot++)
            by_slot[slot * cells->rows + row] = slot_cell(layout, cells, row, slot);
}

const predict_ops *predict_cpu_ops(void) {
    static const predict_ops ops = {walk,      answer,        descend,  collect,
                                    link_rows, number_leaves, transpose};
    return &ops;
}
