// Warns if labels that differ become equal or inexact when they are read as classes or as float32.
#include "objective/labels/label_precision.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/table/label_spelling.h"
#include "model/exchange.h"
#include "model/link.h"

#define TOLERATED_ERROR 0.005 // as a share of the range of what there is to learn

// The first of the ranks that have the labels gives the warnings.
static bool gives_warnings(const labelled_rows *data) {
    return comm_rank(exchange_of(data->ranks)->ranks_with_labels(data->ranks)) == 0;
}

static stave_status find_merged_words(const table_labels *labels, const double *word_numbers,
                                      char pair[PLACE_BYTES]) {
    uint8_t *paddings;
    TRY(ALLOCATE(paddings, labels->word_count));
    for (int64_t i = 0; i < labels->word_count; i++)
        paddings[i] = label_padding(labels->words[i], labels->words[i] + strlen(labels->words[i]));
    const stave_status status =
        find_merged_labels(word_numbers, paddings, labels->word_count, pair);
    free(paddings);
    return status;
}

stave_status warn_of_merged_classes(const labelled_rows *data, const double *word_numbers,
                                    const double *classes, int64_t count) {
    static const char remedy[] = "to keep such classes apart, put a letter before every label";
    if (!gives_warnings(data)) return STAVE_OK;
    char of_words[PLACE_BYTES] = "";
    if (word_numbers) TRY(find_merged_words(&data->labels, word_numbers, of_words));
    const char *pair = word_numbers ? of_words : data->labels.merged_pair;
    if (*pair)
        comm_warn(data->ranks, "%s: the labels %s are read as one number, and so as one class; %s",
                  data->origin, pair, remedy);
    if (fmax(-classes[0], classes[count - 1]) >= 0x1p53)
        comm_warn(data->ranks,
                  "%s: labels reach 9007199254740992, beyond which float64 lacks the precision to "
                  "tell neighbouring integers apart; %s",
                  data->origin, remedy);
    return STAVE_OK;
}

typedef struct {
    const labelled_rows *data;
    const double *word_numbers;
    bool offset;               // trees learn only what the starting margins leave of the labels
    double least, most, error; // of what they learn, and the largest error of rounding a label
} label_stats;

static void measure_labels(void *context, loop_range range) {
    label_stats *all = context;
    const labelled_rows *data = all->data;
    const double *values = data->labels.values, *word_numbers = all->word_numbers;
    double least = INFINITY, most = -INFINITY, error = 0;
    for (int64_t row = range.begin; row < range.end; row++) {
        if (row_weight(data, row) == 0) continue;
        const double label = word_numbers ? word_numbers[(int64_t)values[row]] : values[row];
        const double rest = all->offset ? label - data->margins[row] : label;
        const double lost = fabs(label - (float)label);
        least = rest < least ? rest : least;
        most = rest > most ? rest : most;
        error = lost > error ? lost : error;
    }
    parallel_lock();
    all->least = fmin(all->least, least);
    all->most = fmax(all->most, most);
    all->error = fmax(all->error, error);
    parallel_unlock();
}

void warn_of_rounded_labels(const labelled_rows *data, const double *word_numbers,
                            const forest *model) {
    if (!gives_warnings(data)) return;
    const bool offset =
        data->margins && model->outputs == 1 && link_of(model->objective) == LINK_IDENTITY;
    label_stats found = {data, word_numbers, offset, INFINITY, -INFINITY, 0};
    parallel_for(threads_for(data), data->rows, GRAIN_CELLS, measure_labels, &found);
    // A range far below the error means constant labels, give or take float64's own rounding.
    const double range = found.most - found.least, error = found.error;
    if (error > TOLERATED_ERROR * range && range > 0x1p-16 * error)
        comm_warn(
            data->ranks,
            "%s: the labels%s span only %.3g, and rounding them to float32 changes them by up "
            "to %.3g; subtract an offset, such as %s, and add it to the predictions",
            data->origin, offset ? " less their starting margins" : "", range, error,
            offset ? "the starting margin" : "their mean");
}
