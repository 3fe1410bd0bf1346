// Contributions on the CPU, where a thread takes a block of rows through every walk.
#include "predict/contrib/contrib.h"
#include "base/parallel.h"

enum { BLOCK_ROWS = 8 };

typedef struct {
    const forest_layout *layout;
    const contrib_plan *plan;
    contrib_piece piece;
} piece_loop;

static void decide_some_splits(void *context, loop_range range) {
    const piece_loop loop = *(piece_loop *)context;
    const contrib_piece piece = loop.piece;
    for (int64_t split = range.begin; split < range.end; split++)
        for (int64_t w = 0; w < piece.words; w++) {
            uint32_t word = 0;
            for (int bit = 0; bit < min_i64(32, piece.rows - w * 32); bit++)
                word |= (uint32_t)goes_right(loop.layout, loop.plan, piece, split, w * 32 + bit)
                        << bit;
            loop.plan->sides[split * piece.words + w] = word;
        }
}

static void decide_splits(device *dev, const forest_layout *layout, const contrib_plan *plan,
                          contrib_piece piece) {
    parallel_for(dev->threads, plan->splits, grain_for(piece.rows), decide_some_splits,
                 &(piece_loop){layout, plan, piece});
}

static void walk_blocks(void *context, loop_range range) {
    const piece_loop loop = *(piece_loop *)context;
    const contrib_piece piece = loop.piece;
    for (int64_t top = range.begin * BLOCK_ROWS; top < range.end * BLOCK_ROWS; top += BLOCK_ROWS) {
        walk_frame frames[MOST_CONTRIB_DEPTH] = {0};
        uint8_t path_states[MOST_CONTRIB_DEPTH] = {0};
        for (int64_t i = piece.first_walk; i < piece.end_walk; i++)
            for (int64_t row = top; row < min_i64(top + BLOCK_ROWS, piece.rows); row++)
                walk_row(loop.plan, piece, loop.plan->walks[i], row, frames, path_states);
    }
}

static void walk(device *dev, const forest_layout *layout, const contrib_plan *plan,
                 contrib_piece piece) {
    parallel_for(dev->threads, divide_up(piece.rows, BLOCK_ROWS), 1, walk_blocks,
                 &(piece_loop){layout, plan, piece});
}

typedef struct {
    const contrib_plan *plan;
    int64_t rows;
    double *out;
} result_loop;

static void write_cells(void *context, loop_range range) {
    const result_loop loop = *(result_loop *)context;
    for (int64_t at = range.begin; at < range.end; at++)
        loop.out[at] = contribution(loop.plan, loop.rows, at);
}

static void write_results(device *dev, const contrib_plan *plan, int64_t rows, double *out) {
    parallel_for(dev->threads, rows * plan->outputs * plan->width, GRAIN_CELLS, write_cells,
                 &(result_loop){plan, rows, out});
}

const contrib_ops contrib_cpu = {decide_splits, walk, write_results};
