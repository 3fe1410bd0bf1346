// Sends and receives a link's messages, keeps it alive, and closes it.
#include "federated/link/link.h"

#include <linux/sockios.h>
#include <math.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/fork.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "federated/link/connection.h"

// A long message is encrypted, and is given memory, this much at a time.
enum { CHUNK_BYTES = 1 << 18, SHORT_BODY_BYTES = 1 << 13 };
// How long a link that has failed waits to deliver its last bytes.
static const double FAILED_LINGER_SECONDS = 1;

struct party_link {
    char name[ADDRESS_BYTES + 32];
    int forks; // fork_depth() when it was made
    pthread_t keep_alive_thread;
    atomic_bool cancelled;

    stave_status failure; // the first, which all later calls return
    char failure_text[MESSAGE_BYTES];
    bool failure_reported, awaits_reply;
    link_traffic traffic;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t closing_changed;
    connection *wire;
    bool closing;
    bool in_message; // one is partly written, so nothing else may be
};

// ---- Failures ----

// Records the thread's failure as the link's.
static stave_status keep_failure(party_link *link, stave_status status) {
    if (!status || link->failure) return status;
    link->failure = status;
    (void)snprintf(link->failure_text, sizeof link->failure_text, "%s", status_message());
    return status;
}

// The same for a message that lacks its subject.
static stave_status blame_peer(party_link *link, stave_status status) {
    return status ? keep_failure(link, FAIL(status, "%s %s", link->name, status_message()))
                  : STAVE_OK;
}

static stave_status check_usable(party_link *link) {
    if (link->forks != fork_depth())
        return FAIL(STAVE_ERROR_USAGE,
                    "a forked process cannot use its parent's links; " FORK_REMEDY);
    if (link->failure) return FAIL(link->failure, "%s", link->failure_text);
    if (!link->cancelled) return STAVE_OK;
    return keep_failure(link, FAIL(STAVE_ERROR_CALLER, "the link to %s was stopped", link->name));
}

static stave_status describe_peer_failure(failure_reason reason) {
    static const char *const sentences[FAILURE_REASONS] = {
        [FAILURE_PRIVATE] = "failed, and the cause is in its own output",
        [FAILURE_BAD_MESSAGE] = "refused a message from this end as malformed, too long or out "
                                "of order; check that both run the same command and release",
        [FAILURE_OTHER_PARTY] = "stopped, because another of the parties failed",
        [FAILURE_NO_HOLDER] = "found that no party has the labels; give one party --label",
        [FAILURE_TWO_HOLDERS] = "found that two parties have labels; there must be one label "
                                "holder, so give only one party --label",
        [FAILURE_NO_OVERLAP] = "found that no ID is in every party's table, so the overlap is "
                               "empty; IDs must be spelt alike, leading zeros and letter case too",
        [FAILURE_OTHER_TRAINING] = "has a part of the model from another training",
        [FAILURE_BUSY] = "has too many connections; try again later",
        [FAILURE_OTHER_CHECKPOINT] = "has no checkpoint that fits this party's; all parties must "
                                     "resume the same training, with --checkpoint and --resume"};
    return FAIL(STAVE_ERROR_COMM, "%s", sentences[reason]);
}

// The lock is held. Parses what has come, and fails if that is a failure.
static stave_status read_frames(connection *wire) {
    const stave_status status = connection_read_frames(wire);
    if (status && wire->cut)
        return FAIL(status, "closed the connection %s",
                    wire->frames.filled ? "in the middle of a message"
                                        : "without warning: it was stopped, or the network failed");
    TRY(status);
    if (wire->frames.stage == FRAME_PEER_FAILED) return describe_peer_failure(wire->frames.reason);
    if (wire->peer_closed && wire->frames.filled)
        return FAIL(STAVE_ERROR_COMM, "closed the connection in the middle of a message");
    return STAVE_OK;
}

// The same where the peer must not have left.
static stave_status expect_peer(connection *wire) {
    TRY(read_frames(wire));
    if (!wire->peer_closed) return STAVE_OK;
    return FAIL(STAVE_ERROR_COMM, "closed the link before the work was done; see its own output");
}

void link_report_failure(party_link *link, failure_reason reason) {
    if (link->failure_reported || link->forks != fork_depth()) return;
    link->failure_reported = true;
    const failure_record kept = *status_latest();
    message notice = {0};
    frame_put_header(&notice, MESSAGE_FAILURE, sizeof(uint32_t));
    message_put_u32(&notice, reason);
    pthread_mutex_lock(&link->lock);
    // A notice cannot go inside a message, so the peer then learns only that the message was cut.
    if (link->in_message) (void)shutdown(link->wire->socket, SHUT_WR);
    if (!link->in_message) (void)connection_write_message(link->wire, &notice);
    (void)connection_flush(link->wire);
    pthread_mutex_unlock(&link->lock);
    message_free(&notice);
    status_restore(&kept);
}

// ---- Waiting ----

typedef enum { STEP_BLOCKED, STEP_MOVED, STEP_DONE } step_result;
// Does some of an operation, with the lock held. A failure's message lacks its subject.
typedef stave_status (*step_fn)(party_link *link, void *context, step_result *result);

// Repeats a step until it is done, or until nothing has moved or come for the timeout.
static stave_status run_steps(party_link *link, step_fn step, void *context) {
    connection *wire = link->wire;
    for (double silence = 0;;) {
        TRY(check_usable(link));
        step_result result = STEP_BLOCKED;
        pthread_mutex_lock(&link->lock);
        const int64_t bytes_before = wire->bytes_in;
        const stave_status status = step(link, context, &result);
        const bool moved = result == STEP_MOVED || wire->bytes_in > bytes_before;
        struct pollfd watched = {.fd = wire->socket, .events = connection_events(wire)};
        pthread_mutex_unlock(&link->lock);
        if (status || result == STEP_DONE) return blame_peer(link, status);
        TRY(keep_failure(link, interrupt_check()));
        if (moved) {
            silence = 0;
            continue;
        }
        if (silence >= wire->endpoint->timeout)
            return blame_peer(link, FAIL(STAVE_ERROR_COMM,
                                         "stopped answering: it has given no sign of life for "
                                         "%.1f s, which is this end's --timeout",
                                         wire->endpoint->timeout));
        const double start = clock_seconds();
        (void)poll(&watched, 1, POLL_MILLISECONDS);
        // A longer sleep means that this process was suspended, which says nothing of the peer.
        silence += fmin(clock_seconds() - start, 2e-3 * POLL_MILLISECONDS);
    }
}

stave_status link_check(party_link *link) {
    TRY(check_usable(link));
    pthread_mutex_lock(&link->lock);
    const stave_status status = expect_peer(link->wire);
    pthread_mutex_unlock(&link->lock);
    return blame_peer(link, status);
}

bool link_has_failed(const party_link *link) {
    return link->failure;
}

void link_cancel(party_link *link) {
    link->cancelled = true;
}

// ---- Sending ----

typedef struct {
    message_type type;
    const uint8_t *bytes;
    int64_t size, written;
    bool started;
    int64_t unflushed; // after the latest step
} outgoing;

static stave_status write_chunk(party_link *link, outgoing *out) {
    const int64_t left = out->size - out->written;
    int64_t size = min_i64(left, CHUNK_BYTES);
    if (out->started) {
        TRY(connection_write(link->wire, out->bytes + out->written, size));
    } else {
        // A short body shares its header's TLS record, and so its packet.
        size = left <= SHORT_BODY_BYTES ? left : 0;
        message start = {0};
        frame_put_header(&start, out->type, out->size);
        message_put_bytes(&start, out->bytes, size);
        TRY(connection_write_message(link->wire, &start));
        out->started = true;
    }
    out->written += size;
    link->in_message = out->written < out->size;
    return STAVE_OK;
}

static stave_status step_send(party_link *link, void *context, step_result *result) {
    connection *wire = link->wire;
    outgoing *out = context;
    int64_t unflushed = connection_flush(wire);
    if (unflushed < out->unflushed) *result = STEP_MOVED;
    const bool all_written = out->started && out->written == out->size;
    if (unflushed || !all_written || wire->output_ended) {
        connection_fill(wire);
        TRY(expect_peer(wire));
    }
    if (wire->output_ended)
        return FAIL(STAVE_ERROR_COMM, "closed the connection while this end was sending");
    if (!unflushed && !all_written) {
        TRY(write_chunk(link, out));
        unflushed = connection_flush(wire);
        *result = STEP_MOVED;
    }
    if (!unflushed && out->written == out->size && !wire->output_ended) *result = STEP_DONE;
    out->unflushed = unflushed;
    return STAVE_OK;
}

stave_status link_send_bytes(party_link *link, message_type type, const void *bytes, int64_t size) {
    TRY(run_steps(link, step_send, &(outgoing){.type = type, .bytes = bytes, .size = size}));
    link->traffic.bytes_sent += FRAME_HEADER_BYTES + size;
    link->awaits_reply = true;
    return STAVE_OK;
}

stave_status link_send(party_link *link, message_type type, const message *body) {
    if (body && body->failed)
        return FAIL(STAVE_ERROR_MEMORY, "out of host memory for a message to %s", link->name);
    return link_send_bytes(link, type, body ? body->bytes : NULL, body ? body->size : 0);
}

// ---- Receiving ----

static stave_status step_header(party_link *link, void *may_close, step_result *result) {
    connection *wire = link->wire;
    (void)connection_flush(wire);
    TRY(*(bool *)may_close ? read_frames(wire) : expect_peer(wire));
    if (wire->peer_closed || wire->frames.stage == FRAME_BODY) *result = STEP_DONE;
    return STAVE_OK;
}

static stave_status await_header(party_link *link, bool may_close) {
    const stave_status status = run_steps(link, step_header, &may_close);

    if (status && link->wire->frames.refused) link_report_failure(link, FAILURE_BAD_MESSAGE);
    return status;
}

stave_status link_peek(party_link *link, message_type *type) {
    TRY(await_header(link, true));
    *type = link->wire->frames.stage == FRAME_BODY ? link->wire->frames.type : 0;
    return STAVE_OK;
}

typedef struct {
    uint8_t *bytes;
    int64_t size;
} incoming;

static stave_status step_body(party_link *link, void *context, step_result *result) {
    connection *wire = link->wire;
    incoming *rest = context;
    int64_t count = 0;
    (void)connection_flush(wire);
    const stave_status status = connection_read(wire, rest->bytes, rest->size, &count);
    if (wire->cut || wire->peer_closed)
        return FAIL(STAVE_ERROR_COMM, "closed the connection in the middle of a message");
    TRY(status);
    rest->bytes += count;
    rest->size -= count;
    *result = !rest->size ? STEP_DONE : count ? STEP_MOVED : STEP_BLOCKED;
    return STAVE_OK;
}

static stave_status begin_receiving(party_link *link, message_type type, int64_t least,
                                    int64_t most) {
    TRY(await_header(link, false));
    const frame_reader *frames = &link->wire->frames;
    if (frames->type != type)
        status_set_message("sent a message of type %d where type %d was due; check that both "
                           "ends run the same command, with as many --valid tables",
                           frames->type, type);
    else if (frames->size < least || frames->size > most)
        status_set_message("sent a message of type %d that is too %s: it has %lld bytes, and the "
                           "limit is %lld",
                           type, frames->size < least ? "short" : "long", (long long)frames->size,
                           (long long)(frames->size < least ? least : most));
    else
        return STAVE_OK;
    link_report_failure(link, FAILURE_BAD_MESSAGE);
    return blame_peer(link, STAVE_ERROR_COMM);
}

static void end_receiving(party_link *link) {
    link->wire->frames.stage = FRAME_HEADER;
    link->traffic.bytes_received += FRAME_HEADER_BYTES + link->wire->frames.size;
    link->traffic.round_trips += link->awaits_reply;
    link->awaits_reply = false;
}

stave_status link_receive(party_link *link, message_type type, int64_t limit, message *body) {
    message_reset(body);
    TRY(begin_receiving(link, type, 0, limit));
    for (const int64_t size = link->wire->frames.size; body->size < size;) {
        const int64_t chunk = min_i64(size - body->size, CHUNK_BYTES);
        TRY(keep_failure(link, RESERVE(body->bytes, body->capacity, body->size + chunk)));
        TRY(run_steps(link, step_body, &(incoming){body->bytes + body->size, chunk}));
        body->size += chunk;
    }
    end_receiving(link);
    return STAVE_OK;
}

stave_status link_receive_bytes(party_link *link, message_type type, void *bytes, int64_t size) {
    TRY(begin_receiving(link, type, size, size));
    if (size) TRY(run_steps(link, step_body, &(incoming){bytes, size}));
    end_receiving(link);
    return STAVE_OK;
}

// ---- Starting and closing ----

// Sends four keep-alives within the peer's timeout, and at least one a second.
static void *send_keep_alives(void *argument) {
    party_link *link = argument;
    pthread_mutex_lock(&link->lock);
    const double interval = fmax(0.02, fmin(1, link->wire->frames.timeout / 4));
    while (!link->closing) {
        const double due = clock_seconds() + interval;
        const struct timespec until = {(time_t)due, (long)(1e9 * (due - floor(due)))};
        if (!pthread_cond_timedwait(&link->closing_changed, &link->lock, &until)) continue;
        if (connection_flush(link->wire) || link->in_message) continue;
        message header = {0};
        frame_put_header(&header, MESSAGE_KEEP_ALIVE, 0);
        (void)connection_write_message(link->wire, &header);
        (void)connection_flush(link->wire);
    }
    pthread_mutex_unlock(&link->lock);
    return NULL;
}

stave_status link_start(connection *self, party_link **link) {
    stave_status status = ALLOCATE(*link, 1);
    if (!status) {
        party_link *started = *link;
        *started =
            (party_link){.forks = fork_depth(), .lock = PTHREAD_MUTEX_INITIALIZER, .wire = self};
        pthread_condattr_t monotonic;
        pthread_condattr_init(&monotonic);
        pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
        pthread_cond_init(&started->closing_changed, &monotonic);
        pthread_condattr_destroy(&monotonic);
        (void)snprintf(started->name, sizeof started->name, "the party %.8s at %s",
                       self->peer.shown.text, self->address.text);
        sigset_t all, before; // the program's signals are not for this thread
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        const int error =
            pthread_create(&started->keep_alive_thread, NULL, send_keep_alives, started);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        if (!error) return STAVE_OK;
        status = FAIL(STAVE_ERROR_MEMORY, "cannot start a thread: %s", strerror(error));
    }
    connection_free(self);
    free(*link);
    *link = NULL;
    return status;
}

// Closing a socket with unread input resets it, which would discard what the peer has not yet
// acknowledged. So this waits for that, until nothing has moved for `seconds`.
static void linger(connection *wire, double seconds) {
    int64_t least = INT64_MAX;
    for (double since = clock_seconds(); clock_seconds() < since + seconds;) {
        const int64_t unflushed = connection_flush(wire);
        if (!unflushed) (void)shutdown(wire->socket, SHUT_WR);
        int unacknowledged = 0;
        (void)BIO_reset(SSL_get_rbio(wire->tls));
        connection_fill(wire);
        if (wire->input_ended || ioctl(wire->socket, SIOCOUTQ, &unacknowledged)) return;
        const int64_t left = unflushed + unacknowledged;
        if (!left) return;
        if (left < least) since = clock_seconds();
        least = min_i64(least, left);
        (void)poll(&(struct pollfd){.fd = wire->socket, .events = POLLIN}, 1, 1);
    }
}

void link_close(party_link *link) {
    if (!link) return;
    connection *wire = link->wire;
    if (link->forks == fork_depth()) {
        pthread_mutex_lock(&link->lock);
        link->closing = true;
        pthread_cond_signal(&link->closing_changed);
        pthread_mutex_unlock(&link->lock);
        pthread_join(link->keep_alive_thread, NULL);
        if (!link->failure) (void)SSL_shutdown(wire->tls);
        (void)openssl_reason();
        const bool failed = link->failure || link->failure_reported || link->cancelled;
        linger(wire, failed ? FAILED_LINGER_SECONDS : wire->endpoint->timeout);
    }
    connection_free(wire);
    free(link);
}

// ---- The peer ----

const char *link_name(const party_link *link) {
    return link->name;
}

const char *link_fingerprint(const party_link *link) {
    return link->wire->peer.shown.text;
}

int link_trust_index(const party_link *link) {
    return link->wire->peer.trust_index;
}

link_role link_peer_role(const party_link *link) {
    return link->wire->frames.role;
}

link_traffic link_traffic_of(const party_link *link) {
    return link->traffic;
}
