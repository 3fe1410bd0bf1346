// Proposing and accepting a level's splits, and planning the next one's tasks, on the CPU.
#include "tree/cpu/ops.h"
#include "tree/level.h"

static void propose_task(const grow_workspace *workspace, level_info level, int64_t tree,
                         int64_t index) {
    const grow_state *state = &workspace->state;
    const histogram_task task = tasks_of(&state->nodes, tree)[index];
    for (int side = 0; side <= level.subtract; side++) {
        const int64_t scratch = scratch_index(&state->pool, level, tree, index, side);
        const split *found = candidates_of(&workspace->candidates, scratch);
        split best = no_split();
        for (int64_t part = 0; task.count && part < workspace->candidates.parts; part++)
            if (split_beats(&found[part], &best)) best = found[part];
        const int32_t node = node_on(&task, side);
        if (propose(state, level, tree, node, best))
            keep_proposed_set(state, tree, node, scratch, best.local, 0, 1);
    }
}

void cpu_propose(const grow_workspace *workspace, level_info level) {
    const grow_state *state = &workspace->state;
    for (int tree = 0; tree < state->tree_count; tree++)
        for (int64_t i = level.first_task;
             i < min_i64(level.end_task, state->nodes.frontiers[tree].tasks); i++)
            propose_task(workspace, level, tree, i);
}

void cpu_select(const grow_workspace *workspace, level_info level) {
    const grow_state *state = &workspace->state;
    for (int tree = 0; tree < state->tree_count; tree++) {
        const tree_frontier frontier = state->nodes.frontiers[tree];
        tree_frontier next = {frontier.end, frontier.end, 0, frontier.used_slots,
                              frontier.spare_slots};
        for (int32_t node = frontier.begin; node < frontier.end; node++) {
            const split *by_rank =
                state->proposals.splits +
                proposals_at(&state->proposals, level, tree, node - frontier.begin);
            const int winner = winner_of(by_rank, state->proposals.ranks);
            if (winner >= 0) {
                accept_split(state, tree, node, by_rank, winner, next.end);
                next.end += 2;
            } else if (level_fits(&state->pool, level)) {
                return_slot(&state->pool, &state->nodes, tree, node, next.spare_slots++);
            }
        }
        state->nodes.frontiers[tree] = next;
    }
}

void cpu_plan(const grow_workspace *workspace, level_info level) {
    const grow_state *state = &workspace->state;
    for (int tree = 0; tree < state->tree_count; tree++) {
        const tree_frontier frontier = state->nodes.frontiers[tree];
        uint32_t listed = 0;
        for (int32_t index = 0; index < task_count(frontier, level); index++) {
            const histogram_task task = plan_task(&state->pool, &state->nodes, &state->params,
                                                  level, tree, frontier, index);
            commit_task(&state->nodes, tree, index, task, listed);
            listed += task.count;
        }
        state->nodes.frontiers[tree] = after_planning(frontier, level);
    }
}
