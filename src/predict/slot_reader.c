// Reading slots from a table whose columns may be in another order than the model's.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "predict/scoring.h"

static int compare_columns(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

stave_status slot_reader_open(slot_reader *reader, const int32_t *columns, int64_t count,
                              int64_t piece_rows) {
    *reader = (slot_reader){.count = count};
    const size_t size = sizeof *columns, bytes = (size_t)count * size;
    TRY(ALLOCATE(reader->columns, count));
    memcpy(reader->columns, columns, bytes);
    qsort(reader->columns, (size_t)count, size, compare_columns);
    if (memcmp(reader->columns, columns, bytes) == 0) return STAVE_OK;
    TRY(ALLOCATE(reader->order, count));
    for (int64_t i = 0; i < count; i++) {
        const int32_t *place =
            bsearch(&columns[i], reader->columns, (size_t)count, size, compare_columns);
        reader->order[i] = (int32_t)(place - reader->columns);
    }
    return ALLOCATE(reader->unordered, piece_rows * count);
}

void slot_reader_close(slot_reader *reader) {
    free(reader->columns);
    free(reader->order);
    free(reader->unordered);
}

void slot_reader_read(const slot_reader *reader, const batch *view, int64_t first, int64_t rows,
                      int threads, float *out) {
    batch_read(view, first, rows, threads, reader->order ? reader->unordered : out);
    if (!reader->order) return;
    const int64_t count = reader->count;
#pragma omp parallel for num_threads(threads)
    for (int64_t r = 0; r < rows; r++)
        for (int64_t i = 0; i < count; i++)
            out[r * count + i] = reader->unordered[r * count + reader->order[i]];
}
