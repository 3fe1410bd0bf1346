// Finding cuts from a sample of rows. The sample depends on row numbers and weights alone, so a
// column gets the same cuts on any rank, beside any other columns, from any file format.
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "data/binning.h"

enum { SAMPLE_ROWS = 1 << 16 };
// A sample is held this much at a time, or in the room that the bins will take if that is more.
enum { SAMPLE_BYTES = 256 << 20 };

typedef struct {
    device *dev;
    cut_sample sample;
    int64_t *rows; // NULL for all
    int32_t *columns;
    float *cuts; // these two are on the device
    int32_t *counts;
} sampler;

// Divides the rows that have any weight into equal stretches, and draws one row from each.
static stave_status choose_rows(const table *source, sampler *work) {
    const float *weights = source->weights;
    int64_t usable = source->rows;
    for (int64_t row = 0; weights && row < source->rows; row++) usable -= weights[row] == 0;
    if (!usable)
        return FAIL(STAVE_ERROR_INPUT, "%s has no rows%s", source->origin,
                    source->rows ? " with a weight above zero" : "");
    const int64_t count = work->sample.rows = min_i64(usable, SAMPLE_ROWS);
    work->sample.partial = count < usable;
    if (count == source->rows) return STAVE_OK;
    TRY(ALLOCATE(work->rows, count));
    const uint64_t key = random_key(0, RANDOM_CUT_SAMPLE, 0);
    for (int64_t i = 0, row = -1, passed = 0; i < count; i++) {
        const int64_t begin = i * usable / count, length = (i + 1) * usable / count - begin;
        const int64_t drawn = begin + (int64_t)(random_draw(key, i) % (uint64_t)length);
        while (weights && passed <= drawn) passed += weights[++row] != 0;
        work->rows[i] = weights ? row : drawn;
    }
    return STAVE_OK;
}

static void collect(void *context, const float *values, int64_t first, int64_t rows) {
    sampler *work = context;
    binning_for(work->dev)->collect(work->dev, values, first, rows, &work->sample);
}

static stave_status cut_columns(table *source, sampler *work, int64_t first, int64_t count,
                                float *cuts, int32_t *counts) {
    for (int64_t i = 0; i < count; i++) work->columns[i] = (int32_t)(first + i);
    work->sample.columns = count;
    const selection cells = {work->columns, count, work->rows, work->sample.rows};
    TRY(scan_to_device(source, &cells, collect, work));
    TRY(binning_for(work->dev)->find_cuts(work->dev, &work->sample, work->cuts, work->counts));
    device_copy(work->dev, cuts, work->cuts, count * CUT_STRIDE * sizeof *cuts);
    device_copy(work->dev, counts, work->counts, count * sizeof *counts);
    return device_wait(work->dev);
}

static stave_status cut_in_passes(table *source, sampler *work, int64_t first, int64_t count,
                                  float *cuts, int32_t *counts) {
    TRY(comm_agree(source->ranks, choose_rows(source, work)));
    const int64_t room = max_i64(SAMPLE_BYTES, source->rows * count);
    int64_t passes = max_i64(1, divide_up(work->sample.rows * count * 4, room));
    TRY(comm_max_host(source->ranks, &passes, 1));
    const int64_t most = divide_up(count, passes);
    TRY(ALLOCATE(work->columns, most));
    TRY(DEVICE_ALLOCATE(work->dev, work, work->sample.keys, most * work->sample.rows));
    TRY(DEVICE_ALLOCATE(work->dev, work, work->cuts, most * CUT_STRIDE));
    TRY(DEVICE_ALLOCATE(work->dev, work, work->counts, most));
    for (int64_t pass = 0; pass < passes; pass++) {
        const int64_t done = min_i64(pass * most, count);
        TRY(cut_columns(source, work, first + done, min_i64(most, count - done),
                        cuts + done * CUT_STRIDE, counts + done));
    }
    return STAVE_OK;
}

stave_status sample_cuts(table *source, int64_t first, int64_t end, int bins, float *cuts,
                         int32_t *counts) {
    sampler work = {.dev = comm_device(source->ranks), .sample.bins = bins};
    const stave_status status = cut_in_passes(source, &work, first, end - first, cuts, counts);
    device_release(work.dev, &work);
    free(work.rows);
    free(work.columns);
    return status;
}
