// Warns of a feature whose values float32 merges so far that it has fewer bins than it should.
//
// The cuts show, at no cost, which columns could have suffered: those with few float32 values, that
// are large or lie close together. Only for such columns are a few rows read again, as float64.
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "data/bin/binning.h"
#include "data/table/reader.h"

enum { PROBED_ROWS = 256 };
enum { CLOSE_STEPS = 1024 };   // values that span no more of float32's steps lie close together
#define LARGE_CONSTANT 0x1p16F // a smaller one hides differences of less than a hundredth
#define NOISE 0x1p-36 // a relative difference below this, as in 0.1 + 0.2 and 0.3, is noise

// A few rows of the columns whose values may have merged.
typedef struct {
    table *source;
    int32_t *columns;
    int64_t count;
    int64_t rows[PROBED_ROWS], row_count; // of this rank's file, ascending
    double *values;                       // [count][PROBED_ROWS]
} value_probe;

static bool may_have_merged(const column_summary *summary, const float *cuts, int bins) {
    const int32_t count = (int32_t)max_i64(summary->cuts, 0);
    if (2 * count > bins) return false;
    const float low = count ? fminf(cuts[0], summary->common) : summary->common;
    const float high = count ? fmaxf(cuts[count - 1], summary->common) : summary->common;
    const float size = fmaxf(fabsf(low), fabsf(high));
    // A constant has two cuts round it if the sample lacks some rows.
    const bool close = high - low <= CLOSE_STEPS * FLT_EPSILON * size;
    return size >= 0x1p24F || (close && (count > 2 || size >= LARGE_CONSTANT));
}

static stave_status choose_columns(const found_cuts *found, value_probe *probe) {
    const categories *lists = probe->source->categories;
    const float *cuts = found->cuts;
    TRY(ALLOCATE(probe->columns, found->end - found->first));
    for (int64_t column = found->first; column < found->end; column++) {
        const column_summary *summary = &found->summaries[column - found->first];
        if (!(lists && lists[column].count) && may_have_merged(summary, cuts, found->shape.bins))
            probe->columns[probe->count++] = (int32_t)column;
        cuts += max_i64(summary->cuts, 0);
    }
    return ALLOCATE(probe->values, probe->count * PROBED_ROWS);
}

static int compare_rows(const void *a, const void *b) {
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

// Draws a row from each of equal stretches of the sample.
static void choose_rows(const selection *sample, value_probe *probe) {
    const int64_t *order = probe->source->reader->order;
    const int64_t count = min_i64(PROBED_ROWS, sample->row_count);
    const uint64_t key = random_key(0, RANDOM_CUT_SAMPLE, 1);
    for (int64_t i = 0; i < count; i++) {
        const int64_t begin = i * sample->row_count / count;
        const int64_t length = (i + 1) * sample->row_count / count - begin;
        const int64_t drawn = begin + (int64_t)(random_draw(key, i) % (uint64_t)length);
        const int64_t row = sample->rows ? sample->rows[drawn] : drawn;
        if (!order || order[row] >= 0) probe->rows[probe->row_count++] = order ? order[row] : row;
    }
    qsort(probe->rows, (size_t)probe->row_count, sizeof *probe->rows, compare_rows);
}

static stave_status add_values(void *context, const batch *view, int64_t first) {
    const value_probe *probe = context;
    batch_add_exact(view, PROBED_ROWS, probe->values + first);
    return STAVE_OK;
}

// Collective. A text reader gives floats, so a second pass adds what their rounding left out.
static stave_status read_values(value_probe *probe) {
    table *source = probe->source;
    table_reader *reader = source->reader;
    const bool text = reader_gives_floats(reader);
    int64_t any_text = text;
    TRY(comm_max_host(source->ranks, &any_text, 1));
    int64_t *const order = reader->order;
    reader->order = NULL; // a join, too, would round the values
    selection cells = {probe->columns, probe->count, probe->rows, probe->row_count};
    stave_status status = table_scan(source, &cells, add_values, probe);
    reader->pass_mode.gives_remainders = true;
    if (!text) cells.column_count = 0;
    if (!status && any_text) status = table_scan(source, &cells, add_values, probe);
    reader->pass_mode.gives_remainders = false;
    reader->order = order;
    return status;
}

static int compare_values(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

// Whether at most half of the different values stay apart. Integers that merge are left out, since
// every pass warns of those. It overwrites the values.
static bool loses_resolution(double *values, int64_t rows) {
    int64_t count = 0;
    bool integers = true, warned = false;
    for (int64_t r = 0; r < rows; r++) {
        if (!(fabs(values[r]) <= FLT_MAX)) continue;
        integers &= values[r] == floor(values[r]);
        warned |= integer_merges(values[r]);
        values[count++] = values[r];
    }
    qsort(values, (size_t)count, sizeof *values, compare_values);
    int64_t exact = 1, rounded = 1;
    for (int64_t i = 1; i < count; i++) {
        exact += values[i] - values[i - 1] > NOISE * fabs(values[i]);
        rounded += (float)values[i] != (float)values[i - 1];
    }
    return exact >= 2 * rounded && !(integers && warned);
}

// Collective.
static stave_status examine(const found_cuts *found, const selection *sample, value_probe *probe) {
    const table *source = probe->source;
    TRY(choose_columns(found, probe));
    int64_t most = probe->count;
    TRY(comm_max_host(source->ranks, &most, 1));
    if (!most) return STAVE_OK;
    choose_rows(sample, probe);
    TRY(read_values(probe));
    int64_t first = INT64_MAX, count = 0;
    for (int64_t i = 0; i < probe->count; i++)
        if (loses_resolution(probe->values + i * PROBED_ROWS, probe->row_count) && !count++)
            first = probe->columns[i];
    TRY(comm_min_host(source->ranks, &first, 1));
    TRY(comm_sum_host(source->ranks, &count, 1));
    if (count && comm_rank(source->ranks) == 0)
        comm_warn(source->ranks,
                  "%s: feature %s%s has values so close together, for their size, that float32 "
                  "merges most of them; subtract an offset, such as the smallest value, to keep "
                  "them apart",
                  source->meta.origin, table_quote_column(source, first).text,
                  count > 1 ? ", like later ones," : "");
    return STAVE_OK;
}

stave_status warn_of_lost_resolution(table *source, const found_cuts *found,
                                     const selection *sample) {
    if (source->warnings.resolution_checked) return STAVE_OK;
    source->warnings.resolution_checked = true;
    value_probe probe = {.source = source};
    const stave_status status = examine(found, sample, &probe);
    free(probe.columns);
    free(probe.values);
    return status;
}
