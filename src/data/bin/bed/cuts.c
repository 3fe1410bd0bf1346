// Finds variants' cuts by counting their genotypes.
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/bin/bed/bed.h"

// Bits are counted within each 2-bit code for three vectors, and then within each byte.
enum { CODE_SUM_VECTORS = 3, BYTE_SUM_VECTORS = 63 };
enum { LOW, HIGH, BOTH, PLANES };
enum { MOST_CUTS = GENOTYPE_VALUES + 1 }; // with the two end bins of a partial sample

// Some of the table's rows.
typedef struct {
    bool *chosen; // by row
    int64_t count;
    row_mask mask;
} row_choice;

typedef struct {
    bed_window window;
    row_choice sampled, usable; // the latter only if rare values are looked for
    sample_shape shape;
    const int32_t *columns; // these three start at the window's first variant
    column_summary *summaries;
    float *cuts; // MOST_CUTS apart
} genotype_counter;

static inline code_vector sum_within_bytes(code_vector sums) {
    sums = (sums & 0x3333333333333333U) + (sums >> 2 & 0x3333333333333333U);
    return (sums + (sums >> 4)) & 0x0f0f0f0f0f0f0f0fU;
}

static inline int64_t sum_of_bytes(code_vector sums) {
    sums = (sums & 0x00ff00ff00ff00ffU) + (sums >> 8 & 0x00ff00ff00ff00ffU);
    return (int64_t)((sums[0] + sums[1]) * 0x0001000100010001U >> 48);
}

// Sets counts[v] to the number of the mask's rows that have v copies of A1.
static void count_genotypes(const bed_window *window, int64_t variant, const row_mask *mask,
                            int64_t counts[GENOTYPE_VALUES]) {
    const code_vector *codes = bed_variant(window, variant);
    const code_vector *rows = (const code_vector *)mask->low_bits;
    const int64_t vectors = divide_up(window->file->fam.rows, VECTOR_ROWS);
    int64_t set[PLANES] = {0};
    for (int64_t at = 0; at < vectors;) {
        code_vector in_bytes[PLANES] = {0};
        for (const int64_t end = min_i64(at + BYTE_SUM_VECTORS, vectors); at < end;) {
            code_vector low = {0}, high = {0}, both = {0};
#pragma GCC unroll 3
            for (int i = 0; i < CODE_SUM_VECTORS; i++, at++) {
                low += codes[at] & rows[at];
                high += codes[at] >> 1 & rows[at];
                both += codes[at] >> 1 & rows[at] & codes[at];
            }
            in_bytes[LOW] += sum_within_bytes(low);
            in_bytes[HIGH] += sum_within_bytes(high);
            in_bytes[BOTH] += sum_within_bytes(both);
        }
        for (int plane = 0; plane < PLANES; plane++) set[plane] += sum_of_bytes(in_bytes[plane]);
    }
    _Static_assert(BED_NO_A1 == 3 && BED_ONE_A1 == 2 && BED_TWO_A1 == 0, "the codes' bits");
    counts[0] = set[BOTH];
    counts[1] = set[HIGH] - set[BOTH];
    counts[2] = mask->rows - set[LOW] - set[HIGH] + set[BOTH];
}

// count_genotypes(), as a table that is matched to a model gives them.
static void count_aligned(const genotype_counter *counter, int64_t variant, const row_mask *mask,
                          int64_t counts[GENOTYPE_VALUES]) {
    const variant_alignment *alignment = &counter->window.source->alignment;
    const int32_t column = counter->columns[variant];
    int64_t in_file[GENOTYPE_VALUES] = {0};
    if (!alignment->hidden || !alignment->hidden[column])
        count_genotypes(&counter->window, variant, mask, in_file);
    const bool swapped = alignment->swapped && alignment->swapped[column];
    for (int value = 0; value < GENOTYPE_VALUES; value++)
        counts[value] = in_file[swapped ? 2 - value : value];
}

// Each value gets a bin, so one key for each gives the cuts that all `rows` rows would.
static column_summary cut_by_counts(const int64_t counts[GENOTYPE_VALUES], int64_t rows,
                                    sample_shape shape, float *cuts) {
    uint32_t keys[GENOTYPE_VALUES + 1];
    int64_t missing = rows;
    int commonest = 0;
    shape.rows = 0;
    for (int value = 0; value < GENOTYPE_VALUES; value++) {
        if (counts[value]) keys[shape.rows++] = key_of((float)value);
        if (counts[value] > counts[commonest]) commonest = value;
        missing -= counts[value];
    }
    if (missing) keys[shape.rows++] = MISSING_KEY;
    column_summary summary = cuts_pick((sorted_keys){keys, shape.rows, 0}, shape, cuts);
    summary.uncommon = (int32_t)(rows - max_i64(counts[commonest], missing));
    summary.common = counts[commonest] > missing ? (float)commonest : NAN;
    return summary;
}

static void cut_variants(void *context, loop_range range) {
    const genotype_counter *counter = context;
    const sample_shape whole = {.bins = counter->shape.bins};
    for (int64_t v = range.begin; v < range.end; v++) {
        int64_t counts[GENOTYPE_VALUES];
        float *cuts = counter->cuts + v * MOST_CUTS;
        column_summary *summary = &counter->summaries[v];
        count_aligned(counter, v, &counter->sampled.mask, counts);
        *summary = cut_by_counts(counts, counter->sampled.count, counter->shape, cuts);
        if (!counter->usable.chosen) continue;
        if (summary->values < GENOTYPE_VALUES)
            count_aligned(counter, v, &counter->usable.mask, counts);
        summary->cuts = cut_by_counts(counts, counter->usable.count, whole, cuts).cuts;
    }
}

static stave_status choose_rows(const value_stream *input, const drawn_rows *sample,
                                genotype_counter *counter) {
    const table *source = input->source;
    TRY(ALLOCATE(counter->sampled.chosen, source->rows));
    counter->sampled.count = sample->count;
    for (int64_t i = 0; i < sample->count; i++)
        counter->sampled.chosen[sample->rows ? sample->rows[i] : i] = true;
    if (!input->method.finds_rare_values || !sample->shape.partial) return STAVE_OK;
    TRY(ALLOCATE(counter->usable.chosen, source->rows));
    for (int64_t row = 0; row < source->rows; row++) {
        counter->usable.chosen[row] = !source->meta.weights || source->meta.weights[row] > 0;
        counter->usable.count += counter->usable.chosen[row];
    }
    return STAVE_OK;
}

static stave_status cut_windows(genotype_counter *counter, const int32_t *columns, int64_t count,
                                int threads, found_cuts *found) {
    bed_window *window = &counter->window;
    TRY(RESERVE(found->cuts, found->cut_capacity, count * MOST_CUTS + 1));
    for (int64_t done = 0; done < count; done += window->count) {
        TRY(bed_window_read(window, columns + done, count - done));
        TRY(bed_mask_rows(window, counter->sampled.chosen, &counter->sampled.mask));
        if (counter->usable.chosen)
            TRY(bed_mask_rows(window, counter->usable.chosen, &counter->usable.mask));
        counter->columns = columns + done;
        counter->summaries = found->summaries + done;
        counter->cuts = found->cuts + done * MOST_CUTS;
        parallel_for(threads, window->count, grain_for(window->padded_rows / VECTOR_ROWS),
                     cut_variants, counter);
    }
    for (int64_t i = 0; i < count; i++) keep_cuts(found, i, found->cuts + i * MOST_CUTS);
    return STAVE_OK;
}

stave_status bed_find_cuts(value_stream *input, const drawn_rows *sample, const int32_t *columns,
                           int64_t count, found_cuts *found) {
    genotype_counter counter = {.window.source = input->source, .shape = sample->shape};
    stave_status status = choose_rows(input, sample, &counter);
    if (!status) status = cut_windows(&counter, columns, count, input->dev->threads, found);
    bed_window_clear(&counter.window);
    free(counter.sampled.chosen);
    free(counter.sampled.mask.low_bits);
    free(counter.usable.chosen);
    free(counter.usable.mask.low_bits);
    return status;
}
