// The first and last passes over the rows of a tree on the CPU: into the root, and out of leaves.
#include "tree/cpu/ops.h"
#include "tree/level.h"

static void add_shared(sums *total, sums part) {
    __atomic_fetch_add(&total->g, part.g, __ATOMIC_RELAXED);
    __atomic_fetch_add(&total->h, part.h, __ATOMIC_RELAXED);
}

static void start_chunk(const growth trees, int64_t tree, int64_t top) {
    const gradient *gradients = trees.gradients + tree * trees.rows;
    const uint64_t key = rounding_key(&trees, tree);
    sums total = {0, 0};
    for (int64_t row = top; row < chunk_end(&trees, top); row++)
        total = sums_plus(total, start_row(&trees, tree, row, gradients[row], key));
    add_shared(&node_of(&trees, tree, 0)->total, total);
}

void cpu_start(const workspace *work) {
    for (int tree = 0; tree < work->trees.trees; tree++) start_tree(&work->trees, tree);
    FOR_EACH_CHUNK (work) start_chunk(work->trees, tree, top);
}

static void sum_chunk(const growth trees, int64_t tree, int64_t top) {
    const gradient *gradients = trees.gradients + tree * trees.rows;
    const int64_t tallied = min_i64(trees.frontiers[tree].end, TALLIED_NODES);
    sums tally[TALLIED_NODES];
    memset(tally, 0, tallied * sizeof *tally);
    for (int64_t row = top; row < chunk_end(&trees, top); row++) {
        const sums whole = round_to_nearest(gradients[row], trees.wide_scale);
        const uint32_t leaf = place_of(&trees, tree, row);
        if (leaf < tallied)
            tally[leaf] = sums_plus(tally[leaf], whole);
        else
            add_shared(&node_of(&trees, tree, leaf)->wide, whole);
    }
    for (int64_t leaf = 0; leaf < tallied; leaf++)
        if (tally[leaf].h) add_shared(&node_of(&trees, tree, leaf)->wide, tally[leaf]);
}

static void add_chunk(const growth trees, int64_t tree, int64_t top, double *margins) {
    const grown_node *nodes = node_of(&trees, tree, 0);
    for (int64_t row = top; row < chunk_end(&trees, top); row++)
        margins[tree * trees.rows + row] += nodes[place_of(&trees, tree, row)].value;
}

void cpu_value(const workspace *work, int64_t nodes) {
    const growth *trees = &work->trees;
    FOR_EACH_CHUNK (work) sum_chunk(*trees, tree, top);
    for (int tree = 0; tree < trees->trees; tree++)
        for (int32_t node = 0; node < trees->frontiers[tree].end; node++)
            set_value(trees, tree, node);
}

void cpu_add(const workspace *work, double *margins) {
    FOR_EACH_CHUNK (work) add_chunk(work->trees, tree, top, margins);
}
