// Helpers for the benchmark's C programs. Each program runs as one process, on a GPU if it has one.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "comm/comm.h"

static inline void must(stave_status status) {
    if (!status) return;
    (void)fprintf(stderr, "%s\n", status_message());
    exit(EXIT_FAILURE);
}

// Sets the options for `rounds` rounds, after one to warm up.
static inline comm *open_training_job(stave_options *options, int rounds, int depth) {
    options_init(options);
    options->rounds = rounds + 1;
    options->max_depth = depth;
    comm *job;
    must(comm_open(options, &job));
    return job;
}

// The first argument scales the rows.
static inline int64_t scaled_rows(int argc, char **argv, int64_t rows) {
    return max_i64(64, (int64_t)((argc > 1 ? strtod(argv[1], NULL) : 1) * (double)rows));
}

static inline void draw_values(void *values, loop_range range) {
    for (int64_t i = range.begin; i < range.end; i++)
        ((float *)values)[i] = (float)(int32_t)random_draw(1, i) * 0x1p-31F;
}

// Between -1 and 1.
static inline float *random_values(int64_t count) {
    float *values;
    must(ALLOCATE(values, count));
    parallel_for(get_nprocs(), count, GRAIN_CELLS, draw_values, values);
    return values;
}

// Sets `seconds` to the median of three runs of the statement, after one to warm up.
#define TIME(seconds, dev, statement)                                                              \
    do {                                                                                           \
        double laps[4];                                                                            \
        for (int lap = 0; lap < 4; lap++) {                                                        \
            const double start = clock_seconds();                                                  \
            statement;                                                                             \
            must(device_wait(dev));                                                                \
            laps[lap] = clock_seconds() - start;                                                   \
        }                                                                                          \
        (seconds) = fmax(fmin(laps[1], laps[2]), fmin(fmax(laps[1], laps[2]), laps[3]));           \
    } while (0)
