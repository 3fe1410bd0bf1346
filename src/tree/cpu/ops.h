// The CPU's operations for growing trees. tree/grow_ops.h says what each does.
#pragma once

#include "tree/grow_ops.h"
#include "tree/rows.h"

void cpu_gather(const grow_workspace *workspace);
void cpu_start(const grow_workspace *workspace, int64_t first_tree);
void cpu_plan(const grow_workspace *workspace, level_info level);
void cpu_start_batch(const grow_workspace *workspace, level_info level);
void cpu_build_tiles(const grow_workspace *workspace, level_info level);
void cpu_search_tiles(const grow_workspace *workspace, level_info level);
void cpu_build_entries(const grow_workspace *workspace, level_info level);
void cpu_search_entries(const grow_workspace *workspace, level_info level);
void cpu_search_two_bits(const grow_workspace *workspace, level_info level);
void cpu_search_categories(const grow_workspace *workspace, level_info level);
void cpu_propose(const grow_workspace *workspace, level_info level);
void cpu_select(const grow_workspace *workspace, level_info level);
void cpu_decide(const grow_workspace *workspace);
void cpu_descend(const grow_workspace *workspace, int64_t counted);
void cpu_prune(const grow_workspace *workspace, int64_t nodes);
void cpu_value(const grow_workspace *workspace, int64_t nodes);
void cpu_restore_monotonicity(const grow_workspace *workspace);
void cpu_add(const grow_workspace *workspace, double *margins);

// A thread takes CHUNK_ROWS rows at a time. It keeps its own counts or sums for the first
// MAX_LOCAL_NODES nodes, and updates those of any others atomically.
enum { CHUNK_ROWS = 16384, MAX_LOCAL_NODES = 4096 };

// Runs `step` for each tree and each chunk of rows, on all threads. The state is passed by value,
// so that the compiler can keep its fields in registers.
void for_each_chunk(const grow_workspace *workspace,
                    void (*step)(grow_state state, int64_t tree, int64_t first_row));

// The same for a step that also takes the margins.
void for_each_margin_chunk(const grow_workspace *workspace, double *margins,
                           void (*step)(grow_state state, int64_t tree, int64_t first_row,
                                        double *margins));

static inline int64_t chunk_end(const row_state *rows, int64_t first_row) {
    return min_i64(first_row + CHUNK_ROWS, rows->count);
}

// One past the last task that any tree has in the batch.
static inline int64_t batch_end(const node_table *nodes, int tree_count, level_info level) {
    int64_t end = level.first_task;
    for (int tree = 0; tree < tree_count; tree++)
        end = max_i64(end, min_i64(level.end_task, nodes->frontiers[tree].tasks));
    return end;
}

// Runs `step(workspace, level, tree, index, part)` for each part of each task of the batch, on all
// threads.
void for_each_task(const grow_workspace *workspace, level_info level, int64_t parts,
                   void (*step)(const grow_workspace *, level_info, int64_t, int64_t, int64_t));
