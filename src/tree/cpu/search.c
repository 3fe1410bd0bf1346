// Subtracting histograms and searching them for splits on the CPU.
#include "tree/cpu/ops.h"
#include "tree/level.h"

stave_status cpu_prepare_search(workspace *work) {
    const growth *trees = &work->trees;
    work->search_parts = trees->tiles;
    return DEVICE_ALLOCATE(work->dev, work, work->finalists, finalist_count(work));
}

static split search_tile(const growth *trees, const int64_t *lines, int64_t tile, sums node) {
    const split_rules rules = trees->rules;
    split best[TILE_COLUMNS] = {0};
    if (!can_split(node, rules)) return best[0];
    const int columns = (int)min_i64(TILE_COLUMNS, trees->columns - tile * TILE_COLUMNS);
    for (int bin = 1; bin < tile_lines(trees, tile); bin++) {
        // An empty bin repeats the splits of the one before, which win the tie.
        uint32_t filled = 0;
        for (int c = 0; c < columns; c++)
            filled |= (uint32_t)(sums_at(lines, bin, c).h != sums_at(lines, bin - 1, c).h) << c;
        for (; filled; filled &= filled - 1) {
            const int c = __builtin_ctz(filled);
            consider_bin(&best[c], sums_at(lines, bin, c), sums_at(lines, MISSING_BIN, c), node,
                         rules, bin);
        }
    }
    int winner = 0;
    for (int c = 1; c < columns; c++)
        if (best[c].score > best[winner].score) winner = c;
    best[winner].column = (int32_t)(tile * TILE_COLUMNS + winner);
    settle_missing(&best[winner], sums_at(lines, MISSING_BIN, winner), node);
    return best[winner];
}

static void search_task(const workspace *work, level at, int64_t tree, int64_t index,
                        int64_t tile) {
    const growth *trees = &work->trees;
    if (index >= trees->frontiers[tree].tasks) return;
    const task job = tasks_of(trees, tree)[index];
    if (!job.count) return;
    const int64_t *built = tile_of(trees, tree, slot_of_task(at, index), tile);
    split *found =
        work->finalists + finalists_at(trees, at, work->search_parts, tree, index) + tile;
    found[0] = search_tile(trees, built, tile, node_of(trees, tree, job.node)->total);
    if (job.sibling < 0) return;
    const grown_node *sibling = node_of(trees, tree, job.sibling);
    int64_t *rest = tile_of(trees, tree, sibling->slot, tile);
    const int count = tile_lines(trees, tile) * LINE_SUMS;
    for (int i = 0; i < count; i++) rest[i] -= built[i];
    found[work->search_parts] = search_tile(trees, rest, tile, sibling->total);
}

static void propose_task(const workspace *work, level at, int64_t tree, int64_t index) {
    const growth *trees = &work->trees;
    const task job = tasks_of(trees, tree)[index];
    const int64_t parts = work->search_parts;
    const split *found = work->finalists + finalists_at(trees, at, parts, tree, index);
    for (int side = 0; side < (job.sibling < 0 ? 1 : 2); side++, found += parts) {
        split best = {0};
        for (int64_t part = 0; job.count && part < parts; part++)
            if (split_beats(&found[part], &best)) best = found[part];
        propose(trees, at, tree, side ? job.sibling : job.node, best);
    }
}

void cpu_search(const workspace *work, level at) {
    const growth *trees = &work->trees;
    int64_t end = at.first_task;
    for (int tree = 0; tree < trees->trees; tree++)
        end = max_i64(end, min_i64(at.end_task, trees->frontiers[tree].tasks));
#pragma omp parallel for collapse(3) schedule(guided) num_threads(work->dev->threads)
    for (int64_t tree = 0; tree < trees->trees; tree++)
        for (int64_t index = at.first_task; index < end; index++)
            for (int64_t tile = 0; tile < trees->tiles; tile++)
                search_task(work, at, tree, index, tile);
    for (int tree = 0; tree < trees->trees; tree++)
        for (int64_t i = at.first_task; i < min_i64(end, trees->frontiers[tree].tasks); i++)
            propose_task(work, at, tree, i);
}
