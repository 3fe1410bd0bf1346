// A thread that learns of a job's failure whatever this rank is doing.
//
// Heartbeats go round a ring, so each rank watches the one before it. A failure's notice is passed
// to the ranks 1, 2, 4, ... places on, so it reaches all in a few steps and goes round a dead one.
#pragma once

#include <limits.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>

#include "comm/comm.h"

enum { NOBODY = INT_MAX, MAX_RELAYS = 31 };

BEGIN_UNPADDED
// Of several notices, all ranks come to hold the one with the lowest speaker.
typedef struct {
    int speaker; // the rank that will show it, or NOBODY while only a watch thread knows of it
    stave_status status;
    char message[MESSAGE_BYTES];
} notice;

typedef struct {
    int64_t stalled;    // consecutive ranks, ending with the sender, whose patience has run out
    int64_t left_after; // the collectives that the sender made before it closed the job, or -1
    int64_t last;       // no heartbeat follows
} heartbeat;
END_UNPADDED

typedef struct {
    // Set before watch_connect().
    int rank, size;
    double patience; // seconds of silence, or of all ranks waiting, to fail the job
    void (*on_alarm)(
        void *context); // called by the thread, again and again, once there is a notice
    void *context;

    // Written by the rank's own thread.
    atomic_llong waits;       // raised as each wait begins and ends, so odd during one
    atomic_llong collectives; // begun so far
    atomic_bool closing;
    atomic_bool connecting; // NCCL is starting, which may take longer than a short timeout

    atomic_bool alarm; // there is a notice

    pthread_t thread;
    bool threaded;
    atomic_bool stopping;

    pthread_mutex_t lock; // guards the rest
    bool connected;
    MPI_Comm channel;
    char watched_host[HOST_NAME_BYTES];
    notice best;
    struct {
        notice sent;
        MPI_Request request;
        bool due;
    } relays[MAX_RELAYS];
    heartbeat heard, told;
    MPI_Request telling;
    double silence, waited, since_told; // seconds
    long long seen_waits;
} watch;

// Makes a zeroed watch safe to ask.
void watch_init(watch *self);
// From here on, notices travel on `channel`.
void watch_connect(watch *self, MPI_Comm channel);
// Starts the heartbeats, which needs MPI_THREAD_MULTIPLE. Every rank does so, or none.
stave_status watch_start(watch *self);
// Names the host of the rank before this one, for the message if it goes silent.
void watch_name_host(watch *self, const char *host);
void watch_stop(watch *self);
// After watch_stop(), call this until it is true: then no heartbeat is left in the channel.
bool watch_drained(watch *self);

// Takes in and passes on notices. The thread does so by itself.
void watch_relay(watch *self);
// Spreads a notice, unless a better one is known.
void watch_raise(watch *self, const notice *news);
// The best notice so far. Its status is STAVE_OK if there is none.
notice watch_notice(watch *self);
