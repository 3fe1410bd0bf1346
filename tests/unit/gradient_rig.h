// Gradients at chosen labels, weights and margins, with no table and no trees.
#pragma once

#include "boost/renewal.h"
#include "objective/table.h"
#include "tables.h"

// A test fills in the first fields. The arrays are the rig's own, and hold zeros at first.
typedef struct {
    int64_t rows, groups;
    stave_options options;
    double *margins;
    float *weights; // these are ones at first
    int64_t *group_start;
    table_labels labels;

    labelled_rows data;
    forest *model;
    scored_rows scored;
    gradient_maker maker;
    gradient *gradients; // the host's copy
} gradient_rig;

static inline gradient_rig make_rig(objective_kind kind, int64_t rows) {
    gradient_rig rig = {.rows = rows, .options = test_options()};
    rig.options.objective = kind;
    ASSERT_OK(ALLOCATE(rig.margins, rows));
    ASSERT_OK(ALLOCATE(rig.weights, rows));
    ASSERT_OK(ALLOCATE(rig.group_start, rows + 1));
    ASSERT_OK(ALLOCATE(rig.labels.values, rows));
    ASSERT_OK(ALLOCATE(rig.gradients, rows));
    ASSERT_OK(forest_create(kind, 1, 1, &rig.model));
    for (int64_t row = 0; row < rows; row++) rig.weights[row] = 1;
    return rig;
}

static inline void close_rig(gradient_rig *rig) {
    gradients_close(&rig->maker);
    scored_rows_close(&rig->scored);
}

static inline void run_rig(gradient_rig *rig, comm *ranks, int64_t round) {
    close_rig(rig);
    rig->data = (labelled_rows){ranks,       "the rig",    rig->rows,
                                rig->labels, rig->weights, rig->groups ? rig->group_start : NULL,
                                rig->groups, rig->margins, .margin_outputs = 1};
    ASSERT_OK(scored_rows_open(&rig->scored, &rig->data, rig->model));
    ASSERT_OK(gradients_open(&rig->maker, &rig->data, &rig->scored, rig->model, &rig->options));
    gradients_queue(&rig->maker, round);
    device_copy(comm_device(ranks), rig->gradients, rig->maker.pass.gradients,
                rig->rows * sizeof *rig->gradients);
    ASSERT_OK(comm_wait(ranks));
}

static inline void free_rig(gradient_rig *rig) {
    close_rig(rig);
    forest_free(rig->model);
    free(rig->margins);
    free(rig->weights);
    free(rig->group_start);
    free(rig->labels.values);
    free(rig->gradients);
}

// A job on the CPU, with another number of threads than the one under test.
static inline comm *open_plain_comm(void) {
    stave_options options = test_options();
    options.device = WANT_CPU;
    options.comm = WANT_ANY_TRANSPORT;
    options.threads = test_device()->threads == 3 ? 1 : 3;
    comm *plain;
    ASSERT_OK(comm_open(&options, &plain));
    return plain;
}

// Runs the rig on the back end under test, which must give the bytes that the CPU does.
static inline void run_rig_on_both(gradient_rig *rig, int64_t round) {
    comm *plain = open_plain_comm();
    run_rig(rig, plain, round);
    const gradient_summary summary = *rig->maker.summary;
    gradient *expected;
    ASSERT_OK(DUPLICATE(expected, rig->gradients, rig->rows));
    close_rig(rig);
    comm_close(plain);
    run_rig(rig, test_comm(), round);
    ck_assert_mem_eq(&rig->maker.summary->range, &summary.range, sizeof summary.range);
    ck_assert_mem_eq(&rig->maker.summary->hessians, &summary.hessians, sizeof summary.hessians);
    ck_assert(!memcmp((void *)rig->gradients, (void *)expected, rig->rows * sizeof *expected));
    free(expected);
}
