// The inside of a job, for this folder's files.
#pragma once

#include "comm/nccl_link.h"
#include "comm/topology.h"
#include "comm/watch.h"
#include "comm/world.h"

// Collectives of different channels cannot be taken for each other when ranks are out of step.
enum { CHANNEL_DATA, CHANNEL_AGREEMENT, CHANNEL_WATCH, CHANNELS };
enum { PIECE_BYTES = 1 << 20, HELD_WARNINGS = 2 };

// Each rank's part in the last collective of a job, which takes the least of each field.
BEGIN_UNPADDED
typedef struct {
    int64_t speaker;         // this rank if it offers to show a failure, else NOBODY
    int64_t digest, negated; // of its own failure, or 0; they match if all ranks' are alike
} ballot;
END_UNPADDED

// MPI cannot cancel a collective, so it is only ever given memory of the job's own: the caller's
// data passes through `outgoing` and `incoming` in pieces. A failed job never frees that memory.
struct stave_job {
    int rank, size;
    device *dev;
    transport_kind transport;
    rank_description *descriptions; // one a rank
    traffic accounts[TRAFFIC_KINDS];

    bool federated, many_commands;
    comm *alone, *whole; // a party's private job, and from that, the federated one
    notice secret;       // this party's latest failure, which the others were not told

    stave_warning_fn receive;
    void *context;
    char held[HELD_WARNINGS][MESSAGE_BYTES]; // raised by comm_open(), before there is a receiver
    int held_count;

    // The rest is for several ranks.
    MPI_Comm channels[CHANNELS];
    char *outgoing, *incoming; // PIECE_BYTES each
    int *counts, *offsets;     // one a rank, for a gather
    uint64_t *pinned;          // PIECE_BYTES, for a GPU's sums over MPI
    uint64_t *sum_words;       // of the sum that was begun, on the device
    int64_t sum_count;
    nccl_link nccl;
    watch guard;
    double grace; // seconds that a rank which knows of a failure waits for the others

    char agreed[MESSAGE_BYTES]; // the failure that the latest collective agreed on, or empty
    bool interrupted;           // a call has returned another rank's failure
    bool voted, counted;        // the last collective has begun, and has ended
    bool announced;             // and `outcome` is the job's failure
    notice outcome;
    ballot vote, tally;
    MPI_Request voting;
};

// ---- wait.c ----

// Looks once at what is awaited.
typedef stave_status (*probe_fn)(comm *ranks, void *subject, bool *done);

// Waits at most `seconds`, whether or not the job has failed. Returns whether it is done.
bool job_linger(comm *ranks, bool (*is_done)(comm *), double seconds);
// Waits until the probe is done or the job has failed. A probe's failure is announced.
stave_status job_await(comm *ranks, probe_fn probe, void *subject);
// The probe for an MPI_Request.
stave_status job_probe_request(comm *ranks, void *request, bool *done);
// Waits for the request of an MPI call that returned `code`.
stave_status job_finish(comm *ranks, int code, MPI_Request *request);

// ---- failure.c ----

// The job's failure, if one has been announced or noticed.
stave_status job_check(comm *ranks);
// Starts a collective of several ranks, and adds it to the accounts.
stave_status job_begin(comm *ranks, traffic_kind kind, int64_t bytes);
// Forgets that another rank was to show the latest failure.
void job_forget_failure(void);
// Waits for all ranks to close the job, and stops the watch. If this returns false the job has
// failed, and MPI may still be using its channels and its memory.
bool job_leave(comm *ranks);

// ---- forked.c ----

// Fails in a process that was forked after MPI had started.
stave_status job_check_mpi(void);

// ---- device_sum.c ----

// Collective. Readies the transport for sums of device memory.
stave_status job_connect_devices(comm *ranks);

// ---- collectives.c ----

// Reduces 64-bit values in place, outside the accounts.
stave_status job_reduce(comm *ranks, void *values, int64_t count, MPI_Datatype type, MPI_Op op);
