// Spreads a failure to all ranks, chooses one rank to print it, and ends the job.
//
// Every rank enters one final reduction, either when it announces a failure or when it closes the
// job. If that reduction completes, then every rank is reachable and the job can end cleanly.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/random.h"
#include "comm/job.h"

enum { SUMMARY_FIELDS = sizeof(failure_summary) / sizeof(int64_t) };

// How long a failed rank waits in comm_agree() before it announces its failure instead.
static const double AGREEMENT_SECONDS = 10;
// How long NCCL may take to free a communicator whose ranks are all alive.
static const double NCCL_ENDING_SECONDS = 30;

bool comm_shows_failure(void) {
    return !(status_latest()->flags & FAILURE_SHOWN_ELSEWHERE);
}

void job_forget_failure(void) {
    status_set_flag(FAILURE_SHOWN_ELSEWHERE, false);
}

// Makes the report this thread's latest failure. In a private job every rank prints it, since
// the ranks may not be able to see each other's output.
static stave_status fail_with(const comm *ranks, const failure_report *report) {
    if (ranks->failure.private_cause.status) report = &ranks->failure.private_cause;
    const bool mine =
        report->printer == ranks->rank || report->printer == NO_RANK || ranks->is_private;
    status_set_message("%s", report->message);
    status_set_flag(FAILURE_SHOWN_ELSEWHERE, !mine);
    status_set_flag(FAILURE_NAMES_RANK, report->names_rank);
    return report->status;
}

// The calling thread's latest failure.
static failure_report own_report(int printer, stave_status status) {
    failure_report report = {.printer = printer,
                             .status = status,
                             .names_rank = (status_latest()->flags & FAILURE_NAMES_RANK) != 0};
    (void)snprintf(report.message, sizeof report.message, "%.*s", (int)sizeof report.message - 1,
                   status_message());
    return report;
}

static failure_report with_rank_prefix(const failure_report *report) {
    failure_report named = {
        .printer = report->printer, .status = report->status, .names_rank = true};
    (void)snprintf(named.message, sizeof named.message, "rank %d: %.*s", report->printer,
                   MESSAGE_BYTES - 32, report->message);
    return named;
}

// The calling thread's latest failure, in the form that other ranks may be told. In a private job
// the message could reveal this rank's data, so it is kept here and a general one is sent.
static failure_report public_report(comm *ranks, stave_status status) {
    const failure_report own = own_report(ranks->rank, status);
    if (!ranks->is_private || status == STAVE_ERROR_COMM || status == STAVE_ERROR_DEVICE)
        return own;
    ranks->failure.private_cause = own.names_rank ? own : with_rank_prefix(&own);
    return (failure_report){.printer = ranks->rank,
                            .status = status,
                            .message = "that party failed, and the cause is in its own output"};
}

static failure_summary summarize(int printer, const failure_report *own) {
    uint64_t bits = own->status;
    for (const char *c = own->message; *c; c++) bits = random_draw(bits, (unsigned char)*c);
    const int64_t hash = own->status ? (int64_t)(bits >> 1 | 1) : 0;
    return (failure_summary){.printer = printer, .hash = hash, .negated_hash = -hash};
}

static bool all_failed_alike(const failure_summary *combined) {
    return combined->hash && combined->hash == -combined->negated_hash;
}

static bool nccl_has_ended(comm *ranks) {
    return !ranks->nccl.ending;
}

stave_status job_check(comm *ranks) {
    TRY(comm_check_process(ranks));
    if (!ranks->watchdog.failed) return STAVE_OK;
    nccl_end(&ranks->nccl);
    // NCCL may be about to queue a sum of memory that the caller will now free.
    if (!ranks->failure.interrupted)
        (void)job_wait_at_most(ranks, nccl_has_ended, ranks->grace / 2);
    ranks->failure.interrupted = true;
    const failure_report report =
        ranks->failure.announced ? ranks->failure.outcome : watchdog_report(&ranks->watchdog);
    return fail_with(ranks, &report);
}

stave_status job_begin(comm *ranks, traffic_kind kind, int64_t bytes) {
    TRY(job_check(ranks));
    ranks->failure.agreed_id = 0;
    ranks->watchdog.collectives++;
    ranks->traffic_totals[kind].calls++;
    ranks->traffic_totals[kind].bytes += bytes;
    return STAVE_OK;
}

// ---- Agreement ----

typedef struct {
    message_request request;
    const failure_report *own;
    double deadline;
} agreement;

// A failed rank does not wait long for ranks that are slow, or are in some other collective.
static stave_status probe_agreement(comm *ranks, void *subject, bool *done) {
    agreement *pending = subject;
    TRY(job_probe_request(ranks, &pending->request, done));
    if (*done || !pending->own->status || clock_seconds() < pending->deadline) return STAVE_OK;
    status_set_message("%s", pending->own->message);
    status_set_flag(FAILURE_NAMES_RANK, pending->own->names_rank);
    return pending->own->status;
}

stave_status comm_agree(comm *ranks, stave_status status) {
    if (ranks->size == 1) return status;
    if (!ranks->failure.announced) ranks->failure.private_cause.status = STAVE_OK;
    const failure_report own =
        status ? own_report(ranks->rank, status) : (failure_report){.printer = NO_RANK};
    failure_report report = status ? public_report(ranks, status) : own;
    TRY(job_begin(ranks, TRAFFIC_SETUP, sizeof(failure_summary)));
    failure_summary combined = summarize(report.printer, &report);
    agreement pending = {.own = &own,
                         .deadline = clock_seconds() +
                                     fmin(AGREEMENT_SECONDS, ranks->watchdog.timeout / 2)};
    memcpy(ranks->messages.outgoing, &combined, sizeof combined);
    const message_channel channel = ranks->messages.channels[CHANNEL_AGREEMENT];
    const int code =
        channel.ops->reduce(channel, ranks->messages.outgoing, ranks->messages.incoming,
                            SUMMARY_FIELDS, REDUCE_MIN, &pending.request);
    TRY(comm_announce(ranks, message_status(channel, code)));
    TRY(job_await(ranks, probe_agreement, &pending));
    memcpy(&combined, ranks->messages.incoming, sizeof combined);
    if (combined.printer == NO_RANK) return STAVE_OK;

    TRY(comm_broadcast(ranks, UNPADDED(&report), sizeof report, (int)combined.printer));
    if (!all_failed_alike(&combined)) report = with_rank_prefix(&report);
    status = fail_with(ranks, &report);
    ranks->failure.agreed_id = status_latest()->id;
    return status;
}

// ---- The final reduction ----

static void start_final_reduction(comm *ranks, failure_summary mine) {
    if (ranks->last.started || !ranks->watchdog.connected) return;
    ranks->last.mine = mine;
    const message_channel channel = ranks->messages.channels[CHANNEL_WATCHDOG];
    ranks->last.started = !channel.ops->reduce(channel, &ranks->last.mine, &ranks->last.combined,
                                               SUMMARY_FIELDS, REDUCE_MIN, &ranks->last.request);
}

static bool final_reduction_is_done(comm *ranks) {
    bool complete;
    if (ranks->last.started && !ranks->last.finished &&
        !message_test(&ranks->last.request, &complete))
        ranks->last.finished = complete;
    return ranks->last.finished;
}

static bool has_printer(comm *ranks) {
    watchdog_relay(&ranks->watchdog);
    return watchdog_report(&ranks->watchdog).printer != NO_RANK;
}

// The final reduction has chosen the rank that prints, and that rank's report has arrived.
static bool printer_is_chosen(comm *ranks) {
    watchdog_relay(&ranks->watchdog);
    return final_reduction_is_done(ranks) &&
           watchdog_report(&ranks->watchdog).printer <= ranks->last.combined.printer;
}

static bool is_drained(comm *ranks) {
    return watchdog_drained(&ranks->watchdog);
}

// Spreads the first failure that this rank knows of, and gives the others time to enter the final
// reduction.
static void spread_failure(comm *ranks, const failure_report *own) {
    watchdog_relay(&ranks->watchdog);
    failure_report offer = watchdog_report(&ranks->watchdog);
    const bool first = !offer.status, offers_to_print = offer.printer == NO_RANK;
    if (first) offer = with_rank_prefix(own);
    offer.printer = ranks->rank;
    start_final_reduction(ranks, summarize(offers_to_print ? ranks->rank : NO_RANK, own));
    // Ranks that are about to meet the same failure by themselves get a moment to do so.
    if (first) (void)job_wait_at_most(ranks, final_reduction_is_done, ranks->grace / 8);
    if (offers_to_print) watchdog_raise(&ranks->watchdog, &offer);
    nccl_end(&ranks->nccl);
    (void)job_wait_at_most(ranks, printer_is_chosen, ranks->grace);
}

static bool is_agreed_failure(const comm *ranks) {
    return ranks->failure.agreed_id && ranks->failure.agreed_id == status_latest()->id;
}

stave_status comm_announce(comm *ranks, stave_status status) {
    comm_warn_of_threads(ranks);
    if (status && ranks->session) ranks->on_failure(ranks->session);
    if (!status || ranks->size == 1 || is_agreed_failure(ranks)) return status;
    TRY(job_check_mpi(ranks));
    if (!ranks->failure.announced) {
        ranks->failure.announced = true;
        const failure_report own =
            ranks->failure.interrupted ? (failure_report){0} : public_report(ranks, status);
        spread_failure(ranks, &own);
        ranks->failure.outcome = watchdog_report(&ranks->watchdog);
        if (ranks->last.finished && all_failed_alike(&ranks->last.combined))
            ranks->failure.outcome = own_report(ranks->failure.outcome.printer, status);
    }
    return fail_with(ranks, &ranks->failure.outcome);
}

static stave_status probe_final_reduction(comm *ranks, void *subject, bool *done) {
    *done = final_reduction_is_done(ranks) && ranks->last.combined.printer == NO_RANK;
    return STAVE_OK;
}

static stave_status await_all_closing(comm *ranks) {
    ranks->watchdog.closing = true;
    if (ranks->nccl.handle) TRY(comm_wait(ranks));
    start_final_reduction(ranks, summarize(NO_RANK, &(failure_report){0}));
    return job_await(ranks, probe_final_reduction, NULL);
}

bool job_leave(comm *ranks) {
    const failure_record earlier = *status_latest();
    if (!ranks->failure.announced) {
        ranks->failure.agreed_id = 0;
        const stave_status status = await_all_closing(ranks);
        // Closing returns no status, so it is better that a rank still at work shows the failure.
        if (status) (void)job_wait_at_most(ranks, has_printer, ranks->grace / 2);
        if (comm_announce(ranks, status) && comm_shows_failure())
            comm_warn(ranks, "%s", status_message());
        status_restore(&earlier);
    }
    if (ranks->failure.announced) {
        // The first process to exit ends the rest, so the rank that prints is given time to do so.
        const bool printer = ranks->failure.outcome.printer == ranks->rank;
        (void)job_wait_at_most(ranks, final_reduction_is_done,
                               printer ? ranks->grace / 4 : ranks->grace);
    }
    watchdog_stop(&ranks->watchdog);
    nccl_end(&ranks->nccl);
    if (!ranks->last.finished) {
        if (!ranks->messages.about.are_threads) world_abort_at_exit(ranks->failure.outcome.status);
        return false;
    }
    const bool drained =
        !ranks->failure.announced && job_wait_at_most(ranks, is_drained, ranks->grace);
    return job_wait_at_most(ranks, nccl_has_ended, NCCL_ENDING_SECONDS) && drained;
}
