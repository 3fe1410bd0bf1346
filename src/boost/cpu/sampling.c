// Samples rows on the CPU.
#include "boost/sampling.h"

#include "objective/cpu/summary.h"

typedef struct {
    const gradient_pass *pass;
    uint32_t *sizes;
} measure_loop;

static void measure_rows(void *context, loop_range range) {
    const measure_loop loop = *(measure_loop *)context;
    for (int64_t row = range.begin; row < range.end; row++)
        loop.sizes[row] = size_of_row(loop.pass, row);
}

static void measure(device *dev, const gradient_pass *pass, uint32_t *sizes) {
    parallel_for(dev->threads, pass->rows, GRAIN_ROWS, measure_rows, &(measure_loop){pass, sizes});
}

typedef struct {
    const gradient_pass *pass;
    const row_sample *sample;
} sample_loop;

static void sample_rows(void *context, loop_range range) {
    const sample_loop loop = *(sample_loop *)context;
    gradient_summary part = {0};
    for (int64_t row = range.begin; row < range.end; row++)
        sample_row(loop.pass, loop.sample, row, &part);
    add_to_summary(loop.pass, part);
}

static void apply(device *dev, const gradient_pass *pass, const row_sample *sample) {
    parallel_for(dev->threads, pass->rows, summary_grain(dev, pass->rows, GRAIN_ROWS), sample_rows,
                 &(sample_loop){pass, sample});
}

const sampling_ops sampling_cpu = {measure, apply};
