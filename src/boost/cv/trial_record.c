// Averages the folds' metrics, and finds a trial's best round.
#include "boost/cv/trial_record.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static const stave_metric *metric_at(fold_metrics found, int64_t index) {
    return index < found.built_in_count ? &found.built_in[index]
                                        : &found.own[index - found.built_in_count];
}

stave_status trial_record_open(trial_record *record, const stave_options *options, int64_t folds,
                               fold_metrics first) {
    const int64_t count = first.built_in_count + first.own_count;
    TRY(ALLOCATE(record->metrics, 2 * count));
    TRY(ALLOCATE(record->by_fold, 2 * count * folds));
    TRY(ALLOCATE(record->names, count));
    stave_trial *about = &record->about;
    about->folds = folds;
    about->rounds = options->rounds;
    about->metric_count = count;
    about->metrics = record->metrics;
    about->best_metrics = record->metrics + count;
    int64_t watched = -1;
    for (int64_t i = 0; i < count; i++) {
        const stave_metric *own = metric_at(first, i);
        TRY(host_copy_text(&record->names[i], own->name));
        if (own->set && (watched < 0 || !options->first_metric_only)) watched = i;
    }
    for (int64_t i = 0; i < 2 * count; i++) {
        const stave_metric *own = metric_at(first, i % count);
        record->metrics[i] = (stave_cv_metric){.name = record->names[i % count],
                                               .by_fold = record->by_fold + i * folds,
                                               .held_out = own->set > 0,
                                               .higher_is_better = own->higher_is_better,
                                               .watched = i % count == watched};
    }
    return STAVE_OK;
}

void trial_record_clear(trial_record *record) {
    for (int64_t i = 0; i < record->about.metric_count; i++) free(record->names[i]);
    free((void *)record->names);
    free((void *)record->values);
    free(record->metrics);
    free(record->by_fold);
}

stave_status trial_record_fold(trial_record *record, int64_t fold, fold_metrics found) {
    const int64_t count = record->about.metric_count;
    bool same = found.built_in_count + found.own_count == count;
    for (int64_t i = 0; same && i < count; i++) {
        const stave_metric *own = metric_at(found, i);
        same =
            !strcmp(own->name, record->names[i]) && (own->set > 0) == record->metrics[i].held_out;
        record->by_fold[i * record->about.folds + fold] = own->value;
    }
    return same ? STAVE_OK
                : FAIL(STAVE_ERROR_USAGE,
                       "your metrics must have the same names for every fold and round");
}

static void average(stave_cv_metric *own, int64_t folds) {
    double sum = 0, squares = 0;
    for (int64_t fold = 0; fold < folds; fold++) sum += own->by_fold[fold];
    own->mean = sum / (double)folds;
    for (int64_t fold = 0; fold < folds; fold++)
        squares += (own->by_fold[fold] - own->mean) * (own->by_fold[fold] - own->mean);
    own->deviation = sqrt(squares / (double)folds);
}

// Compares the watched metric of two lists. A tie is not better, and NaN is the worst value.
static bool is_better(const stave_cv_metric *a, const stave_cv_metric *b) {
    while (!a->watched) a++;
    while (!b->watched) b++;
    if (isnan(b->mean)) return !isnan(a->mean);
    return a->higher_is_better ? a->mean > b->mean : a->mean < b->mean;
}

bool trial_is_better(const trial_record *a, const trial_record *b) {
    return is_better(a->about.best_metrics, b->about.best_metrics);
}

static void keep_round(trial_record *record) {
    const int64_t count = record->about.metric_count, values = count * record->about.folds;
    record->about.best_round = record->about.round;
    memcpy(record->by_fold + values, record->by_fold, (size_t)values * sizeof *record->by_fold);
    for (int64_t i = 0; i < count; i++) {
        record->metrics[count + i].mean = record->metrics[i].mean;
        record->metrics[count + i].deviation = record->metrics[i].deviation;
    }
}

void trial_record_round(trial_record *record, int64_t patience) {
    stave_trial *about = &record->about;
    for (int64_t i = 0; i < about->metric_count; i++) average(&record->metrics[i], about->folds);
    about->round++;
    if (!patience || about->round == 1 || is_better(about->metrics, about->best_metrics))
        keep_round(record);
    about->finished =
        about->round >= about->rounds || (patience && about->round - about->best_round >= patience);
}
