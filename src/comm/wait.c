// Waits for other ranks. Every wait polls, so that a failure can interrupt it.
#include <math.h>

#include "base/clock.h"
#include "comm/job.h"

// A wait first spins, in case the answer comes at once. It then yields, so that a rank which shares
// this core can reach the collective. Finally it sleeps, each time for at most 1/64 of the wait so
// far.
static const double SPIN_SECONDS = 5e-6, YIELD_SECONDS = 5e-3, LONGEST_SLEEP = 1e-3;

static void back_off(double waited) {
    if (waited < SPIN_SECONDS) return;
    if (waited < YIELD_SECONDS) {
        sched_yield();
        return;
    }
    const struct timespec delay = {.tv_nsec = (long)(1e9 * fmin(waited / 64, LONGEST_SLEEP))};
    nanosleep(&delay, NULL);
}

bool job_wait_at_most(comm *ranks, bool (*is_done)(comm *), double seconds) {
    const double start = clock_seconds();
    while (!is_done(ranks)) {
        const double waited = clock_seconds() - start;
        if (waited > seconds) return false;
        back_off(waited);
    }
    return true;
}

// Without heartbeats a slow rank cannot be told from a dead one.
static stave_status check_plain_deadline(comm *ranks, double waited) {
    if (waited < YIELD_SECONDS) return STAVE_OK;
    watchdog_relay(&ranks->watchdog);
    if (waited < ranks->watchdog.timeout) return STAVE_OK;
    return FAIL(STAVE_ERROR_COMM,
                "waited %.1f s for the other ranks: one has stopped, or needs a longer timeout",
                waited);
}

stave_status job_await(comm *ranks, probe_fn probe, void *subject) {
    const double start = clock_seconds();
    stave_status status = STAVE_OK;
    bool done = false;
    ranks->watchdog.waits++;
    while (!status && !ranks->watchdog.failed) {
        status = probe(ranks, subject, &done);
        if (status || done) break;
        const double waited = clock_seconds() - start;
        if (!ranks->watchdog.threaded) status = check_plain_deadline(ranks, waited);
        back_off(waited);
    }
    ranks->watchdog.waits++;
    // Even if it is done: a sum that a failure aborted leaves the stream idle too.
    TRY(job_check(ranks));
    return comm_announce(ranks, status);
}

stave_status job_probe_request(comm *ranks, void *request, bool *done) {
    return message_status(ranks->messages.channels[0], message_test(request, done));
}

stave_status job_finish(comm *ranks, int code, message_request *request) {
    TRY(comm_announce(ranks, message_status(ranks->messages.channels[0], code)));
    return job_await(ranks, job_probe_request, request);
}
