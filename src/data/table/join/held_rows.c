// Stores the rows that a join holds, and gives them back as floats.
#include "data/table/join/held_rows.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/table/join/join.h"

enum { READ_CELLS = 1 << 20 };
enum { MISSING_CODE = 3 }; // the other codes are the counts 0, 1 and 2

static int compare_rows(const void *a, const void *b) {
    const int64_t x = ((const wanted_row *)a)->own, y = ((const wanted_row *)b)->own;
    return (x > y) - (x < y);
}

void list_in_file_order(wanted_row *wanted, int64_t count, bool sorted, int64_t *own_rows,
                        int64_t *held_as) {
    if (!sorted) qsort(wanted, (size_t)count, sizeof *wanted, compare_rows);
    for (int64_t i = 0; i < count; i++) {
        own_rows[i] = wanted[i].own;
        held_as[wanted[i].place] = i;
    }
}

// Whether a pass gives a field as counts of an allele, and not as codes of categories or the like.
static bool gives_genotypes(const table_reader *reader, int32_t field) {
    if (!reader->variants || !*reader->variants[field]) return false;
    if (reader->use.recoded.columns || reader->pass_mode.gives_remainders) return false;
    const uint8_t *kinds = reader->categories.kinds;
    return !kinds || kinds[field] == COLUMN_UNKNOWN || kinds[field] == COLUMN_NUMBERS;
}

stave_status held_rows_open(held_rows *held, const table_reader *reader, const int32_t *fields,
                            int64_t width, int64_t rows, bool packs) {
    *held = (held_rows){.width = width, .threads = comm_device(reader->ranks)->threads};
    TRY(ALLOCATE(held->packed, width));
    for (int64_t c = 0; c < width; c++) {
        held->packed[c] = packs && gives_genotypes(reader, fields[c]);
        held->float_columns += !held->packed[c];
    }
    held->code_bytes = divide_up(width - held->float_columns, 4);
    TRY(ALLOCATE(held->codes, rows * held->code_bytes + 1));
    return ALLOCATE(held->floats, rows * held->float_columns + 1);
}

void held_rows_clear(held_rows *held) {
    free(held->packed);
    free(held->floats);
    free(held->codes);
    free(held->read);
}

typedef struct {
    const held_rows *held;
    int64_t first; // the row that `read` starts with
} pack_loop;

static void pack_rows(void *context, loop_range range) {
    const pack_loop loop = *(pack_loop *)context;
    const held_rows held = *loop.held;
    for (int64_t r = range.begin; r < range.end; r++) {
        const float *read = held.read + r * held.width;
        float *floats = held.floats + (loop.first + r) * held.float_columns;
        uint8_t *codes = held.codes + (loop.first + r) * held.code_bytes;
        memset(codes, 0, (size_t)held.code_bytes);
        for (int64_t c = 0, k = 0; c < held.width; c++) {
            if (!held.packed[c]) {
                *floats++ = read[c];
                continue;
            }
            const int code = isnan(read[c]) ? MISSING_CODE : (int)read[c];
            codes[k >> 2] |= (uint8_t)(code << (k & 3) * 2);
            k++;
        }
    }
}

stave_status held_rows_store(held_rows *held, const batch *view, int64_t first) {
    if (!held->code_bytes) {
        batch_read(view, 0, view->rows, held->threads, held->floats + first * held->width);
        return STAVE_OK;
    }
    const int64_t most = divide_up(READ_CELLS, held->width);
    for (int64_t done = 0; done < view->rows; done += most) {
        const int64_t rows = min_i64(most, view->rows - done);
        TRY(RESERVE(held->read, held->read_capacity, rows * held->width));
        batch_read(view, done, rows, held->threads, held->read);
        parallel_for(held->threads, rows, grain_for(held->width), pack_rows,
                     &(pack_loop){held, first + done});
    }
    return STAVE_OK;
}

void held_rows_copy(const held_rows *held, int64_t row, float *out) {
    static const float counts[] = {0, 1, 2, [MISSING_CODE] = NAN};
    if (row == NO_MATCH) {
        for (int64_t c = 0; c < held->width; c++) out[c] = NAN;
        return;
    }
    const float *floats = held->floats + row * held->float_columns;
    if (!held->code_bytes) {
        memcpy(out, floats, (size_t)held->width * sizeof *out);
        return;
    }
    const uint8_t *codes = held->codes + row * held->code_bytes;
    for (int64_t c = 0, k = 0; c < held->width; k += held->packed[c++])
        out[c] = held->packed[c] ? counts[codes[k >> 2] >> (k & 3) * 2 & 3] : *floats++;
}
