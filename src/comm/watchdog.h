// A background thread that learns of the job's failure, whatever its rank is busy with.
//
// The ranks form a ring, and each sends heartbeats to the next. So each rank notices if the one
// before it goes silent. A report of a failure is forwarded to the ranks 1, 2, 4, ... steps further
// round the ring, so that it reaches all ranks in a few hops even if one of them is dead.
#pragma once

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

#include "comm/message/message.h"
#include "comm/rank_description.h"

enum { NO_RANK = INT_MAX, MAX_RELAYS = 31 };

BEGIN_UNPADDED
// A failure, as it is sent between ranks. If there are several, all ranks end up with the one whose
// `printer` is lowest.
typedef struct {
    int printer; // the rank that will print it, or NO_RANK while only a watchdog thread knows of it
    stave_status status;
    char message[MESSAGE_BYTES - 1]; // with the flag, as long as in every release of Stave
    bool names_rank;                 // whether the message already says which rank it is about
} failure_report;

typedef struct {
    int64_t stalled;    // how many consecutive ranks, up to the sender, have waited too long
    int64_t left_after; // the collectives that the sender made before it closed the job, or -1
    int64_t last;       // no heartbeat follows
} heartbeat;
END_UNPADDED

typedef struct {
    // Set before watchdog_connect().
    int rank, size;
    double timeout; // the job fails after this many seconds of silence, or of all ranks waiting
    // Once there is a report, the thread calls this at every tick.
    void (*on_failure)(void *context);
    void *context;

    // Written by the rank's own thread.
    atomic_llong waits;       // incremented as each wait begins and ends, so odd during a wait
    atomic_llong collectives; // begun so far
    atomic_bool closing;
    atomic_bool connecting; // NCCL is starting, which may take longer than a short timeout

    atomic_bool failed; // there is a report

    pthread_t thread;
    bool threaded;
    atomic_bool stopping;

    pthread_mutex_t lock; // guards the rest
    bool connected;
    message_channel channel;
    char watched_host[HOST_NAME_BYTES];
    failure_report best;
    struct {
        failure_report sent;
        message_request request;
        bool due;
    } relays[MAX_RELAYS];
    heartbeat last_received, last_sent;
    message_request sending;
    double silence, waited, since_sent; // seconds
    long long seen_waits;
} watchdog;

// Call this first, on a zeroed watchdog.
void watchdog_init(watchdog *self);
// From here on, reports travel on `channel`.
void watchdog_connect(watchdog *self, message_channel channel);
// Starts the heartbeats, which needs MPI_THREAD_MULTIPLE. Every rank does so, or none.
stave_status watchdog_start(watchdog *self);
// Names the host of the rank before this one, for the message if it goes silent.
void watchdog_name_host(watchdog *self, const char *host);
void watchdog_stop(watchdog *self);
// After watchdog_stop(), call this until it is true: then no heartbeat is left in the channel.
bool watchdog_drained(watchdog *self);

// Takes in and passes on reports. The thread does so by itself.
void watchdog_relay(watchdog *self);
// Spreads a report, unless one with the same or a lower `printer` is known.
void watchdog_raise(watchdog *self, const failure_report *report);
// The report with the lowest `printer` so far. Its status is STAVE_OK if there is none.
failure_report watchdog_report(watchdog *self);
