// Sends and receives the watchdog's heartbeats and failure reports. Errors are not checked
// here, because a message that does not arrive is detected as silence.
#include "comm/watchdog.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

enum { TAG_REPORT = 1, TAG_HEARTBEAT = 2 };

static const struct timespec TICK = {.tv_nsec = 10000000};
// A longer gap between ticks counts as this long. It means that this process was itself stopped,
// perhaps with the whole job, and so says nothing about the others.
static const double LONGEST_TICK = 0.1;
static const double LEAST_CONNECTING_TIMEOUT = 120;

static int rank_before(const watchdog *self) {
    return (self->rank + self->size - 1) % self->size;
}

static bool is_complete(message_request *request) {
    bool complete;
    (void)message_test(request, &complete);
    return complete;
}

static bool receive(const watchdog *self, int tag, void *message, int bytes) {
    return self->channel.ops->take(self->channel, message, bytes, tag);
}

// ---- Reports. The lock is held. ----

static void keep_report(watchdog *self, const failure_report *report) {
    if (self->failed && self->best.printer <= report->printer) return;
    self->best = *report;
    self->failed = true;
    for (int i = 0; i < MAX_RELAYS; i++) self->relays[i].due = true;
}

static void relay(watchdog *self) {
    if (!self->connected) return;
    failure_report report;
    while (receive(self, TAG_REPORT, &report, sizeof report)) keep_report(self, &report);
    for (int i = 0; i < MAX_RELAYS && 1 << i < self->size; i++) {
        if (!self->relays[i].due || !is_complete(&self->relays[i].request)) continue;
        self->relays[i].due = false;
        self->relays[i].sent = self->best;
        self->channel.ops->send(self->channel, &self->relays[i].sent, sizeof(failure_report),
                                (self->rank + (1 << i)) % self->size, TAG_REPORT,
                                &self->relays[i].request);
    }
}

// ---- Heartbeats. The lock is held. ----

static void receive_heartbeats(watchdog *self) {
    while (receive(self, TAG_HEARTBEAT, &self->last_received, sizeof self->last_received))
        self->silence = 0;
}

static void send_heartbeat(watchdog *self, heartbeat beat) {
    if (!is_complete(&self->sending)) return;
    self->last_sent = beat;
    self->since_sent = 0;
    self->channel.ops->send(self->channel, &self->last_sent, sizeof self->last_sent,
                            (self->rank + 1) % self->size, TAG_HEARTBEAT, &self->sending);
}

static void detect_failure(watchdog *self, int64_t stalled) {
    failure_report report = {.printer = NO_RANK, .status = STAVE_ERROR_COMM};
    if (self->silence > self->timeout)
        (void)snprintf(report.message, sizeof report.message,
                       "rank %d%s%s stopped answering: it has given no sign of life for %.1f s",
                       rank_before(self), *self->watched_host ? " on " : "", self->watched_host,
                       self->silence);
    else if (self->last_received.left_after >= 0 &&
             self->collectives > self->last_received.left_after)
        (void)snprintf(report.message, sizeof report.message,
                       "rank %d closed the job while other ranks were still at work",
                       rank_before(self));
    else if (stalled == self->size)
        (void)snprintf(report.message, sizeof report.message,
                       "every rank is alive but has waited %.1f s for the others or for its GPU: "
                       "the network has stalled, the ranks made different calls, or one step needs "
                       "a longer timeout",
                       self->waited);
    else
        return;
    keep_report(self, &report);
}

static void tick(watchdog *self, double seconds) {
    const long long waits = self->waits;
    self->waited = waits % 2 && waits == self->seen_waits ? self->waited + seconds : 0;
    self->seen_waits = waits;
    self->silence += seconds;
    self->since_sent += seconds;
    receive_heartbeats(self);

    const double timeout = fmax(self->timeout, self->connecting ? LEAST_CONNECTING_TIMEOUT : 0);
    const heartbeat beat = {.stalled = self->waited > timeout
                                           ? min_i64(self->last_received.stalled + 1, self->size)
                                           : 0,
                            .left_after = self->closing ? self->collectives : -1};
    if (self->since_sent >= fmin(1, self->timeout / 8) || beat.stalled != self->last_sent.stalled ||
        beat.left_after != self->last_sent.left_after)
        send_heartbeat(self, beat);
    detect_failure(self, beat.stalled);
}

static void *run_watchdog(void *argument) {
    watchdog *self = argument;
    for (double before = clock_seconds(); !self->stopping;) {
        nanosleep(&TICK, NULL);
        const double now = clock_seconds();
        pthread_mutex_lock(&self->lock);
        tick(self, fmin(now - before, LONGEST_TICK));
        relay(self);
        pthread_mutex_unlock(&self->lock);
        if (self->failed) self->on_failure(self->context);
        before = now;
    }
    return NULL;
}

// ---- For the rank's own thread ----

void watchdog_init(watchdog *self) {
    pthread_mutex_init(&self->lock, NULL);
    self->best.printer = NO_RANK;
    self->last_received.left_after = self->last_sent.left_after = -1;
}

void watchdog_connect(watchdog *self, message_channel channel) {
    self->channel = channel;
    self->connected = true;
}

stave_status watchdog_start(watchdog *self) {
    sigset_t all, before; // the program's signals are not for this thread
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(&self->thread, NULL, run_watchdog, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    self->threaded = !error;
    return error ? FAIL(STAVE_ERROR_MEMORY, "cannot start a thread: %s", strerror(error))
                 : STAVE_OK;
}

void watchdog_name_host(watchdog *self, const char *host) {
    pthread_mutex_lock(&self->lock);
    (void)snprintf(self->watched_host, sizeof self->watched_host, "%s", host);
    pthread_mutex_unlock(&self->lock);
}

void watchdog_stop(watchdog *self) {
    self->stopping = true;
    if (self->threaded) pthread_join(self->thread, NULL);
}

bool watchdog_drained(watchdog *self) {
    if (!self->threaded) return true;
    if (!self->last_sent.last) send_heartbeat(self, (heartbeat){.left_after = -1, .last = true});
    receive_heartbeats(self);
    return self->last_sent.last && is_complete(&self->sending) && self->last_received.last;
}

void watchdog_relay(watchdog *self) {
    pthread_mutex_lock(&self->lock);
    relay(self);
    pthread_mutex_unlock(&self->lock);
}

void watchdog_raise(watchdog *self, const failure_report *report) {
    pthread_mutex_lock(&self->lock);
    keep_report(self, report);
    relay(self);
    pthread_mutex_unlock(&self->lock);
}

failure_report watchdog_report(watchdog *self) {
    pthread_mutex_lock(&self->lock);
    const failure_report best = self->best;
    pthread_mutex_unlock(&self->lock);
    return best;
}
