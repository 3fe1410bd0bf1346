// Dividing the work of building a batch of histograms into segments of equal cost.
//
// Think of the tasks' rows as laid end to end, each task after a gap that stands for the cost of
// writing its histogram out. That sequence is cut into segments of equal length, and one worker (a
// CPU thread or a GPU block) takes one tile of one segment. If a task lies wholly within the
// segment, the worker writes its histogram. If it is shared with another segment, the worker adds
// to its histogram, which was cleared beforehand.
#pragma once

#include "tree/histogram.h"

typedef struct {
    int64_t segments, gap;
} schedule_shape;

typedef struct {
    const histogram_task *tasks;
    int64_t first, end; // the batch's tasks that this tree has
    // In rows: the gap before each task, the position of the batch's first task, and the length of
    // a segment.
    int64_t gap, origin, span;
} schedule;

// A range of the list of rows.
typedef struct {
    uint32_t begin, end;
} row_range;

enum { LEAST_SPAN = 1024 };

// Where a task's first row lies in the sequence.
SHARED int64_t task_position(const schedule *plan, int64_t index) {
    return plan->tasks[index].begin + (index + 1) * plan->gap - plan->origin;
}

SHARED schedule schedule_of(const node_table *nodes, level_info level, int64_t tree,
                            schedule_shape shape) {
    const int64_t end = min_i64(level.end_task, nodes->frontiers[tree].tasks);
    schedule plan = {tasks_of(nodes, tree), level.first_task, end, shape.gap, 0, LEAST_SPAN};
    if (plan.end <= plan.first) return plan;
    plan.origin = task_position(&plan, plan.first);
    const int64_t length = task_position(&plan, end - 1) + plan.tasks[end - 1].count;
    plan.span = max_i64(LEAST_SPAN, divide_up(length, shape.segments));
    return plan;
}

// The first task that ends after the segment's start.
SHARED int64_t first_task_in(const schedule *plan, int64_t segment) {
    int64_t low = plan->first, high = plan->end;
    while (segment && low < high) {
        const int64_t middle = (low + high) / 2;
        if (task_position(plan, middle) + plan->tasks[middle].count <= segment * plan->span)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Finds a task's rows within a segment. Returns false if the task lies beyond the segment.
SHARED bool rows_in_segment(const schedule *plan, int64_t segment, int64_t index, row_range *rows) {
    if (index >= plan->end) return false;
    const histogram_task task = plan->tasks[index];
    const int64_t from = segment * plan->span - task_position(plan, index);
    rows->begin = task.begin + (uint32_t)clamp_i64(from, 0, task.count);
    rows->end = task.begin + (uint32_t)clamp_i64(from + plan->span, 0, task.count);
    return from + plan->span > 0;
}

SHARED bool task_is_shared(const schedule *plan, int64_t index) {
    const int64_t position = task_position(plan, index);
    return position % plan->span + plan->tasks[index].count > plan->span;
}

// The task that starts in the segment before this one and goes on into this one, or -1. Each shared
// task is that of exactly one segment.
SHARED int64_t task_entering(const schedule *plan, int64_t segment) {
    const int64_t index = first_task_in(plan, segment);
    if (index >= plan->end) return -1;
    const int64_t before = segment * plan->span - task_position(plan, index);
    return before > 0 && before <= plan->span ? index : -1;
}

// Where the rows of all the batch's tasks are.
SHARED row_range batch_rows(const node_table *nodes, level_info level, int64_t tree) {
    const int64_t end = min_i64(level.end_task, nodes->frontiers[tree].tasks);
    const histogram_task *tasks = tasks_of(nodes, tree);
    row_range range = {0, 0};
    if (end <= level.first_task) return range;
    range.begin = tasks[level.first_task].begin;
    range.end = tasks[end - 1].begin + tasks[end - 1].count;
    return range;
}
