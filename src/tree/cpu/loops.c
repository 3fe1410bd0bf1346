// Spreading chunks of rows, and the tasks of a level, over the CPU's threads.
#include "base/parallel.h"
#include "tree/cpu/ops.h"

typedef struct {
    const growth *trees;
    void (*step)(growth, int64_t, int64_t); // or else the next two
    void (*margin_step)(growth, int64_t, int64_t, double *);
    double *margins;
} chunk_loop;

static void run_chunks(void *context, loop_range range) {
    const chunk_loop loop = *(chunk_loop *)context;
    const int64_t chunks = divide_up(loop.trees->rows, CHUNK_ROWS);
    for (int64_t i = range.begin; i < range.end; i++) {
        const int64_t tree = i / chunks, top = i % chunks * CHUNK_ROWS;
        if (loop.step)
            loop.step(*loop.trees, tree, top);
        else
            loop.margin_step(*loop.trees, tree, top, loop.margins);
    }
}

static void spread_chunks(const workspace *work, chunk_loop loop) {
    const growth *trees = loop.trees = &work->trees;
    // Waking threads costs more than a single chunk does.
    const int threads = trees->trees * trees->rows > CHUNK_ROWS ? work->dev->threads : 1;
    parallel_for(threads, trees->trees * divide_up(trees->rows, CHUNK_ROWS), 1, run_chunks, &loop);
}

void for_each_chunk(const workspace *work, void (*step)(growth trees, int64_t tree, int64_t top)) {
    spread_chunks(work, (chunk_loop){.step = step});
}

void for_each_margin_chunk(const workspace *work, double *margins,
                           void (*step)(growth trees, int64_t tree, int64_t top, double *margins)) {
    spread_chunks(work, (chunk_loop){.margin_step = step, .margins = margins});
}

typedef struct {
    const workspace *work;
    level at;
    int64_t tasks, parts;
    void (*step)(const workspace *, level, int64_t, int64_t, int64_t);
} task_loop;

static void run_tasks(void *context, loop_range range) {
    const task_loop loop = *(task_loop *)context;
    for (int64_t i = range.begin; i < range.end; i++) {
        const int64_t whole = i / loop.parts;
        loop.step(loop.work, loop.at, whole / loop.tasks, loop.at.first_task + whole % loop.tasks,
                  i % loop.parts);
    }
}

void for_each_task(const workspace *work, level at, int64_t parts,
                   void (*step)(const workspace *, level, int64_t, int64_t, int64_t)) {
    const int64_t tasks = batch_end(&work->trees, at) - at.first_task;
    parallel_for(work->dev->threads, work->trees.trees * tasks * parts, 1, run_tasks,
                 &(task_loop){work, at, tasks, parts, step});
}
