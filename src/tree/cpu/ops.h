// The CPU's operations for growing trees. tree/grow_ops.h says what each does.
#pragma once

#include "tree/grow_ops.h"

void cpu_start(const workspace *work);
void cpu_build(const workspace *work, level at);
stave_status cpu_prepare_search(workspace *work);
void cpu_search(const workspace *work, level at);
void cpu_select(const workspace *work, level at);
void cpu_decide(const workspace *work);
void cpu_descend(const workspace *work);
void cpu_plan(const workspace *work, level at);
void cpu_list(const workspace *work);
void cpu_value(const workspace *work, int64_t nodes);
void cpu_add(const workspace *work, double *margins);

// A thread takes this many rows at a time, and keeps its own tallies for up to this many nodes.
enum { CHUNK_ROWS = 16384, TALLIED_NODES = 4096 };

// Runs the statement that follows for each tree and each chunk of rows, from `top` on.
#define FOR_EACH_CHUNK(work)                                                                       \
    _Pragma("omp parallel for collapse(2) num_threads(threads_for_rows(work))") for (              \
        int64_t tree = 0; tree < (work)->trees.trees;                                              \
        tree++) for (int64_t top = 0; top < (work)->trees.rows; top += CHUNK_ROWS)

// Waking threads costs more than a single chunk does.
static inline int threads_for_rows(const workspace *work) {
    return work->trees.trees * work->trees.rows > CHUNK_ROWS ? work->dev->threads : 1;
}

static inline int64_t chunk_end(const growth *trees, int64_t top) {
    return min_i64(top + CHUNK_ROWS, trees->rows);
}
