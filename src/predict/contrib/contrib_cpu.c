// Contributions on the CPU, where a thread takes a block of rows through every walk.
#include "predict/contrib/contrib.h"

enum { BLOCK_ROWS = 8 };

static void take_sides(device *dev, const forest_layout *layout, const contrib_plan *plan,
                       contrib_piece piece) {
#pragma omp parallel for num_threads(dev->threads)
    for (int64_t split = 0; split < plan->splits; split++)
        for (int64_t w = 0; w < piece.words; w++) {
            uint32_t word = 0;
            for (int bit = 0; bit < min_i64(32, piece.rows - w * 32); bit++)
                word |= (uint32_t)goes_right(layout, plan, piece, split, w * 32 + bit) << bit;
            plan->sides[split * piece.words + w] = word;
        }
}

static void walk(device *dev, const forest_layout *layout, const contrib_plan *plan,
                 contrib_piece piece) {
#pragma omp parallel for num_threads(dev->threads)
    for (int64_t top = 0; top < piece.rows; top += BLOCK_ROWS) {
        walk_frame frames[MOST_CONTRIB_DEPTH] = {0};
        uint8_t standings[MOST_CONTRIB_DEPTH] = {0};
        for (int64_t i = piece.first_walk; i < piece.end_walk; i++)
            for (int64_t row = top; row < min_i64(top + BLOCK_ROWS, piece.rows); row++)
                walk_row(plan, piece, plan->walks[i], row, frames, standings);
    }
}

static void write_results(device *dev, const contrib_plan *plan, int64_t rows, double *out) {
#pragma omp parallel for num_threads(dev->threads)
    for (int64_t at = 0; at < rows * plan->outputs * plan->width; at++)
        out[at] = contribution(plan, rows, at);
}

const contrib_ops contrib_cpu = {take_sides, walk, write_results};
