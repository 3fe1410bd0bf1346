// A pass over the genotypes, in row order.
//
// The .bed stores one variant after another, so a row is spread over the whole file. A pass reads a
// *block*, which is a range of rows of every selected variant, still packed. It then unpacks a few
// of the block's rows at a time for the sink.
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/read/plink/plink.h"

enum {
    BLOCK_BYTES = 1 << 27,
    LEAST_READ_BYTES = 256, // of a variant at once, however many variants there are
    WINDOW_CELLS = 1 << 22,
};

typedef struct {
    plink_reader *reader;
    pass *cells;
    uint8_t *block;                  // [fields][block_bytes]
    int64_t block_bytes, first_byte; // of each variant
    int64_t end_row;                 // of the rows in the block
    float *window;                   // [fields][rows]
    int64_t first, rows;             // the window's, among the selected rows
} scan_state;

static void unpack_variants(void *context, loop_range range) {
    static const float counts[] = {
        [BED_TWO_A1] = 2, [BED_MISSING] = NAN, [BED_ONE_A1] = 1, [BED_NO_A1] = 0};
    const scan_state scan = *(scan_state *)context;
    const int64_t *selected = scan.cells->rows;
    for (int64_t c = range.begin; c < range.end; c++) {
        const uint8_t *packed = scan.block + c * scan.block_bytes;
        float *out = scan.window + c * scan.rows;
        for (int64_t r = 0; r < scan.rows; r++) {
            const int64_t row = selected ? selected[scan.first + r] : scan.first + r;
            out[r] = counts[packed[(row >> 2) - scan.first_byte] >> (row & 3) * 2 & 3];
        }
    }
}

static stave_status read_block(scan_state *scan, int64_t start) {
    scan->first_byte = start / 4;
    const int64_t bytes =
        min_i64(scan->block_bytes, scan->reader->variant_bytes - scan->first_byte);
    scan->end_row = (scan->first_byte + bytes) * 4;
    return plink_read_packed(scan->reader, scan->cells->fields, scan->cells->field_count,
                             scan->first_byte, bytes, scan->block_bytes, scan->block);
}

// Gives the sink the selected rows from `start` to `end`.
static stave_status send_rows(scan_state *scan, int64_t start, int64_t end) {
    pass *cells = scan->cells;
    scan->first = pass_rows_before(cells, start);
    scan->rows = pass_rows_before(cells, end) - scan->first;
    if (!scan->rows && !cells->share_rows) return STAVE_OK;
    if (scan->rows && end > scan->end_row) TRY(read_block(scan, start));
    parallel_for(comm_device(scan->reader->base.ranks)->threads, cells->field_count,
                 grain_for(scan->rows / 16), unpack_variants, scan);
    const batch view = {.array = {.values = scan->window,
                                  .type = STAVE_FLOAT32,
                                  .rows = scan->rows,
                                  .columns = cells->field_count,
                                  .row_stride = 1,
                                  .column_stride = scan->rows},
                        .rows = scan->rows,
                        .columns = cells->field_count};
    return cells->sink(cells->context, &view, scan->first);
}

// With `share_rows`, the ranks divide the rows, and each calls its sink exactly once a round.
static stave_status run_scan(scan_state *scan) {
    const pass *cells = scan->cells;
    const comm *ranks = scan->reader->base.ranks;
    const int size = cells->share_rows ? comm_size(ranks) : 1;
    const int rank = cells->share_rows ? comm_rank(ranks) : 0;
    const int64_t width = max_i64(cells->field_count, 1), all = scan->reader->fam.rows;
    int64_t most = clamp_i64(WINDOW_CELLS / width, 4, all + 4);
    if (cells->share_rows) most = min_i64(most, cells->share_rows);
    scan->block_bytes =
        min_i64(max_i64(BLOCK_BYTES / width, LEAST_READ_BYTES), scan->reader->variant_bytes);
    TRY(ALLOCATE(scan->block, scan->block_bytes * width));
    TRY(ALLOCATE(scan->window, most * width));
    for (int64_t done = 0; done < all; done += most * size) {
        const int64_t rows = min_i64(all - done, most * size);
        TRY(send_rows(scan, done + rows * rank / size, done + rows * (rank + 1) / size));
    }
    return STAVE_OK;
}

stave_status plink_scan(table_reader *base, pass *cells) {
    scan_state scan = {.reader = (plink_reader *)base, .cells = cells};
    const stave_status status = run_scan(&scan);
    free(scan.block);
    free(scan.window);
    return status;
}
