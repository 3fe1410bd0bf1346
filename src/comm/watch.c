// Heartbeats and failure notices. MPI's errors are not checked here: a message that does not
// arrive shows as silence.
#include "comm/watch.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

enum { TAG_NOTICE = 1, TAG_HEARTBEAT = 2 };

static const struct timespec TICK = {.tv_nsec = 10000000};
// A longer gap between ticks counts as this long. It means that this process was itself stopped,
// perhaps with the whole job, and so says nothing about the others.
static const double LONGEST_TICK = 0.1;
static const double LEAST_CONNECTING_PATIENCE = 120;

static int rank_before(const watch *self) {
    return (self->rank + self->size - 1) % self->size;
}

static bool is_complete(MPI_Request *request) {
    int complete = 0;
    MPI_Test(request, &complete, MPI_STATUS_IGNORE);
    return complete;
}

static bool receive(const watch *self, int tag, void *message, int bytes) {
    MPI_Status found;
    int arrived = 0;
    // A probe that finds nothing may itself bring a message in, so probe twice.
    for (int probe = 0; probe < 2 && !arrived; probe++)
        MPI_Iprobe(MPI_ANY_SOURCE, tag, self->channel, &arrived, &found);
    return arrived && MPI_Recv(message, bytes, MPI_BYTE, found.MPI_SOURCE, tag, self->channel,
                               MPI_STATUS_IGNORE) == MPI_SUCCESS;
}

// ---- Notices. The lock is held. ----

static void adopt(watch *self, const notice *news) {
    if (self->alarm && self->best.speaker <= news->speaker) return;
    self->best = *news;
    self->alarm = true;
    for (int i = 0; i < MAX_RELAYS; i++) self->relays[i].due = true;
}

static void relay(watch *self) {
    if (!self->connected) return;
    notice news;
    while (receive(self, TAG_NOTICE, &news, sizeof news)) adopt(self, &news);
    for (int i = 0; i < MAX_RELAYS && 1 << i < self->size; i++) {
        if (!self->relays[i].due || !is_complete(&self->relays[i].request)) continue;
        self->relays[i].due = false;
        self->relays[i].sent = self->best;
        MPI_Isend(&self->relays[i].sent, sizeof(notice), MPI_BYTE,
                  (self->rank + (1 << i)) % self->size, TAG_NOTICE, self->channel,
                  &self->relays[i].request);
    }
}

// ---- Heartbeats. The lock is held. ----

static void hear(watch *self) {
    while (receive(self, TAG_HEARTBEAT, &self->heard, sizeof self->heard)) self->silence = 0;
}

static void tell(watch *self, heartbeat beat) {
    if (!is_complete(&self->telling)) return;
    self->told = beat;
    self->since_told = 0;
    MPI_Isend(&self->told, sizeof self->told, MPI_BYTE, (self->rank + 1) % self->size,
              TAG_HEARTBEAT, self->channel, &self->telling);
}

static void judge(watch *self, int64_t stalled) {
    notice news = {.speaker = NOBODY, .status = STAVE_ERROR_COMM};
    if (self->silence > self->patience)
        (void)snprintf(news.message, sizeof news.message,
                       "rank %d%s%s stopped answering: it has given no sign of life for %.1f s",
                       rank_before(self), *self->watched_host ? " on " : "", self->watched_host,
                       self->silence);
    else if (self->heard.left_after >= 0 && self->collectives > self->heard.left_after)
        (void)snprintf(news.message, sizeof news.message,
                       "rank %d closed the job while other ranks were still at work",
                       rank_before(self));
    else if (stalled == self->size)
        (void)snprintf(news.message, sizeof news.message,
                       "every rank is alive but has waited %.1f s for the others or for its GPU: "
                       "the network has stalled, the ranks made different calls, or one step needs "
                       "a longer timeout",
                       self->waited);
    else
        return;
    adopt(self, &news);
}

static void tick(watch *self, double seconds) {
    const long long waits = self->waits;
    self->waited = waits % 2 && waits == self->seen_waits ? self->waited + seconds : 0;
    self->seen_waits = waits;
    self->silence += seconds;
    self->since_told += seconds;
    hear(self);

    const double patience = fmax(self->patience, self->connecting ? LEAST_CONNECTING_PATIENCE : 0);
    const heartbeat beat = {
        .stalled = self->waited > patience ? min_i64(self->heard.stalled + 1, self->size) : 0,
        .left_after = self->closing ? self->collectives : -1};
    if (self->since_told >= fmin(1, self->patience / 8) || beat.stalled != self->told.stalled ||
        beat.left_after != self->told.left_after)
        tell(self, beat);
    judge(self, beat.stalled);
}

static void *keep_watch(void *argument) {
    watch *self = argument;
    for (double before = clock_seconds(); !self->stopping;) {
        nanosleep(&TICK, NULL);
        const double now = clock_seconds();
        pthread_mutex_lock(&self->lock);
        tick(self, fmin(now - before, LONGEST_TICK));
        relay(self);
        pthread_mutex_unlock(&self->lock);
        if (self->alarm) self->on_alarm(self->context);
        before = now;
    }
    return NULL;
}

// ---- For the rank's own thread ----

void watch_init(watch *self) {
    pthread_mutex_init(&self->lock, NULL);
    self->best.speaker = NOBODY;
    self->heard.left_after = self->told.left_after = -1;
    self->telling = MPI_REQUEST_NULL;
    for (int i = 0; i < MAX_RELAYS; i++) self->relays[i].request = MPI_REQUEST_NULL;
}

void watch_connect(watch *self, MPI_Comm channel) {
    self->channel = channel;
    self->connected = true;
}

stave_status watch_start(watch *self) {
    sigset_t all, before; // the program's signals are not for this thread
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(&self->thread, NULL, keep_watch, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    self->threaded = !error;
    return error ? FAIL(STAVE_ERROR_MEMORY, "cannot start a thread: %s", strerror(error))
                 : STAVE_OK;
}

void watch_name_host(watch *self, const char *host) {
    pthread_mutex_lock(&self->lock);
    (void)snprintf(self->watched_host, sizeof self->watched_host, "%s", host);
    pthread_mutex_unlock(&self->lock);
}

void watch_stop(watch *self) {
    self->stopping = true;
    if (self->threaded) pthread_join(self->thread, NULL);
}

bool watch_drained(watch *self) {
    if (!self->threaded) return true;
    if (!self->told.last) tell(self, (heartbeat){.left_after = -1, .last = true});
    hear(self);
    return self->told.last && is_complete(&self->telling) && self->heard.last;
}

void watch_relay(watch *self) {
    pthread_mutex_lock(&self->lock);
    relay(self);
    pthread_mutex_unlock(&self->lock);
}

void watch_raise(watch *self, const notice *news) {
    pthread_mutex_lock(&self->lock);
    adopt(self, news);
    relay(self);
    pthread_mutex_unlock(&self->lock);
}

notice watch_notice(watch *self) {
    pthread_mutex_lock(&self->lock);
    const notice best = self->best;
    pthread_mutex_unlock(&self->lock);
    return best;
}
