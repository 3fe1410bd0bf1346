// Building, subtracting and searching the sums of the columns of entries on the CPU.
#include "tree/cpu/ops.h"
#include "tree/search.h"

// Threads share a task by taking a stretch of the bins each, so that none needs atomics.
static int64_t parts_of_task(const workspace *work, level at) {
    return divide_up(work->dev->threads, work->trees.trees * (at.end_task - at.first_task));
}

static void build_part(const workspace *work, level at, int64_t tree, int64_t index, int64_t part) {
    const growth *trees = &work->trees;
    const entry_matrix *matrix = &trees->by_entry;
    task job;
    if (!find_task(trees, tree, index, &job)) return;
    const int64_t parts = parts_of_task(work, at), built = entries_at(trees, tree, job.slot);
    const int64_t from = matrix->bins * part / parts, to = matrix->bins * (part + 1) / parts;
    for (int64_t bin = from; bin < to; bin++) clear_entry_bin(trees, built + bin);
    sums *bins = trees->entry_pool + built;
    uint32_t *rows = trees->entry_rows ? trees->entry_rows + built : NULL;
    for (int64_t i = job.begin; i < job.begin + job.count; i++) {
        const int64_t row = at.listed ? trees->list[tree * trees->rows + i].row : i;
        const sums whole = integers_of(trees, tree, row);
        for (int64_t e = matrix->row_start[row]; e < matrix->row_start[row + 1]; e++) {
            const uint32_t bin = matrix->entries[e];
            if (bin < from) continue;
            if (bin >= to) break;
            bins[bin] = sums_plus(bins[bin], whole);
            if (rows) rows[bin]++;
        }
    }
    const int64_t parent = entries_at(trees, tree, job.sibling_slot);
    for (int64_t bin = from; at.subtract && bin < to; bin++)
        subtract_entry_bin(trees, parent + bin, built + bin);
}

void cpu_build_entries(const workspace *work, level at) {
    for_each_task(work, at, parts_of_task(work, at), build_part);
}

static void search_run(const workspace *work, level at, int64_t tree, int64_t index, int64_t part) {
    const growth *trees = &work->trees;
    const entry_run run = work->runs[part];
    task job;
    if (!find_task(trees, tree, index, &job)) return;
    for (int side = 0; side <= at.subtract; side++) {
        judge by = judge_for(trees, tree, node_on(&job, side), trees->rules);
        split best = no_split();
        for (int32_t local = run.first; local < run.first + run.count; local++) {
            const split found = search_entry_column(trees, tree, at.depth, &job, side, by, local);
            if (found.score > best.score) best = found;
            raise_bar(&by, best.score);
        }
        finalists_of(&work->final,
                     seat_of(trees, at, tree, index, side))[work->final.tile_parts + part] = best;
    }
}

void cpu_search_entries(const workspace *work, level at) {
    for_each_task(work, at, work->final.runs, search_run);
}
