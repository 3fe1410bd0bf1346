// Draws the rows that cuts are chosen from. The draw depends on row numbers and weights alone, so a
// column gets the same cuts on any rank, beside any other columns, from any file format.
#include "data/bin/sample_rows.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"

enum { COPIES_PER_ROW = 4 }; // a weighted sample is at most this many times as long as its table

void drawn_rows_clear(drawn_rows *sample) {
    free(sample->rows);
    free(sample->first_copy);
    *sample = (drawn_rows){0};
}

static int64_t usable_rows(const labelled_rows *meta, int64_t rows) {
    int64_t usable = rows;
    for (int64_t row = 0; meta->weights && row < rows; row++) usable -= meta->weights[row] == 0;
    return usable;
}

// Divides the rows that have any weight into equal stretches, and draws one row from each.
stave_status sample_evenly(const labelled_rows *meta, int64_t rows, int bins, drawn_rows *sample) {
    const int64_t usable = usable_rows(meta, rows), count = sample_size(usable, bins);
    const float *weights = usable < rows ? meta->weights : NULL;
    if (!usable)
        return FAIL(STAVE_ERROR_INPUT, "%s has no rows%s", meta->origin,
                    rows ? " with a weight above zero" : "");
    *sample = (drawn_rows){.count = count, .shape = {(int)count, bins, count < usable}};
    if (count == rows) return STAVE_OK;
    TRY(ALLOCATE(sample->rows, count));
    const uint64_t key = random_key(0, RANDOM_CUT_SAMPLE, 0);
    for (int64_t i = 0, row = -1, passed = 0, end = 0; i < count; i++) {
        const int64_t begin = end;
        end = (i + 1) * usable / count;
        const int64_t drawn = begin + (int64_t)(random_draw(key, i) % (uint64_t)(end - begin));
        while (weights && passed <= drawn) passed += weights[++row] != 0;
        sample->rows[i] = weights ? row : drawn;
    }
    return STAVE_OK;
}

bool weights_differ(const labelled_rows *meta, int64_t rows) {
    float seen = 0;
    for (int64_t row = 0; meta->weights && row < rows; row++) {
        if (meta->weights[row] == 0) continue;
        if (seen > 0 && meta->weights[row] != seen) return true;
        seen = meta->weights[row];
    }
    return false;
}

// A row can fill only one bin, so a weight above one bin's share of the total would waste the
// sample. Returns the largest weight that counts.
static double weight_limit(const float *weights, int64_t rows, int bins) {
    double limit = INFINITY;
    for (int64_t limited = -1;;) {
        double rest = 0;
        int64_t above = 0;
        for (int64_t row = 0; row < rows; row++) {
            above += weights[row] > limit;
            rest += weights[row] > limit ? 0 : weights[row];
        }
        if (above <= limited || above >= bins || rest == 0) return limit;
        limited = above;
        limit = rest / (double)(bins - above);
    }
}

// Unlike fmin(), this is inlined.
static double at_most(double weight, double limit) {
    return weight < limit ? weight : limit;
}

// Lays the rows' weights end to end, divides them into equal stretches, and draws a point in each.
// If the weights are small whole numbers, a stretch has length 1, so a row of weight 3 is drawn
// exactly 3 times.
stave_status sample_by_weight(const labelled_rows *meta, int64_t rows, int bins,
                              drawn_rows *sample) {
    const float *weights = meta->weights;
    int64_t size = sample_size(COPIES_PER_ROW * usable_rows(meta, rows), bins);
    double total = 0, limit = INFINITY;
    bool whole = true;
    float largest = 0;
    for (int64_t row = 0; row < rows; row++) {
        total += weights[row];
        whole = whole && weights[row] == floorf(weights[row]);
        largest = weights[row] > largest ? weights[row] : largest;
    }
    if (whole && total <= (double)size) {
        size = (int64_t)total;
    } else if (largest > total / bins) {
        limit = weight_limit(weights, rows, bins);
        total = 0;
        for (int64_t row = 0; row < rows; row++) total += at_most(weights[row], limit);
    }
    *sample = (drawn_rows){.shape = {(int)size, bins, false}};
    TRY(ALLOCATE(sample->rows, min_i64(size, rows)));
    TRY(ALLOCATE(sample->first_copy, min_i64(size, rows) + 1));
    const uint64_t key = random_key(0, RANDOM_CUT_SAMPLE, 3);
    double passed = 0;
    for (int64_t i = 0, row = -1; i < size; i++) {
        const double within = (double)(random_draw(key, i) >> 44) * 0x1p-20;
        const double point = ((double)i + within) * (total / (double)size);
        const int64_t before = row;
        while (passed <= point && row + 1 < rows) passed += at_most(weights[++row], limit);
        if (row != before) sample->rows[sample->count++] = row;
        sample->first_copy[sample->count] = (int32_t)i + 1;
    }
    return STAVE_OK;
}
