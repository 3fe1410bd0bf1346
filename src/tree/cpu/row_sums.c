// The first and last passes over the rows of a tree on the CPU: into the root, and out of leaves.
#include "tree/cpu/ops.h"
#include "tree/leaves.h"
#include "tree/level.h"

static void add_shared(sums *total, sums part) {
    __atomic_fetch_add(&total->g, part.g, __ATOMIC_RELAXED);
    __atomic_fetch_add(&total->h, part.h, __ATOMIC_RELAXED);
}

static void start_chunk(const growth trees, int64_t tree, int64_t top) {
    const gradient *gradients = trees.gradients + tree * trees.rows;
    const uint64_t key = rounding_key(&trees, tree);
    gradient_stats total = {0, 0, 0}, *root = &node_of(&trees, tree, 0)->total;
    for (int64_t word = top / 32; word * 32 < chunk_end(&trees, top); word++) {
        uint32_t active = 0;
        for (int64_t row = word * 32; row < min_i64(word * 32 + 32, trees.rows); row++) {
            const gradient_stats one = start_row(&trees, tree, row, gradients[row], key);
            total = stats_add(total, one);
            active |= (uint32_t)one.rows << row % 32;
        }
        active_bits(&trees, tree)[word] = active;
    }
    __atomic_fetch_add(&root->g, total.g, __ATOMIC_RELAXED);
    __atomic_fetch_add(&root->h, total.h, __ATOMIC_RELAXED);
    __atomic_fetch_add(&root->rows, total.rows, __ATOMIC_RELAXED);
}

void cpu_start(const workspace *work) {
    for (int tree = 0; tree < work->trees.trees; tree++) start_tree(&work->trees, tree);
    for_each_chunk(work, start_chunk);
}

static void move_chunk(const growth trees, int64_t tree, int64_t top) {
    for (int64_t row = top; row < chunk_end(&trees, top); row++)
        move_to_stand_in(&trees, tree, row);
}

void cpu_prune(const workspace *work, int64_t nodes) {
    const growth *trees = &work->trees;
    for (int tree = 0; tree < trees->trees; tree++)
        for (int32_t node = 0; node < trees->frontiers[tree].end; node++)
            prune_node(trees, tree, node);
    for_each_chunk(work, move_chunk);
}

static void sum_chunk(const growth trees, int64_t tree, int64_t top) {
    const gradient *gradients = trees.gradients + tree * trees.rows;
    const int64_t tallied = min_i64(trees.frontiers[tree].end, TALLIED_NODES);
    sums near[TALLIED_NODES];
    memset(near, 0, tallied * sizeof *near);
    for (int64_t row = top; row < chunk_end(&trees, top); row++) {
        const sums whole = round_to_nearest(gradients[row], trees.wide_scale);
        const uint32_t leaf = place_of(&trees, tree, row);
        if (leaf < tallied)
            near[leaf] = sums_plus(near[leaf], whole);
        else
            add_shared(&node_of(&trees, tree, leaf)->wide, whole);
    }
    for (int64_t leaf = 0; leaf < tallied; leaf++)
        if (near[leaf].h) add_shared(&node_of(&trees, tree, leaf)->wide, near[leaf]);
}

static void add_chunk(const growth trees, int64_t tree, int64_t top, double *margins) {
    const grown_node *nodes = node_of(&trees, tree, 0);
    for (int64_t row = top; row < chunk_end(&trees, top); row++)
        margins[tree * trees.rows + row] += nodes[place_of(&trees, tree, row)].value;
}

void cpu_value(const workspace *work, int64_t nodes) {
    const growth *trees = &work->trees;
    for_each_chunk(work, sum_chunk);
    for (int tree = 0; tree < trees->trees; tree++)
        for (int32_t node = 0; node < trees->frontiers[tree].end; node++)
            set_value(trees, tree, node);
}

void cpu_restore_monotony(const workspace *work) {
    for (int tree = 0; tree < work->trees.trees; tree++) restore_monotony(&work->trees, tree);
}

void cpu_add(const workspace *work, double *margins) {
    for_each_margin_chunk(work, margins, add_chunk);
}
