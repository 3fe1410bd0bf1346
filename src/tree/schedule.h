// Dividing the building of a batch of histograms into stretches of equal cost.
//
// The tasks' rows lie end to end on a line, each after a gap that stands for the cost of writing a
// histogram out. One worker takes one tile over one stretch of the line. It writes the histograms
// of tasks that lie wholly within its stretch, and adds to those that cross an end, which are
// cleared beforehand.
#pragma once

#include "tree/histogram.h"

typedef struct {
    int64_t stretches, gap;
} schedule_shape;

typedef struct {
    const task *tasks;
    int64_t first, end; // the batch's tasks that this tree has
    int64_t gap, origin, span;
} schedule;

// Some rows of one task, as places in the list.
typedef struct {
    uint32_t begin, end;
} piece;

enum { LEAST_SPAN = 1024 };

SHARED int64_t schedule_place(const schedule *plan, int64_t index) {
    return plan->tasks[index].begin + (index + 1) * plan->gap - plan->origin;
}

SHARED schedule schedule_of(const growth *trees, level at, int64_t tree, schedule_shape shape) {
    const int64_t end = min_i64(at.end_task, trees->frontiers[tree].tasks);
    schedule plan = {tasks_of(trees, tree), at.first_task, end, shape.gap, 0, LEAST_SPAN};
    if (plan.end <= plan.first) return plan;
    plan.origin = schedule_place(&plan, plan.first);
    const int64_t length = schedule_place(&plan, end - 1) + plan.tasks[end - 1].count;
    plan.span = max_i64(LEAST_SPAN, divide_up(length, shape.stretches));
    return plan;
}

// The first task that ends after the stretch's start.
SHARED int64_t first_task_in(const schedule *plan, int64_t stretch) {
    int64_t low = plan->first, high = plan->end;
    while (stretch && low < high) {
        const int64_t middle = (low + high) / 2;
        if (schedule_place(plan, middle) + plan->tasks[middle].count <= stretch * plan->span)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Finds a task's rows within a stretch. Returns false if the task lies beyond it.
SHARED bool piece_in(const schedule *plan, int64_t stretch, int64_t index, piece *rows) {
    if (index >= plan->end) return false;
    const task job = plan->tasks[index];
    const int64_t from = stretch * plan->span - schedule_place(plan, index);
    rows->begin = job.begin + (uint32_t)clamp_i64(from, 0, job.count);
    rows->end = job.begin + (uint32_t)clamp_i64(from + plan->span, 0, job.count);
    return from + plan->span > 0;
}

SHARED bool task_is_shared(const schedule *plan, int64_t index) {
    const int64_t place = schedule_place(plan, index);
    return place % plan->span + plan->tasks[index].count > plan->span;
}

// Where the rows of all the batch's tasks are.
SHARED piece batch_rows(const growth *trees, level at, int64_t tree) {
    const int64_t end = min_i64(at.end_task, trees->frontiers[tree].tasks);
    const task *tasks = tasks_of(trees, tree);
    piece rows = {0, 0};
    if (end <= at.first_task) return rows;
    rows.begin = tasks[at.first_task].begin;
    rows.end = tasks[end - 1].begin + tasks[end - 1].count;
    return rows;
}
