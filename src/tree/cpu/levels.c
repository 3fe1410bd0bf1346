// Proposing and accepting a level's splits, and planning the next one's tasks, on the CPU.
#include "tree/cpu/ops.h"
#include "tree/level.h"

static void propose_task(const workspace *work, level at, int64_t tree, int64_t index) {
    const growth *trees = &work->trees;
    const task job = tasks_of(trees, tree)[index];
    for (int side = 0; side <= at.subtract; side++) {
        const int64_t seat = seat_of(trees, at, tree, index, side);
        const split *found = finalists_of(&work->final, seat);
        split best = no_split();
        for (int64_t part = 0; job.count && part < work->final.parts; part++)
            if (split_beats(&found[part], &best)) best = found[part];
        propose(trees, at, tree, node_on(&job, side), seat, best);
    }
}

void cpu_propose(const workspace *work, level at) {
    const growth *trees = &work->trees;
    for (int tree = 0; tree < trees->trees; tree++)
        for (int64_t i = at.first_task; i < min_i64(at.end_task, trees->frontiers[tree].tasks); i++)
            propose_task(work, at, tree, i);
}

void cpu_select(const workspace *work, level at) {
    const growth *trees = &work->trees;
    for (int tree = 0; tree < trees->trees; tree++) {
        const frontier edge = trees->frontiers[tree];
        frontier next = {edge.end, edge.end, 0, edge.used_slots, edge.spare_slots};
        for (int32_t node = edge.begin; node < edge.end; node++) {
            const split *slots =
                trees->proposals + proposals_at(trees, at, tree, node - edge.begin);
            const int winner = winner_of(slots, trees->ranks);
            if (winner >= 0) {
                accept_split(trees, tree, node, slots, winner, next.end);
                next.end += 2;
            } else if (level_fits(trees, at)) {
                return_slot(trees, tree, node, next.spare_slots++);
            }
        }
        trees->frontiers[tree] = next;
    }
}

void cpu_plan(const workspace *work, level at) {
    const growth *trees = &work->trees;
    for (int tree = 0; tree < trees->trees; tree++) {
        const frontier edge = trees->frontiers[tree];
        uint32_t listed = 0;
        for (int32_t index = 0; index < task_count(edge, at); index++) {
            const task job = plan_task(trees, at, tree, edge, index);
            commit_task(trees, tree, index, job, listed);
            listed += job.count;
        }
        trees->frontiers[tree] = after_planning(edge, at);
    }
}
