// How ranks come to share a failure, choose one of them to show it, and leave the job.
//
// Every rank votes once, in a last collective: when it announces a failure or else when it closes
// the job. If the votes are counted, all ranks are in reach and the job ends tidily.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/random.h"
#include "comm/job.h"

enum { BALLOT_FIELDS = sizeof(ballot) / sizeof(int64_t) };

// How long a failed rank waits in comm_agree() before it announces its failure instead.
static const double AGREEMENT_SECONDS = 10;
// How long NCCL may take to free a communicator whose ranks are all alive.
static const double NCCL_ENDING_SECONDS = 30;

static _Thread_local char shown_elsewhere[MESSAGE_BYTES];

// Callers add to a message's trail, so it is known again by what it holds.
static bool message_holds(const char *text) {
    return *text && strstr(status_message(), text);
}

bool comm_shows_failure(void) {
    return !message_holds(shown_elsewhere);
}

void job_forget_failure(void) {
    *shown_elsewhere = '\0';
}

// Parties may not see each other's output, so each shows what it knows.
static stave_status fail_with(const comm *ranks, const notice *news) {
    if (ranks->secret.status) news = &ranks->secret;
    const bool mine = news->speaker == ranks->rank || news->speaker == NOBODY || ranks->federated;
    (void)snprintf(shown_elsewhere, sizeof shown_elsewhere, "%s", mine ? "" : news->message);
    return FAIL(news->status, "%s", news->message);
}

// The calling thread's latest failure.
static notice own_notice(int speaker, stave_status status) {
    notice news = {.speaker = speaker, .status = status};
    (void)snprintf(news.message, sizeof news.message, "%s", status_message());
    return news;
}

static notice with_rank(const notice *news) {
    notice named = {.speaker = news->speaker, .status = news->status};
    (void)snprintf(named.message, sizeof named.message, "rank %d: %.*s", news->speaker,
                   MESSAGE_BYTES - 32, news->message);
    return named;
}

// The calling thread's latest failure, as other ranks may hear it.
static notice public_notice(comm *ranks, stave_status status) {
    const notice own = own_notice(ranks->rank, status);
    if (!ranks->federated || status == STAVE_ERROR_COMM || status == STAVE_ERROR_DEVICE) return own;
    ranks->secret = strncmp(own.message, "rank ", strlen("rank ")) ? with_rank(&own) : own;
    return (notice){.speaker = ranks->rank,
                    .status = status,
                    .message = "that party failed, and the cause is in its own output"};
}

static ballot ballot_of(int speaker, const notice *own) {
    uint64_t hash = own->status;
    for (const char *c = own->message; *c; c++) hash = random_draw(hash, (unsigned char)*c);
    const int64_t digest = own->status ? (int64_t)(hash >> 1 | 1) : 0;
    return (ballot){.speaker = speaker, .digest = digest, .negated = -digest};
}

static bool all_alike(const ballot *tally) {
    return tally->digest && tally->digest == -tally->negated;
}

static bool is_rid_of_nccl(comm *ranks) {
    return !ranks->nccl.ending;
}

stave_status job_check(comm *ranks) {
    TRY(comm_check_process(ranks));
    if (!ranks->guard.alarm) return STAVE_OK;
    nccl_end(&ranks->nccl);
    // NCCL may be about to queue a sum of memory that the caller will now free.
    if (!ranks->interrupted) (void)job_linger(ranks, is_rid_of_nccl, ranks->grace / 2);
    ranks->interrupted = true;
    const notice news = ranks->announced ? ranks->outcome : watch_notice(&ranks->guard);
    return fail_with(ranks, &news);
}

stave_status job_begin(comm *ranks, traffic_kind kind, int64_t bytes) {
    TRY(job_check(ranks));
    *ranks->agreed = '\0';
    ranks->guard.collectives++;
    ranks->accounts[kind].calls++;
    ranks->accounts[kind].bytes += bytes;
    return STAVE_OK;
}

// ---- Agreement ----

typedef struct {
    MPI_Request request;
    const notice *own;
    double deadline;
} agreement;

// A failed rank does not wait long for ranks that are slow, or are in some other collective.
static stave_status probe_agreement(comm *ranks, void *subject, bool *done) {
    agreement *pending = subject;
    TRY(job_probe_request(ranks, &pending->request, done));
    if (*done || !pending->own->status || clock_seconds() < pending->deadline) return STAVE_OK;
    return FAIL(pending->own->status, "%s", pending->own->message);
}

stave_status comm_agree(comm *ranks, stave_status status) {
    if (ranks->size == 1) return status;
    if (!ranks->announced) ranks->secret.status = STAVE_OK;
    const notice own = status ? own_notice(ranks->rank, status) : (notice){.speaker = NOBODY};
    notice news = status ? public_notice(ranks, status) : own;
    TRY(job_begin(ranks, TRAFFIC_SETUP, sizeof(ballot)));
    ballot tally = ballot_of(news.speaker, &news);
    agreement pending = {.own = &own,
                         .deadline =
                             clock_seconds() + fmin(AGREEMENT_SECONDS, ranks->guard.patience / 2)};
    memcpy(ranks->outgoing, &tally, sizeof tally);
    const int code = MPI_Iallreduce(ranks->outgoing, ranks->incoming, BALLOT_FIELDS, MPI_INT64_T,
                                    MPI_MIN, ranks->channels[CHANNEL_AGREEMENT], &pending.request);
    TRY(comm_announce(ranks, mpi_status(code)));
    TRY(job_await(ranks, probe_agreement, &pending));
    memcpy(&tally, ranks->incoming, sizeof tally);
    if (tally.speaker == NOBODY) return STAVE_OK;

    TRY(comm_broadcast(ranks, UNPADDED(&news), sizeof news, (int)tally.speaker));
    if (!all_alike(&tally)) news = with_rank(&news);
    status = fail_with(ranks, &news);
    (void)snprintf(ranks->agreed, sizeof ranks->agreed, "%s", status_message());
    return status;
}

// ---- The last collective ----

static void vote(comm *ranks, ballot mine) {
    if (ranks->voted || !ranks->guard.connected) return;
    ranks->vote = mine;
    ranks->voted = MPI_Iallreduce(&ranks->vote, &ranks->tally, BALLOT_FIELDS, MPI_INT64_T, MPI_MIN,
                                  ranks->channels[CHANNEL_WATCH], &ranks->voting) == MPI_SUCCESS;
}

static bool is_counted(comm *ranks) {
    int complete = 0;
    if (ranks->voted && !ranks->counted &&
        MPI_Test(&ranks->voting, &complete, MPI_STATUS_IGNORE) == MPI_SUCCESS)
        ranks->counted = complete;
    return ranks->counted;
}

static bool has_speaker(comm *ranks) {
    watch_relay(&ranks->guard);
    return watch_notice(&ranks->guard).speaker != NOBODY;
}

// All ranks have voted, and the notice of the one that they chose has come.
static bool is_settled(comm *ranks) {
    watch_relay(&ranks->guard);
    return is_counted(ranks) && watch_notice(&ranks->guard).speaker <= ranks->tally.speaker;
}

static bool is_drained(comm *ranks) {
    return watch_drained(&ranks->guard);
}

// Spreads the first failure that this rank knows of, and gives the others a while to vote.
static void settle(comm *ranks, const notice *own) {
    watch_relay(&ranks->guard);
    notice offer = watch_notice(&ranks->guard);
    const bool first = !offer.status, offering = offer.speaker == NOBODY;
    if (first) offer = with_rank(own);
    offer.speaker = ranks->rank;
    vote(ranks, ballot_of(offering ? ranks->rank : NOBODY, own));
    // Ranks that are about to meet the same failure by themselves get a moment to do so.
    if (first) (void)job_linger(ranks, is_counted, ranks->grace / 8);
    if (offering) watch_raise(&ranks->guard, &offer);
    nccl_end(&ranks->nccl);
    (void)job_linger(ranks, is_settled, ranks->grace);
}

stave_status comm_announce(comm *ranks, stave_status status) {
    comm_warn_of_threads(ranks);
    if (!status || ranks->size == 1 || message_holds(ranks->agreed)) return status;
    TRY(job_check_mpi());
    if (!ranks->announced) {
        ranks->announced = true;
        const notice own = ranks->interrupted ? (notice){0} : public_notice(ranks, status);
        settle(ranks, &own);
        ranks->outcome = watch_notice(&ranks->guard);
        if (ranks->counted && all_alike(&ranks->tally))
            ranks->outcome = own_notice(ranks->outcome.speaker, status);
    }
    return fail_with(ranks, &ranks->outcome);
}

static stave_status probe_votes(comm *ranks, void *subject, bool *done) {
    *done = is_counted(ranks) && ranks->tally.speaker == NOBODY;
    return STAVE_OK;
}

static stave_status await_all_closing(comm *ranks) {
    ranks->guard.closing = true;
    if (ranks->nccl.handle) TRY(comm_wait(ranks));
    vote(ranks, ballot_of(NOBODY, &(notice){0}));
    return job_await(ranks, probe_votes, NULL);
}

bool job_leave(comm *ranks) {
    const notice kept = own_notice(NOBODY, STAVE_OK);
    if (!ranks->announced) {
        *ranks->agreed = '\0';
        const stave_status status = await_all_closing(ranks);
        // Closing returns no status, so it is better that a rank still at work shows the failure.
        if (status) (void)job_linger(ranks, has_speaker, ranks->grace / 2);
        if (comm_announce(ranks, status) && comm_shows_failure())
            comm_warn(ranks, "%s", status_message());
        status_set_message("%s", kept.message);
    }
    if (ranks->announced) {
        // The first process to exit ends the rest, so the speaker is given time to speak.
        const bool speaker = ranks->outcome.speaker == ranks->rank;
        (void)job_linger(ranks, is_counted, speaker ? ranks->grace / 4 : ranks->grace);
    }
    watch_stop(&ranks->guard);
    nccl_end(&ranks->nccl);
    if (!ranks->counted) {
        world_strand(ranks->outcome.status);
        return false;
    }
    const bool drained = !ranks->announced && job_linger(ranks, is_drained, ranks->grace);
    return job_linger(ranks, is_rid_of_nccl, NCCL_ENDING_SECONDS) && drained;
}
