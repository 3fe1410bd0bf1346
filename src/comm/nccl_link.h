// A non-blocking NCCL communicator on a device's stream.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/device/device.h"

typedef struct {
    char bytes[128];
} nccl_id;

typedef struct {
    pthread_mutex_t lock; // NCCL takes one call at a time, and nccl_end() may come from any thread
    struct ncclComm *handle; // NULL until started
    int ordinal;
    void *stream;
    bool ended;
    atomic_bool ending; // nccl_end()'s work goes on, and the link must not be freed
} nccl_link;

// Loads NCCL's library. Call this before any other function but nccl_end().
stave_status nccl_load(void);
// One rank makes the id, and all pass it to nccl_start().
stave_status nccl_make_id(nccl_id *id);

// These two only begin their work. Until nccl_poll() reports it ready, make no other call, and
// queue nothing on the stream: NCCL queues its kernel from a thread of its own.
stave_status nccl_start(nccl_link *link, const device *dev, const nccl_id *id, int rank, int size);
stave_status nccl_sum(nccl_link *link, uint64_t *words, int64_t count);

// Also returns any failure of the sums that are on the stream.
stave_status nccl_poll(nccl_link *link, bool *ready);
// Starts to abort the sums that are queued on the stream, and to free the communicator. It may be
// called again, or on a link that was never started.
void nccl_end(nccl_link *link);
