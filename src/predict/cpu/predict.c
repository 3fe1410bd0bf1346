// Prediction on the CPU.
#include "base/parallel.h"
#include "predict/walk.h"

enum {
    LANES = 8,             // rows that go down a tree together, so that their loads overlap
    FEW_ROWS = 4,          // with no more, the lanes are trees instead
    BLOCK_ROWS = 256,      // most rows that share a tree while it is in cache
    BLOCK_CELLS = 1 << 16, // most cells of those rows, so that they stay in cache too
    PARALLEL_STEPS = 4096, // less work than this is not worth waking threads for
};

// The loops are compiled once for each of these.
typedef enum { ROWS_REGULAR, ROWS_IRREGULAR, ROWS_SPARSE } walk_form;

#define SPECIALISED static inline __attribute__((always_inline))

static int threads_for_steps(const device *dev, int64_t steps) {
    return steps >= PARALLEL_STEPS ? dev->threads : 1;
}

SPECIALISED uint32_t dense_step(walk_form form, const forest_layout *layout, const full_node *node,
                                const float *row) {
    return next_node(node->link, form == ROWS_REGULAR
                                     ? ask_split(row[node->feature], node->threshold)
                                     : ask_full_node(layout->sets, *node, row[feature_of(*node)]));
}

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
            const uint32_t next =
                form == ROWS_SPARSE
                    ? sparse_step(layout->sets, cells, first + min_i64(i, rows - 1), *node)
                    : dense_step(form, layout, node, dense[i]);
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

// One dense row, which goes down several trees at once. Lanes past the last tree repeat it.
SPECIALISED void walk_row(walk_form form, const forest_layout *layout, const cell_view *cells,
                          int64_t row, result_kind kind, void *out) {
    const float *values = (const float *)cells->values + row * cells->row_stride;
    double *margins = kind == RESULT_LEAVES ? NULL : (double *)out + row * layout->outputs;
    if (kind == RESULT_MARGINS)
        memcpy(margins, layout->base_margin, (size_t)layout->outputs * sizeof *margins);
    for (int64_t first = 0, output = 0; first < layout->trees; first += LANES) {
        const int64_t count = min_i64(LANES, layout->trees - first);
        const full_node *trees[LANES];
        uint32_t at[LANES] = {0};
        int64_t levels = 0;
        for (int i = 0; i < LANES; i++) {
            const int64_t tree = first + min_i64(i, count - 1);
            trees[i] = layout->nodes + layout->root[tree];
            levels = max_i64(levels, layout->tree_depth[tree]);
        }
        for (uint32_t moved = 1; levels > 0 && (form == ROWS_REGULAR || moved); levels--) {
            moved = 0;
#pragma GCC unroll 8
            for (int i = 0; i < LANES; i++) {
                const uint32_t next = dense_step(form, layout, &trees[i][at[i]], values);
                moved |= next ^ at[i];
                at[i] = next;
            }
        }
        for (int64_t i = 0; i < count; i++) {
            if (margins)
                margins[output] += trees[i][at[i]].value;
            else
                ((int32_t *)out)[row * layout->trees + first + i] = (int32_t)at[i];
            output = output + 1 == layout->outputs ? 0 : output + 1;
        }
    }
}

static void walk_few_rows(const forest_layout *layout, const cell_view *cells, result_kind kind,
                          void *out) {
    for (int64_t row = 0; row < cells->rows; row++)
        if (layout->regular)
            walk_row(ROWS_REGULAR, layout, cells, row, kind, out);
        else
            walk_row(ROWS_IRREGULAR, layout, cells, row, kind, out);
}

typedef struct {
    const forest_layout *layout;
    const cell_view *cells;
    int64_t block;
    result_kind kind;
    void *out;
} walk_loop;

static void walk_blocks(void *context, loop_range range) {
    const walk_loop loop = *(walk_loop *)context;
    const cell_view *cells = loop.cells;
    for (int64_t i = range.begin; i < range.end; i++) {
        const int64_t first = i * loop.block, end = min_i64(first + loop.block, cells->rows);
        if (cells->row_start)
            walk_block(ROWS_SPARSE, loop.layout, cells, first, end, loop.kind, loop.out);
        else if (loop.layout->regular)
            walk_block(ROWS_REGULAR, loop.layout, cells, first, end, loop.kind, loop.out);
        else
            walk_block(ROWS_IRREGULAR, loop.layout, cells, first, end, loop.kind, loop.out);
    }
}

static walk_variant walk(device *dev, const forest_layout *layout, const cell_view *cells,
                         walk_variant wanted, result_kind kind, void *out) {
    if (cells->rows <= FEW_ROWS && !cells->row_start) {
        walk_few_rows(layout, cells, kind, out);
        return WALK_DIRECT;
    }
    const int64_t fitting =
        cells->row_start ? BLOCK_ROWS : BLOCK_CELLS / max_i64(layout->features, 1);
    const int64_t even = divide_up(cells->rows, dev->threads);
    const int64_t block = round_up(clamp_i64(min_i64(fitting, even), 1, BLOCK_ROWS), LANES);
    const bool parallel = cells->rows > block && cells->rows * layout->steps >= PARALLEL_STEPS;
    parallel_for(parallel ? dev->threads : 1, divide_up(cells->rows, block), 1, walk_blocks,
                 &(walk_loop){layout, cells, block, kind, out});
    return cells->row_start ? WALK_SPARSE : WALK_DIRECT;
}

typedef struct {
    const forest_layout *layout;
    const descent *batch;
    result_kind kind;
    void *out;
} descent_loop;

static uint32_t node_of_pair(const descent *down, int64_t pair) {
    return down->answered ? follow_answered_bits(down, (uint32_t)pair, down->children[pair]) : 0;
}

static void descend_words(void *context, loop_range range) {
    const descent_loop loop = *(descent_loop *)context;
    const forest_layout *layout = loop.layout;
    const descent *down = loop.batch;
    int64_t tree = range.begin * 64 / down->rows, row = range.begin * 64 % down->rows;
    bool at_split = false;
    for (int64_t w = range.begin; w < range.end; w++) {
        uint64_t left = 0, missing = 0;
        for (int64_t pair = w * 64; pair < min_i64(w * 64 + 64, down->pairs); pair++, row++) {
            if (row == down->rows) {
                row = 0;
                tree++;
            }
            const full_node node = layout->nodes[layout->root[tree] + node_of_pair(down, pair)];
            down->children[pair] = pack_children(node);
            at_split |= !is_leaf(node);
            const split_answer answer = answer_node(layout->sets, &down->cells, row, node);
            left |= (uint64_t)answer.left << pair % 64;
            missing |= (uint64_t)answer.missing << pair % 64;
        }
        down->bits[w] = left;
        down->bits[down->words + w] = missing;
    }
    if (at_split && down->at_split) __atomic_store_n(down->at_split, 1, __ATOMIC_RELAXED);
}

static void descend(device *dev, const forest_layout *layout, const descent *batch) {
    parallel_for(threads_for_steps(dev, batch->pairs), batch->words, GRAIN_ROWS / 64, descend_words,
                 &(descent_loop){.layout = layout, .batch = batch});
}

static void collect_rows(void *context, loop_range range) {
    const descent_loop loop = *(descent_loop *)context;
    const forest_layout *layout = loop.layout;
    const int64_t outputs = layout->outputs;
    int32_t *leaves = loop.out;
    double *margins = loop.out;
    for (int64_t row = range.begin; row < range.end; row++) {
        if (loop.kind == RESULT_MARGINS)
            memcpy(margins + row * outputs, layout->base_margin, (size_t)outputs * sizeof *margins);
        for (int64_t t = 0, output = 0; t < layout->trees; t++) {
            const uint32_t leaf = node_of_pair(loop.batch, t * loop.batch->rows + row);
            if (loop.kind == RESULT_LEAVES)
                leaves[row * layout->trees + t] = (int32_t)leaf;
            else
                margins[row * outputs + output] += layout->nodes[layout->root[t] + leaf].value;
            output = output + 1 == layout->outputs ? 0 : output + 1;
        }
    }
}

static void collect(device *dev, const forest_layout *layout, const descent *batch,
                    result_kind kind, void *out) {
    parallel_for(threads_for_steps(dev, batch->pairs), batch->rows, 1, collect_rows,
                 &(descent_loop){layout, batch, kind, out});
}

typedef struct {
    const forest_layout *layout;
    double *margins;
} link_loop;

static void link_some_rows(void *context, loop_range range) {
    const link_loop loop = *(link_loop *)context;
    const int64_t outputs = loop.layout->outputs;
    for (int64_t row = range.begin; row < range.end; row++)
        apply_link(loop.layout->link, loop.margins + row * outputs, outputs);
}

static void link_rows(device *dev, const forest_layout *layout, int64_t rows, double *margins) {
    parallel_for(threads_for_steps(dev, rows * layout->outputs), rows,
                 divide_up(GRAIN_ROWS, layout->outputs), link_some_rows,
                 &(link_loop){layout, margins});
}

static void number_leaves(device *dev, const forest_layout *layout, int64_t rows, int32_t *leaves) {
    for (int64_t i = 0; i < rows * layout->trees; i++) number_leaf(layout, i, leaves);
}

typedef struct {
    const forest_layout *layout;
    const cell_view *cells;
    float *by_feature;
} transpose_loop;

static void transpose_rows(void *context, loop_range range) {
    const transpose_loop loop = *(transpose_loop *)context;
    for (int64_t row = range.begin; row < range.end; row++)
        for (int64_t feature = 0; feature < loop.layout->features; feature++)
            loop.by_feature[feature * loop.cells->rows + row] =
                feature_value(loop.layout, loop.cells, row, feature);
}

static void transpose(device *dev, const forest_layout *layout, const cell_view *cells,
                      float *by_feature) {
    // Sixteen rows of a feature fill a cache line.
    parallel_for(threads_for_steps(dev, cells->rows * layout->features), cells->rows,
                 max_i64(16, grain_for(layout->features)), transpose_rows,
                 &(transpose_loop){layout, cells, by_feature});
}

const predict_ops *predict_cpu_ops(void) {
    static const predict_ops ops = {walk, descend, collect, link_rows, number_leaves, transpose};
    return &ops;
}
