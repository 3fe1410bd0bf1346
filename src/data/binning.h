// The steps from a table's values to bins, and the operations that each back end supplies for them.
#pragma once

#include "data/shard.h"

BEGIN_C

// A sample of some columns, in device memory.
typedef struct {
    uint32_t *keys; // [columns][rows]
    int64_t rows, columns;
    int bins;     // for values, at most
    bool partial; // the table has rows that the sample lacks
} cut_sample;

// All pointers are to device memory. `values` is row-major, with the columns of its destination.
typedef struct {
    // The bytes between rows of a shard of so many columns.
    int64_t (*row_stride)(int64_t columns);
    void (*collect)(device *dev, const float *values, int64_t first, int64_t rows,
                    const cut_sample *sample);
    // Fills CUT_STRIDE cuts and a count for each column. The keys are lost.
    stave_status (*find_cuts)(device *dev, const cut_sample *sample, float *cuts, int32_t *counts);
    // Fills rows of both of the shard's matrices, and sets *missing to 1 if a value is missing.
    void (*bin)(device *dev, const float *values, int64_t first, int64_t rows, const float *cuts,
                const shard *data, int64_t *missing);
} binning_ops;

extern const binning_ops binning_cpu, binning_cuda;

static inline const binning_ops *binning_for(const device *dev) {
    return dev->kind == DEVICE_CUDA ? &binning_cuda : &binning_cpu;
}

// Receives rows of the selected cells as row-major floats on the device, good for queued work.
typedef void (*device_sink)(void *context, const float *values, int64_t first, int64_t rows);

// Collective. A pass over a table that sends its cells to the device in bounded pieces.
stave_status scan_to_device(table *source, const selection *cells, device_sink sink, void *context);

// Collective. Finds the cuts of the table's columns [first, end), which differ from rank to rank.
// `cuts` and `counts` are host arrays for those columns.
stave_status sample_cuts(table *source, int64_t first, int64_t end, int bins, float *cuts,
                         int32_t *counts);

END_C
