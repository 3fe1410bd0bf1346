// Messages between ranks, in host memory. The operations are MPI's non-blocking ones. They are
// called through a table, because the ranks may be processes under either family of MPI
// (comm/mpi/calls.c) or threads of one process (threads.c).
#pragma once

#include "base/status.h"

typedef struct message_ops message_ops;

// Open MPI's handles are pointers, and MPICH's are integers.
typedef union {
    void *pointer;
    int number;
} message_handle;

// A group of ranks, as one of them sees it. Messages in different channels never mix. In MPI's
// words this is a communicator. A process that works alone has one with no `ops`.
typedef struct {
    const message_ops *ops;
    message_handle handle;
} message_channel;

// An operation that has begun. It has no `ops` once it is complete, so a zeroed one is complete.
typedef struct {
    const message_ops *ops;
    message_handle handle;
} message_request;

// How 64-bit integers are combined. A sum wraps on overflow.
typedef enum { REDUCE_SUM, REDUCE_MIN, REDUCE_MAX } reduction;

typedef struct {
    int rank, size;
    int command;         // which of the launcher's command lines started this rank, from 0
    bool allows_threads; // several threads may use its channels at once
    bool are_threads;    // the ranks are threads of this process
} channel_description;

// A function that returns an int returns 0, or a code for `explain`. Buffers must last until the
// request is complete. A rank has at most one collective and one receive in progress in a channel.
struct message_ops {
    stave_status (*explain)(int code);
    int (*describe)(message_channel channel, channel_description *description);
    // Collective. Makes another channel of the same ranks.
    int (*duplicate)(message_channel group, message_channel *copy, message_request *request);
    // Makes the channel's failures return a code, instead of ending the process.
    int (*return_errors)(message_channel channel);
    void (*release)(message_channel channel);

    // The collectives. A reduction has `count` 64-bit integers.
    int (*reduce)(message_channel channel, const void *mine, void *combined, int count,
                  reduction how, message_request *request);
    int (*broadcast)(message_channel channel, void *data, int bytes, int root,
                     message_request *request);
    // Rank r gives counts[r] bytes, which every rank receives at offsets[r].
    int (*gather)(message_channel channel, const void *mine, int bytes, void *all,
                  const int *counts, const int *offsets, message_request *request);

    int (*send)(message_channel channel, const void *data, int bytes, int to, int tag,
                message_request *request);
    int (*receive)(message_channel channel, void *data, int bytes, int from, int tag,
                   message_request *request);
    // Takes a message with this tag from any rank. Returns false if none has arrived.
    bool (*take)(message_channel channel, void *data, int bytes, int tag);
    int (*test)(message_request *request, bool *complete);
};

// Looks once at whether a request is complete.
static inline int message_test(message_request *request, bool *complete) {
    *complete = !request->ops;
    const int code = *complete ? 0 : request->ops->test(request, complete);
    if (*complete) request->ops = NULL;
    return code;
}

static inline stave_status message_status(message_channel channel, int code) {
    return code ? channel.ops->explain(code) : STAVE_OK;
}
