// Fills strips of 2-bit columns from a .bed. The file has one variant after another and a strip one
// row after another, so the codes are replaced with bins and transposed, 32 columns at a time.
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/bin/bed/bed.h"
#include "data/table/join/join.h"

enum { BATCH_BYTES = 16 << 20 }; // of the strips that are filled at once, or one strip
enum { BLOCK_ROWS = 256 };       // of one strip: what a thread takes at a time
enum { WORD_COLUMNS = 32, STRIP_WORDS = STRIP_COLUMNS / WORD_COLUMNS };
enum { CLEARED_BYTES = 1 << 18 }; // by a thread at a time

// A bin is `always`, XOR each of the others whose bits are set in the code.
typedef struct {
    uint8_t always, low, high, both;
} code_bins;

typedef struct {
    const shard *data;
    const int32_t *columns;
    bed_window window;
    row_mask kept;
    bool *missing;

    two_bit_matrix batch; // in host memory
    int64_t batch_start;  // its first column, among the shard's 2-bit ones
    int64_t begin;        // the batch's column that the window starts at
    code_bins *bins;      // by column of the batch
} strip_filler;

static code_bins bins_for_codes(bin_rule rule, bool swapped) {
    uint8_t bins[TWO_BIT_BINS] = {[BED_MISSING] = MISSING_BIN};
    bins[BED_NO_A1] = (uint8_t)bin_of(rule, swapped ? 2 : 0);
    bins[BED_ONE_A1] = (uint8_t)bin_of(rule, 1);
    bins[BED_TWO_A1] = (uint8_t)bin_of(rule, swapped ? 0 : 2);
    return (code_bins){bins[0], bins[0] ^ bins[1], bins[0] ^ bins[2],
                       bins[0] ^ bins[1] ^ bins[2] ^ bins[3]};
}

// Swaps the two off-diagonal quarters of every square of 2 * `side` cells a side.
static inline __attribute__((always_inline)) void swap_quarters(code_vector words[WORD_COLUMNS],
                                                                int side, uint64_t mask) {
#pragma GCC unroll 32
    for (int i = 0; i < WORD_COLUMNS; i++) {
        if (i & side) continue;
        const code_vector changed = (words[i] >> 2 * side ^ words[i + side]) & mask;
        words[i] ^= changed << 2 * side;
        words[i + side] ^= changed;
    }
}

// In each half of the vectors, cell j of word i changes places with cell i of word j.
static void transpose_cells(code_vector words[WORD_COLUMNS]) {
    swap_quarters(words, 16, 0x00000000ffffffffU);
    swap_quarters(words, 8, 0x0000ffff0000ffffU);
    swap_quarters(words, 4, 0x00ff00ff00ff00ffU);
    swap_quarters(words, 2, 0x0f0f0f0f0f0f0f0fU);
    swap_quarters(words, 1, 0x3333333333333333U);
}

// Sets words[v][c] to the bins of column `left` + c in the block's vector v, or to zeros if the
// window lacks the column. Returns whether one of the table's rows is missing there.
static bool load_bins(const strip_filler *filler, int64_t top, int64_t left,
                      code_vector words[][WORD_COLUMNS]) {
    const code_vector *kept = (const code_vector *)filler->kept.low_bits + top / VECTOR_ROWS;
    code_vector missing = {0};
    for (int c = 0; c < WORD_COLUMNS; c++) {
        const int64_t variant = left + c - filler->begin;
        const bool present = variant >= 0 && variant < filler->window.count;
        for (int v = 0; !present && v < BLOCK_ROWS / VECTOR_ROWS; v++)
            words[v][c] = (code_vector){0};
        if (!present) continue;
        const code_vector *codes = bed_variant(&filler->window, variant) + top / VECTOR_ROWS;
        const code_bins bins = filler->bins[left + c];
        __builtin_prefetch(codes + 2 * BLOCK_ROWS / VECTOR_ROWS);
#pragma GCC unroll 4
        for (int v = 0; v < BLOCK_ROWS / VECTOR_ROWS; v++) {
            code_vector low = codes[v] & LOW_BITS, high = codes[v] >> 1 & LOW_BITS;
            missing |= low & ~high & kept[v];
            low |= low << 1;
            high |= high << 1;
            words[v][c] = bins.always * LOW_BITS ^ (low & bins.low * LOW_BITS) ^
                          (high & (bins.high * LOW_BITS ^ (low & bins.both * LOW_BITS)));
        }
    }
    return missing[0] | missing[1];
}

// Adds the window's cells in the file's rows from `top` on to a strip, which started as zeros.
static bool fill_block(const strip_filler *filler, strip_view strip, int64_t top) {
    uint64_t *rows[BLOCK_ROWS], left_out[STRIP_WORDS] = {0};
    for (int r = 0; r < BLOCK_ROWS; r++) {
        const int64_t row = filler->window.table_row[top + r];
        rows[r] = row == NO_MATCH ? left_out : (uint64_t *)(strip.cells + row * strip.row_bytes);
    }
    const int64_t begin = max_i64(filler->begin - strip.first_column, 0);
    const int64_t end =
        min_i64(filler->begin + filler->window.count - strip.first_column, STRIP_COLUMNS);
    bool missing = false;
    for (int64_t word = begin / WORD_COLUMNS; word * WORD_COLUMNS < end; word++) {
        code_vector words[BLOCK_ROWS / VECTOR_ROWS][WORD_COLUMNS];
        missing |= load_bins(filler, top, strip.first_column + word * WORD_COLUMNS, words);
        for (int64_t v = 0; v < BLOCK_ROWS / VECTOR_ROWS; v++) {
            transpose_cells(words[v]);
            for (int r = 0; r < WORD_ROWS; r++) {
                rows[v * VECTOR_ROWS + r][word] |= words[v][r][0];
                rows[v * VECTOR_ROWS + WORD_ROWS + r][word] |= words[v][r][1];
            }
        }
    }
    return missing;
}

static int64_t blocks_in_strip(const strip_filler *filler) {
    return divide_up(filler->window.file->fam.rows, BLOCK_ROWS);
}

static void fill_blocks(void *context, loop_range range) {
    const strip_filler *filler = context;
    const int64_t down = blocks_in_strip(filler), first = filler->begin / STRIP_COLUMNS;
    bool missing = false;
    for (int64_t block = range.begin; block < range.end; block++)
        missing |= fill_block(filler, strip_of(&filler->batch, first + block / down),
                              block % down * BLOCK_ROWS);
    if (missing) parallel_set(filler->missing);
}

static void clear_bytes(void *cells, loop_range range) {
    memset((uint8_t *)cells + range.begin, MISSING_BIN, (size_t)(range.end - range.begin));
}

// Fills the batch's columns from `begin` on, as many as the window takes.
static stave_status fill_window(strip_filler *filler, int threads) {
    bed_window *window = &filler->window;
    const int64_t first = filler->batch_start + filler->begin;
    const bool *swapped = window->source->alignment.swapped;
    TRY(bed_window_read(window, filler->columns + first, filler->batch.columns - filler->begin));
    TRY(bed_mask_rows(window, NULL, &filler->kept));
    *filler->missing |= filler->kept.rows < filler->batch.rows;
    for (int64_t i = 0; i < window->count; i++)
        filler->bins[filler->begin + i] =
            bins_for_codes(shard_rule(filler->data, shard_first_two_bit(filler->data) + first + i),
                           swapped && swapped[filler->columns[first + i]]);
    const int64_t strips = divide_up(filler->begin % STRIP_COLUMNS + window->count, STRIP_COLUMNS);
    parallel_for(threads, strips * blocks_in_strip(filler), 4, fill_blocks, filler);
    return STAVE_OK;
}

static stave_status fill_batch(strip_filler *filler, int threads) {
    parallel_for(threads, two_bit_bytes(&filler->batch), CLEARED_BYTES, clear_bytes,
                 filler->batch.cells);
    for (filler->begin = 0; filler->begin < filler->batch.columns;) {
        const bool absent =
            filler->columns[filler->batch_start + filler->begin] >= filler->window.source->columns;
        *filler->missing |= absent;
        if (!absent) TRY(fill_window(filler, threads));
        filler->begin += absent ? 1 : filler->window.count;
    }
    return STAVE_OK;
}

// The CPU fills its strips in place. A GPU's are filled in pinned memory, and copied.
static stave_status fill_strips(strip_filler *filler, int64_t first, int64_t end, device *dev) {
    const two_bit_matrix *all = &filler->data->two_bit;
    const int64_t most = clamp_i64(BATCH_BYTES / STRIP_BYTES / all->rows, 1, end - first);
    const two_bit_matrix largest = strips_of(all, first, first + most);
    uint8_t *pinned = NULL;
    if (dev->kind != DEVICE_CPU) TRY(PINNED_ALLOCATE(dev, filler, pinned, two_bit_bytes(&largest)));
    TRY(ALLOCATE(filler->bins, largest.columns));
    for (int64_t strip = first; strip < end; strip += most) {
        const two_bit_matrix target = strips_of(all, strip, min_i64(strip + most, end));
        filler->batch = (two_bit_matrix){pinned ? pinned : target.cells, all->rows, target.columns};
        filler->batch_start = strip * STRIP_COLUMNS;
        TRY(fill_batch(filler, dev->threads));
        if (pinned) device_copy(dev, target.cells, pinned, (size_t)two_bit_bytes(&target));
        TRY(device_wait(dev));
    }
    return STAVE_OK;
}

stave_status bed_fill_strips(const table *source, const int32_t *columns, int64_t first,
                             int64_t end, shard *data) {
    device *dev = comm_device(data->ranks);
    strip_filler filler = {data, columns, .window.source = source, .missing = &data->any_missing};
    const stave_status status = fill_strips(&filler, first, end, dev);
    device_release(dev, &filler);
    bed_window_clear(&filler.window);
    free(filler.kept.low_bits);
    free(filler.bins);
    return status;
}
