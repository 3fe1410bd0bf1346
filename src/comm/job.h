// The fields of a job, and the functions that this folder's files share. Others use comm.h.
#pragma once

#include "comm/comm.h"
#include "comm/mpi/world.h"
#include "comm/nccl_link.h"
#include "comm/topology.h"
#include "comm/watchdog.h"

// Each kind of message has a channel to itself, so that ranks which are out of step
// cannot mistake one kind for another.
enum { CHANNEL_DATA, CHANNEL_AGREEMENT, CHANNEL_WATCHDOG, CHANNELS };
enum { PIECE_BYTES = 1 << 20, HELD_WARNINGS = 2 };

// What a rank says about its own failure. The ranks combine these with REDUCE_MIN, field by field.
BEGIN_UNPADDED
typedef struct {
    int64_t printer; // this rank, if it offers to print a failure; else NO_RANK
    // A hash of its failure, or 0 for none, and the hash's negative. Their minimums have the same
    // magnitude only if all ranks failed in the same way.
    int64_t hash, negated_hash;
} failure_summary;
END_UNPADDED

// What a job of several ranks hands to MPI. MPI cannot cancel a collective, so it never gets the
// caller's memory: data passes through these buffers in pieces, and a failed job never frees them.
typedef struct {
    message_channel channels[CHANNELS];
    channel_description about;
    char *outgoing, *incoming; // PIECE_BYTES each
    int *counts, *offsets;     // one item for each rank, for a gather
} message_link;

// The sum of device memory between comm_begin_sum() and comm_finish_sum().
typedef struct {
    uint64_t *words; // on the device
    int64_t count;
} pending_sum;

// What this rank knows of the job's failure. Only failure.c writes it.
typedef struct {
    int64_t agreed_id; // the failure that the latest collective, a comm_agree(), returned; or 0
    bool interrupted;  // a call has returned another rank's failure
    bool announced;    // comm_announce() has settled on `outcome` as the job's failure
    failure_report outcome;
    failure_report
        private_cause; // in a private job, this rank's failure, which the others were not told
} failure_state;

// The last collective of a job, which each rank enters when it fails or closes the job.
typedef struct {
    bool started, finished;
    failure_summary mine, combined;
    message_request request;
} final_reduction;

// Where warnings go.
typedef struct {
    stave_warning_fn receive;
    void *context;
    char held[HELD_WARNINGS][MESSAGE_BYTES]; // raised by comm_open(), before `receive` is set
    int held_count;
} warning_sink;

struct stave_job {
    int rank, size;
    device *dev;
    transport_kind transport;
    rank_description *descriptions; // one for each rank
    traffic traffic_totals[TRAFFIC_KINDS];
    warning_sink warnings;

    const struct exchange_ops *exchange;
    bool is_private; // each rank keeps its data and its failures' messages to itself
    bool many_commands;
    comm *alone, *whole; // comm_alone() of a private job, and comm_whole() of that

    struct session *session; // links to other organisations, or NULL
    void (*on_failure)(struct session *);

    // The rest is used only if there are several ranks.
    message_link messages;
    nccl_link nccl;
    uint64_t *pinned; // PIECE_BYTES of pinned host memory, for a GPU's sums over MPI
    pending_sum sum;
    watchdog watchdog;
    double grace; // seconds that a rank which knows of a failure waits for the others
    failure_state failure;
    final_reduction last;
};

// ---- wait.c ----

// Looks once at what is awaited.
typedef stave_status (*probe_fn)(comm *ranks, void *subject, bool *done);

// Waits at most `seconds`, whether or not the job has failed. Returns whether it is done.
bool job_wait_at_most(comm *ranks, bool (*is_done)(comm *), double seconds);
// Waits until the probe is done or the job has failed. A probe's failure is announced.
stave_status job_await(comm *ranks, probe_fn probe, void *subject);
// The probe for a message_request.
stave_status job_probe_request(comm *ranks, void *request, bool *done);
// Waits for the request of an operation that returned `code`.
stave_status job_finish(comm *ranks, int code, message_request *request);

// ---- failure.c ----

// The job's failure, if one has been announced, or detected by the watchdog.
stave_status job_check(comm *ranks);
// Starts a collective of several ranks, and adds it to the traffic totals.
stave_status job_begin(comm *ranks, traffic_kind kind, int64_t bytes);
// Makes this rank responsible again for printing its thread's latest failure.
void job_forget_failure(void);
// Waits for all ranks to close the job, and stops the watchdog. If this returns false the job has
// failed, and MPI may still be using its channels and its memory.
bool job_leave(comm *ranks);

// ---- job.c ----

// Fails if the ranks are MPI's, and this process was forked after MPI had started.
stave_status job_check_mpi(const comm *ranks);

// ---- device_sum.c ----

// Collective. Readies the transport for sums of device memory.
stave_status job_connect_devices(comm *ranks);

// ---- collectives.c ----

// Reduces 64-bit values in place, without adding to the traffic totals.
stave_status job_reduce(comm *ranks, void *values, int64_t count, reduction how);
