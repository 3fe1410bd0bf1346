// A job of one rank.
#include "comm/comm.h"

#include <omp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

struct stave_job {
    device *dev;
    rank_description description;
    stave_warning_fn receive;
    void *context;
};

stave_status comm_open(const stave_options *options, comm **ranks) {
    *ranks = NULL;
    const char *started = getenv("OMPI_COMM_WORLD_SIZE");
    if (started && strcmp(started, "1") != 0)
        return FAIL(STAVE_ERROR_COMM, "this build runs on one rank only");
    const bool gpu = options->device != WANT_CPU && device_count_gpus();
    if (!gpu && options->device == WANT_CUDA)
        return FAIL(STAVE_ERROR_DEVICE, "no GPU: %s", status_message());
    const int threads = options->threads ? (int)options->threads : omp_get_max_threads();
    device *dev;
    TRY(device_open(gpu ? DEVICE_CUDA : DEVICE_CPU, 0, threads, &dev));
    const stave_status status = ALLOCATE(*ranks, 1);
    if (status) {
        device_close(dev);
        return status;
    }
    (*ranks)->dev = dev;
    rank_description *mine = &(*ranks)->description;
    *mine = (rank_description){.kind = dev->kind, .threads = threads};
    (void)gethostname(mine->host, sizeof mine->host - 1);
    memcpy(mine->device, dev->name, sizeof mine->device);
    return STAVE_OK;
}

void comm_close(comm *ranks) {
    if (ranks) device_close(ranks->dev);
    free(ranks);
}

int comm_rank(const comm *ranks) {
    return 0;
}
int comm_size(const comm *ranks) {
    return 1;
}
device *comm_device(const comm *ranks) {
    return ranks->dev;
}
const rank_description *comm_describe(const comm *ranks, int rank) {
    return &ranks->description;
}
const char *comm_transport(const comm *ranks) {
    return "none";
}

void comm_on_warning(comm *ranks, stave_warning_fn receive, void *context) {
    ranks->receive = receive;
    ranks->context = context;
}

void comm_warn(const comm *ranks, const char *format, ...) {
    char text[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (ranks->receive) ranks->receive(ranks->context, text);
}

stave_status comm_agree(comm *ranks, stave_status status) {
    return status;
}
stave_status comm_announce(comm *ranks, stave_status status) {
    return status;
}
bool comm_shows_failure(void) {
    return true;
}
stave_status comm_sum(comm *ranks, uint64_t *words, int64_t count, traffic_kind kind) {
    return STAVE_OK;
}
stave_status comm_wait(comm *ranks) {
    return device_wait(ranks->dev);
}
stave_status comm_sum_host(comm *ranks, int64_t *values, int64_t count) {
    return STAVE_OK;
}
stave_status comm_min_host(comm *ranks, int64_t *values, int64_t count) {
    return STAVE_OK;
}
stave_status comm_max_host(comm *ranks, int64_t *values, int64_t count) {
    return STAVE_OK;
}
stave_status comm_broadcast(comm *ranks, void *data, int64_t bytes, int root) {
    return STAVE_OK;
}

stave_status comm_allgather(comm *ranks, const void *mine, int64_t bytes, void *all) {
    if (bytes) memmove(all, mine, (size_t)bytes);
    return STAVE_OK;
}

stave_status comm_allgather_sized(comm *ranks, const void *mine, int64_t bytes, void **all,
                                  int64_t *sizes) {
    TRY(host_allocate(all, bytes, 1));
    if (sizes) sizes[0] = bytes;
    return comm_allgather(ranks, mine, bytes, *all);
}

stave_status comm_exchange(comm *ranks, const void *send, const int64_t *send_bytes, void *receive,
                           const int64_t *receive_bytes) {
    return comm_allgather(ranks, send, send_bytes[0], receive);
}

traffic comm_traffic(const comm *ranks, traffic_kind kind) {
    return (traffic){0};
}
