// Hands a fold's margins to the caller's functions, and checks what they give back.
#include "boost/cv/own_functions.h"

#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/random.h"

stave_status own_calls_open(own_calls *calls, const scored_rows *rows) {
    const own_functions *own = &calls->functions;
    const int64_t count = rows->outputs * rows->rows;
    if (own->objective || own->metrics) TRY(ALLOCATE(calls->margins, count));
    return own->objective ? ALLOCATE(calls->derivatives, 2 * count) : STAVE_OK;
}

void own_calls_close(own_calls *calls) {
    free(calls->margins);
    free(calls->derivatives);
}

// Collective, because the caller's function may be.
static stave_status describe_fold(const own_calls *calls, int64_t fold, const trainer *training,
                                  stave_fold *about) {
    const scored_rows *rows = trainer_rows(training, 0);
    *about = (stave_fold){.number = fold,
                          .rows = rows->rows,
                          .outputs = rows->outputs,
                          .folds = calls->fold_of_row,
                          .margins = calls->margins,
                          .model = training->boost.model,
                          .all_rows = &calls->all_rows};
    device_copy(rows->dev, calls->margins, rows->margins,
                (size_t)(rows->outputs * rows->rows) * sizeof *rows->margins);
    return comm_agree(training->ranks, device_wait(rows->dev));
}

static stave_status check_answer(int answer, const char *function) {
    device_reselect();
    return answer ? FAIL(STAVE_ERROR_CALLER, "your %s stopped the cross-validation", function)
                  : STAVE_OK;
}

stave_status own_step(own_calls *calls, int64_t fold, trainer *training) {
    const own_functions *own = &calls->functions;
    if (!own->objective) return trainer_step(training, NULL);
    stave_fold about;
    TRY(describe_fold(calls, fold, training, &about));
    const int64_t count = about.outputs * about.rows;
    double *gradients = calls->derivatives, *hessians = gradients + count;
    memset(gradients, 0, 2 * (size_t)count * sizeof *gradients);
    const int answer = own->objective(own->objective_context, &about, gradients, hessians);
    TRY(comm_agree(training->ranks, check_answer(answer, "objective")));
    return trainer_step(training, &(caller_gradients){gradients, hessians, true, true});
}

static stave_status check_metrics(const stave_metric *metrics, int64_t count) {
    bool any_held_out = false;
    for (int64_t i = 0; metrics && i < count; i++) {
        if (!metrics[i].name || (metrics[i].set != 0 && metrics[i].set != 1))
            return FAIL(STAVE_ERROR_USAGE,
                        "each of your metrics needs a name, and a set of 0 or 1");
        any_held_out |= metrics[i].set == 1;
    }
    return any_held_out
               ? STAVE_OK
               : FAIL(STAVE_ERROR_USAGE, "your metric gave no value for the held-out rows");
}

static uint64_t digest_of(const stave_metric *metrics, int64_t count) {
    uint64_t digest = 0;
    for (const stave_metric *own = metrics; own < metrics + count; own++) {
        digest = random_draw(digest, isnan(own->value) ? 0 : double_bits(own->value));
        digest = random_draw(digest, (uint64_t)(2 * own->set + (own->higher_is_better != 0)));
    }
    return digest;
}

stave_status own_metrics(own_calls *calls, int64_t fold, const trainer *training,
                         const stave_metric **metrics, int64_t *count) {
    const own_functions *own = &calls->functions;
    *metrics = NULL;
    *count = 0;
    if (!own->metrics) return STAVE_OK;
    stave_fold about;
    TRY(describe_fold(calls, fold, training, &about));
    stave_status status =
        check_answer(own->metrics(own->metrics_context, &about, metrics, count), "metric");
    if (!status) status = check_metrics(*metrics, *count);
    const stave_status agreed = comm_agree(training->ranks, status);
    if (agreed || status) return agreed ? agreed : status;
    return comm_check_alike(training->ranks, digest_of(*metrics, *count),
                            "your metrics must have the same values on every rank");
}
