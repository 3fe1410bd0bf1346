// The collectives on host memory, which are sent in pieces of at most PIECE_BYTES. A
// function's name is in parentheses where comm.h has a type-checking macro of the same name.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "comm/job.h"

static int piece_of(int64_t bytes_left) {
    return (int)clamp_i64(bytes_left, 0, PIECE_BYTES);
}

static int64_t total_of(const int64_t *sizes, int count) {
    int64_t total = 0;
    for (int i = 0; i < count; i++) total += sizes[i];
    return total;
}

// Pointers may be NULL where there are no bytes.
static void copy_at(void *to, int64_t to_offset, const void *from, int64_t from_offset,
                    int64_t bytes) {
    if (bytes > 0) memmove((char *)to + to_offset, (const char *)from + from_offset, (size_t)bytes);
}

// ---- Reductions ----

stave_status job_reduce(comm *ranks, void *values, int64_t count, reduction how) {
    const message_channel channel = ranks->messages.channels[CHANNEL_DATA];
    const int64_t bytes = count * 8;
    for (int64_t at = 0; at < bytes; at += PIECE_BYTES) {
        const int piece = piece_of(bytes - at);
        copy_at(ranks->messages.outgoing, 0, values, at, piece);
        message_request request;
        const int code = channel.ops->reduce(channel, ranks->messages.outgoing,
                                             ranks->messages.incoming, piece / 8, how, &request);
        TRY(job_finish(ranks, code, &request));
        copy_at(values, at, ranks->messages.incoming, 0, piece);
    }
    return STAVE_OK;
}

static stave_status reduce(comm *ranks, int64_t *values, int64_t count, reduction how) {
    if (ranks->size == 1) return STAVE_OK;
    TRY(job_begin(ranks, TRAFFIC_SETUP, count * 8));
    return job_reduce(ranks, values, count, how);
}

stave_status comm_sum_host(comm *ranks, int64_t *values, int64_t count) {
    return reduce(ranks, values, count, REDUCE_SUM);
}

stave_status comm_min_host(comm *ranks, int64_t *values, int64_t count) {
    return reduce(ranks, values, count, REDUCE_MIN);
}

stave_status comm_max_host(comm *ranks, int64_t *values, int64_t count) {
    return reduce(ranks, values, count, REDUCE_MAX);
}

stave_status(comm_broadcast)(comm *ranks, void *data, int64_t bytes, int root) {
    if (ranks->size == 1) return STAVE_OK;
    TRY(job_begin(ranks, TRAFFIC_SETUP, bytes));
    const message_channel channel = ranks->messages.channels[CHANNEL_DATA];
    for (int64_t at = 0; at < bytes; at += PIECE_BYTES) {
        const int piece = piece_of(bytes - at);
        if (ranks->rank == root) copy_at(ranks->messages.incoming, 0, data, at, piece);
        message_request request;
        const int code =
            channel.ops->broadcast(channel, ranks->messages.incoming, piece, root, &request);
        TRY(job_finish(ranks, code, &request));
        if (ranks->rank != root) copy_at(data, at, ranks->messages.incoming, 0, piece);
    }
    return STAVE_OK;
}

// ---- Gathers ----

// Fills `all` one piece at a time. For each piece, a rank sends those of its bytes that belong in
// it. Without `sizes`, every rank has `bytes`.
static stave_status gather(comm *ranks, const void *mine, int64_t bytes, const int64_t *sizes,
                           void *all) {
    if (ranks->size == 1) {
        copy_at(all, 0, mine, 0, bytes);
        return STAVE_OK;
    }
    const int64_t total = sizes ? total_of(sizes, ranks->size) : bytes * ranks->size;
    const int64_t my_start = sizes ? total_of(sizes, ranks->rank) : bytes * ranks->rank;
    TRY(job_begin(ranks, TRAFFIC_SETUP, total));
    const message_channel channel = ranks->messages.channels[CHANNEL_DATA];
    for (int64_t at = 0; at < total; at += PIECE_BYTES) {
        int64_t start = 0;
        for (int rank = 0; rank < ranks->size; rank++) {
            ranks->messages.offsets[rank] = piece_of(start - at);
            start += sizes ? sizes[rank] : bytes;
            ranks->messages.counts[rank] = piece_of(start - at) - ranks->messages.offsets[rank];
        }
        const int count = ranks->messages.counts[ranks->rank];
        copy_at(ranks->messages.outgoing, 0, mine, max_i64(at - my_start, 0), count);
        message_request request;
        const int code =
            channel.ops->gather(channel, ranks->messages.outgoing, count, ranks->messages.incoming,
                                ranks->messages.counts, ranks->messages.offsets, &request);
        TRY(job_finish(ranks, code, &request));
        copy_at(all, at, ranks->messages.incoming, 0, piece_of(total - at));
    }
    return STAVE_OK;
}

stave_status(comm_allgather)(comm *ranks, const void *mine, int64_t bytes, void *all) {
    return gather(ranks, mine, bytes, NULL, all);
}

static stave_status gather_sized(comm *ranks, const void *mine, int64_t bytes, void **all,
                                 int64_t *sizes) {
    TRY(comm_allgather(ranks, &bytes, sizeof bytes, sizes));
    TRY(host_allocate(all, total_of(sizes, ranks->size), 1));
    return gather(ranks, mine, bytes, sizes, *all);
}

stave_status(comm_allgather_sized)(comm *ranks, const void *mine, int64_t bytes, void **all,
                                   int64_t *sizes) {
    *all = NULL;
    int64_t *own_sizes = NULL;
    stave_status status = sizes ? STAVE_OK : ALLOCATE(own_sizes, ranks->size);
    if (!status) status = gather_sized(ranks, mine, bytes, all, sizes ? sizes : own_sizes);
    free(own_sizes);
    if (status) {
        free(*all);
        *all = NULL;
    }
    return comm_announce(ranks, status);
}

// ---- Exchange ----

// Sends the start of `outgoing` to one rank while `incoming` is filled from another.
static stave_status swap_piece(comm *ranks, int to, int sending, int from, int receiving) {
    const message_channel channel = ranks->messages.channels[CHANNEL_DATA];
    message_request sent = {0}, received = {0};
    int receive_code = 0, send_code = 0;
    if (receiving)
        receive_code =
            channel.ops->receive(channel, ranks->messages.incoming, receiving, from, 0, &received);
    if (sending)
        send_code = channel.ops->send(channel, ranks->messages.outgoing, sending, to, 0, &sent);
    TRY(job_finish(ranks, receive_code, &received));
    return job_finish(ranks, send_code, &sent);
}

// In step k each rank sends to rank + k, and receives from rank - k, modulo the number of ranks.
stave_status(comm_exchange)(comm *ranks, const void *send, const int64_t *send_bytes, void *receive,
                            const int64_t *receive_bytes) {
    const int rank = ranks->rank, size = ranks->size;
    copy_at(receive, total_of(receive_bytes, rank), send, total_of(send_bytes, rank),
            send_bytes[rank]);
    if (size == 1) return STAVE_OK;
    TRY(job_begin(ranks, TRAFFIC_SETUP,
                  total_of(send_bytes, size) + total_of(receive_bytes, size)));
    for (int step = 1; step < size; step++) {
        const int to = (rank + step) % size, from = (rank + size - step) % size;
        const int64_t send_start = total_of(send_bytes, to);
        const int64_t receive_start = total_of(receive_bytes, from);
        for (int64_t at = 0; at < max_i64(send_bytes[to], receive_bytes[from]); at += PIECE_BYTES) {
            const int sending = piece_of(send_bytes[to] - at);
            const int receiving = piece_of(receive_bytes[from] - at);
            copy_at(ranks->messages.outgoing, 0, send, send_start + at, sending);
            TRY(swap_piece(ranks, to, sending, from, receiving));
            copy_at(receive, receive_start + at, ranks->messages.incoming, 0, receiving);
        }
    }
    return STAVE_OK;
}

stave_status comm_check_alike(comm *ranks, uint64_t digest, const char *message) {
    int64_t bounds[] = {(int64_t)(digest >> 1), -(int64_t)(digest >> 1)};
    TRY(comm_max_host(ranks, bounds, 2));
    return comm_agree(ranks,
                      bounds[0] == -bounds[1] ? STAVE_OK : FAIL(STAVE_ERROR_INPUT, "%s", message));
}
