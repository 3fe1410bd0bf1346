// Row sampling, by bagging or GOSS. A row that is left out gets a gradient and hessian of zero.
#pragma once

#include "base/random.h"
#include "boost/quantiles.h"
#include "objective/objective.h"

BEGIN_C

typedef struct {
    uint64_t key;         // for the round's random numbers
    double probability;   // that a row is drawn, unless GOSS keeps it for its size
    double amplification; // the factor on a drawn row's gradients
    // For GOSS: each row's size_of_row(), and the size above which rows are always kept. Without
    // GOSS, `sizes` is NULL.
    uint32_t *sizes;
    quantile_search threshold;
} row_sample;

// `weighted_rows` is the number of rows of weight above zero. Device memory belongs to `owner`.
stave_status sampling_open(row_sample *sample, device *dev, const void *owner,
                           const stave_options *options, int64_t rows, int64_t weighted_rows);
// Queues the sampling of the gradients of a round, counted from 0. Those that remain are added to
// the pass's summary.
void sampling_queue(row_sample *sample, device *dev, const gradient_pass *pass,
                    const stave_options *options, int64_t round);

typedef struct {
    // Queues size_of_row() for every row.
    void (*measure)(device *dev, const gradient_pass *pass, uint32_t *sizes);
    // Queues sample_row() for every row.
    void (*apply)(device *dev, const gradient_pass *pass, const row_sample *sample);
} sampling_ops;

extern const sampling_ops sampling_cpu, sampling_cuda;

SHARED bool leaves_rows_out(const row_sample *sample) {
    return sample->probability < 1;
}

// What GOSS orders rows by, as a key: the sum of |gradient * hessian|. Rows of weight zero come
// below all others.
SHARED uint32_t size_of_row(const gradient_pass *pass, int64_t row) {
    double size = 0;
    for (int64_t k = 0; k < pass->outputs; k++) {
        const gradient value = pass->gradients[k * pass->rows + row];
        size += fabs((double)value.g * value.h);
    }
    // The square root keeps the order, and stays within the range of a float.
    return pass->gradients[row].h > 0 ? ordered_key(saturate(sqrt(size))) : 0;
}

SHARED double sample_factor(const row_sample *sample, int64_t row) {
    const uint64_t draw = random_draw(sample->key, (uint64_t)row);
    if (sample->sizes) {
        const quantile *cutoff = sample->threshold.found;
        if (sample->sizes[row] > cutoff->key) return 1;
        // Of the rows that tie at the threshold, a random draw picks as many as are still needed.
        const uint64_t remaining = cutoff->tied - cutoff->need + 1;
        if (sample->sizes[row] == cutoff->key && (draw >> 32) * cutoff->tied >> 32 < remaining)
            return 1;
    }
    return (uint32_t)draw * 0x1p-32 < sample->probability ? sample->amplification : 0;
}

// Applies the sample to a row's gradients, and records the results in the summary.
SHARED void sample_row(const gradient_pass *pass, const row_sample *sample, int64_t row,
                       gradient_summary *summary) {
    const double factor = leaves_rows_out(sample) ? sample_factor(sample, row) : 1;
    for (int64_t k = 0, at = row; k < pass->outputs; k++, at += pass->rows) {
        gradient value = {0, 0};
        if (factor > 0) {
            value.g = saturate(pass->gradients[at].g * factor);
            value.h = saturate(pass->gradients[at].h * factor);
        }
        if (factor != 1) pass->gradients[at] = value;
        const gradient hessian = {value.h, 0};
        range_note(&summary->range, value);
        range_note(&summary->hessians, hessian);
    }
}

END_C
