// Spreading chunks of rows, and the tasks of a level, over the CPU's threads.
#include "base/parallel.h"
#include "tree/cpu/ops.h"

typedef struct {
    const grow_state *state;
    void (*step)(grow_state, int64_t, int64_t); // or else the next two
    void (*margin_step)(grow_state, int64_t, int64_t, double *);
    double *margins;
} chunk_loop;

static void run_chunks(void *context, loop_range range) {
    const chunk_loop loop = *(chunk_loop *)context;
    const int64_t chunks = divide_up(loop.state->rows.count, CHUNK_ROWS);
    for (int64_t i = range.begin; i < range.end; i++) {
        const int64_t tree = i / chunks, first_row = i % chunks * CHUNK_ROWS;
        if (loop.step)
            loop.step(*loop.state, tree, first_row);
        else
            loop.margin_step(*loop.state, tree, first_row, loop.margins);
    }
}

static void spread_chunks(const grow_workspace *workspace, chunk_loop loop) {
    const grow_state *state = loop.state = &workspace->state;
    // Waking threads costs more than a single chunk does.
    const int threads =
        state->tree_count * state->rows.count > CHUNK_ROWS ? workspace->dev->threads : 1;
    parallel_for(threads, state->tree_count * divide_up(state->rows.count, CHUNK_ROWS), 1,
                 run_chunks, &loop);
}

void for_each_chunk(const grow_workspace *workspace,
                    void (*step)(grow_state state, int64_t tree, int64_t first_row)) {
    spread_chunks(workspace, (chunk_loop){.step = step});
}

void for_each_margin_chunk(const grow_workspace *workspace, double *margins,
                           void (*step)(grow_state state, int64_t tree, int64_t first_row,
                                        double *margins)) {
    spread_chunks(workspace, (chunk_loop){.margin_step = step, .margins = margins});
}

typedef struct {
    const grow_workspace *workspace;
    level_info level;
    int64_t tasks, parts;
    void (*step)(const grow_workspace *, level_info, int64_t, int64_t, int64_t);
} task_loop;

static void run_tasks(void *context, loop_range range) {
    const task_loop loop = *(task_loop *)context;
    for (int64_t i = range.begin; i < range.end; i++) {
        const int64_t whole = i / loop.parts;
        loop.step(loop.workspace, loop.level, whole / loop.tasks,
                  loop.level.first_task + whole % loop.tasks, i % loop.parts);
    }
}

void for_each_task(const grow_workspace *workspace, level_info level, int64_t parts,
                   void (*step)(const grow_workspace *, level_info, int64_t, int64_t, int64_t)) {
    const int64_t tasks =
        batch_end(&workspace->state.nodes, workspace->state.tree_count, level) - level.first_task;
    parallel_for(workspace->dev->threads, workspace->state.tree_count * tasks * parts, 1, run_tasks,
                 &(task_loop){workspace, level, tasks, parts, step});
}
