// Building, subtracting and searching the entry columns' histograms on the CPU.
#include "tree/cpu/ops.h"
#include "tree/search.h"

// Threads share a task by taking a range of the bins each, so that none needs atomics.
static int64_t parts_of_task(const grow_workspace *workspace, level_info level) {
    return divide_up(workspace->dev->threads,
                     workspace->state.tree_count * (level.end_task - level.first_task));
}

static void build_part(const grow_workspace *workspace, level_info level, int64_t tree,
                       int64_t index, int64_t part) {
    const grow_state *state = &workspace->state;
    const entry_matrix *matrix = &state->binned.by_entry;
    histogram_task task;
    if (!find_task(&state->nodes, tree, index, &task)) return;
    const int64_t parts = parts_of_task(workspace, level),
                  built = entries_at(&state->pool, tree, task.slot);
    const int64_t from = matrix->bins * part / parts, to = matrix->bins * (part + 1) / parts;
    for (int64_t bin = from; bin < to; bin++) clear_entry_bin(&state->pool, built + bin);
    sums *bins = state->pool.entry_sums + built;
    uint32_t *rows = state->pool.entry_rows ? state->pool.entry_rows + built : NULL;
    for (int64_t i = task.begin; i < task.begin + task.count; i++) {
        const int64_t row = level.listed ? state->rows.list[tree * state->rows.count + i].row : i;
        const sums whole = quantized_gradient(&state->rows, tree, row);
        for (int64_t e = matrix->row_start[row]; e < matrix->row_start[row + 1]; e++) {
            const uint32_t bin = matrix->entries[e];
            if (bin < from) continue;
            if (bin >= to) break;
            bins[bin] = sums_plus(bins[bin], whole);
            if (rows) rows[bin]++;
        }
    }
    const int64_t parent = entries_at(&state->pool, tree, task.sibling_slot);
    for (int64_t bin = from; level.subtract && bin < to; bin++)
        subtract_entry_bin(&state->pool, parent + bin, built + bin);
}

void cpu_build_entries(const grow_workspace *workspace, level_info level) {
    for_each_task(workspace, level, parts_of_task(workspace, level), build_part);
}

static void search_range(const grow_workspace *workspace, level_info level, int64_t tree,
                         int64_t index, int64_t part) {
    const grow_state *state = &workspace->state;
    const entry_range range = workspace->entry_ranges[part];
    histogram_task task;
    if (!find_task(&state->nodes, tree, index, &task)) return;
    for (int side = 0; side <= level.subtract; side++) {
        split_evaluator evaluator = node_evaluator(&state->nodes, tree, node_on(&task, side),
                                                   rules_of(&state->params, tree));
        split best = no_split();
        for (int32_t local = range.first; local < range.first + range.count; local++) {
            const split found =
                search_entry_column(state, tree, level.depth, &task, side, evaluator, local);
            if (found.score > best.score) best = found;
            raise_best_score(&evaluator, best.score);
        }
        candidates_of(&workspace->candidates,
                      scratch_index(&state->pool, level, tree, index,
                                    side))[workspace->candidates.tile_parts + part] = best;
    }
}

void cpu_search_entries(const grow_workspace *workspace, level_info level) {
    for_each_task(workspace, level, workspace->candidates.entry_parts, search_range);
}
