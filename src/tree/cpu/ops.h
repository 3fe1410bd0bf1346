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

// Runs `step(trees, tree, top)` for each tree and each chunk of rows, from `top` on, on all
// threads.
void for_each_chunk(const workspace *work, void (*step)(growth trees, int64_t tree, int64_t top));

// The same for a step that also takes the margins.
void for_each_margin_chunk(const workspace *work, double *margins,
                           void (*step)(growth trees, int64_t tree, int64_t top, double *margins));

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
void for_each_task(const workspace *work, level at, int64_t parts,
                   void (*step)(const workspace *, level, int64_t, int64_t, int64_t));
