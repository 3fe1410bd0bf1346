// Moving rows to their nodes' children, and listing them by node, on the CPU.
#include "tree/cpu/ops.h"

static void decide_chunk(const growth trees, int64_t tree, int64_t top) {
    const route *routes = trees.routes + tree * trees.max_nodes;
    const int64_t end = chunk_end(&trees, top);
    for (int64_t word = top / 32; word < round_up(end, 64) / 32; word++) {
        uint32_t decisions = 0, missing = 0;
        for (int64_t row = word * 32; row < min_i64(word * 32 + 32, end); row++) {
            const route way = routes[place_of(&trees, tree, row)];
            if (!way.mine) continue;
            const verdict found = verdict_on_row(&trees, tree, row, way);
            decisions |= (uint32_t)found.decision << row % 32;
            missing |= (uint32_t)found.missing << row % 32;
        }
        decision_bits(&trees, tree)[word] = decisions;
        missing_bits(&trees, tree)[word] = missing;
    }
}

void cpu_decide(const workspace *work) {
    for_each_chunk(work, decide_chunk);
}

static void descend_chunk(const growth trees, int64_t tree, int64_t top) {
    const route *routes = trees.routes + tree * trees.max_nodes;
    const frontier edge = trees.frontiers[tree];
    const uint32_t tallied = (uint32_t)min_i64(edge.end - edge.begin, TALLIED_NODES);
    if (!tallied && !trees.following) return;
    uint32_t *counts = trees.counts + tree * trees.max_nodes + edge.begin;
    uint32_t near[TALLIED_NODES];
    memset(near, 0, tallied * sizeof *near);
    for (int64_t row = top; row < chunk_end(&trees, top); row++) {
        const route way = routes[place_of(&trees, tree, row)];
        if (!way.left) continue;
        const uint32_t child =
            child_of(way, trees.by_bits ? verdict_in_bits(&trees, tree, row)
                                        : verdict_on_row(&trees, tree, row, way));
        set_place(&trees, tree, row, child);
        if (trees.following || !is_active(&trees, tree, row)) continue;
        const uint32_t index = child - edge.begin;
        if (index < tallied)
            near[index]++;
        else
            __atomic_fetch_add(&counts[index], 1, __ATOMIC_RELAXED);
    }
    for (uint32_t i = 0; i < tallied; i++)
        if (near[i]) __atomic_fetch_add(&counts[i], near[i], __ATOMIC_RELAXED);
}

void cpu_descend(const workspace *work) {
    for_each_chunk(work, descend_chunk);
}

// Picks out the chunk's rows that are to be listed, claims room for each node's, then writes them.
static void list_chunk(const growth trees, int64_t tree, int64_t top) {
    const frontier edge = trees.frontiers[tree];
    const uint32_t tallied = (uint32_t)min_i64(edge.end - edge.begin, TALLIED_NODES);
    if (!tallied) return;
    uint32_t *cursors = trees.cursors + tree * trees.max_nodes;
    uint16_t picked[CHUNK_ROWS];
    int count = 0;
    for (int64_t row = top; row < chunk_end(&trees, top); row++) {
        const uint32_t node = place_of(&trees, tree, row);
        picked[count] = (uint16_t)(row - top);
        count += (node >= (uint32_t)edge.begin) & is_active(&trees, tree, row) &
                 (__atomic_load_n(&cursors[node], __ATOMIC_RELAXED) != NOT_LISTED);
    }
    uint32_t next[TALLIED_NODES];
    memset(next, 0, tallied * sizeof *next);
    cursors += edge.begin;
    for (int i = 0; i < count; i++) {
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): count grew by 0 or 1.
        const uint32_t index = place_of(&trees, tree, top + picked[i]) - edge.begin;
        if (index < tallied) next[index]++;
    }
    for (uint32_t i = 0; i < tallied; i++)
        if (next[i]) next[i] = __atomic_fetch_add(&cursors[i], next[i], __ATOMIC_RELAXED);
    const uint32_t *words = words_of(&trees, tree, 0);
    for (int i = 0; i < count; i++) {
        const uint32_t row = (uint32_t)(top + picked[i]);
        const uint32_t index = place_of(&trees, tree, row) - edge.begin;
        const uint32_t at = index < tallied
                                ? next[index]++
                                : __atomic_fetch_add(&cursors[index], 1, __ATOMIC_RELAXED);
        trees.list[tree * trees.rows + at] = (listed_row){row, words[row]};
    }
}

void cpu_list(const workspace *work) {
    for_each_chunk(work, list_chunk);
}
