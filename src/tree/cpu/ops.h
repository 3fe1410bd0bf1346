// The CPU's operations for growing trees. tree/grow_ops.h says what each does.
#pragma once

#include "tree/grow_ops.h"
#include "tree/rows.h"

stave_status cpu_prepare(workspace *work);
void cpu_gather(const workspace *work);
void cpu_start(const workspace *work);
void cpu_plan(const workspace *work, level at);
void cpu_list(const workspace *work);
void cpu_build_tiles(const workspace *work, level at);
void cpu_search_tiles(const workspace *work, level at);
void cpu_build_entries(const workspace *work, level at);
void cpu_search_entries(const workspace *work, level at);
void cpu_search_categories(const workspace *work, level at);
void cpu_propose(const workspace *work, level at);
void cpu_select(const workspace *work, level at);
void cpu_decide(const workspace *work);
void cpu_descend(const workspace *work);
void cpu_prune(const workspace *work, int64_t nodes);
void cpu_value(const workspace *work, int64_t nodes);
void cpu_restore_monotony(const workspace *work);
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

// One past the last task that any tree has in the batch.
static inline int64_t batch_end(const growth *trees, level at) {
    int64_t end = at.first_task;
    for (int tree = 0; tree < trees->trees; tree++)
        end = max_i64(end, min_i64(at.end_task, trees->frontiers[tree].tasks));
    return end;
}

// Runs `step(work, at, tree, index, part)` for each part of each task of the batch, on all threads.
static inline void for_each_task(const workspace *work, level at, int64_t parts,
                                 void (*step)(const workspace *, level, int64_t, int64_t,
                                              int64_t)) {
    const int64_t end = batch_end(&work->trees, at);
#pragma omp parallel for collapse(3) schedule(guided) num_threads(work->dev->threads)
    for (int64_t tree = 0; tree < work->trees.trees; tree++)
        for (int64_t index = at.first_task; index < end; index++)
            for (int64_t part = 0; part < parts; part++) step(work, at, tree, index, part);
}
