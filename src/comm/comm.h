// A job's ranks, this rank's device, and the collectives between them.
//
// A collective is a function that every rank must call, in the same order. None waits without a
// deadline, and each returns a failure as soon as another rank has announced one. With one rank
// they cost nothing.
#pragma once

#include "base/device/device.h"
#include "comm/rank_description.h"
#include "options/options.h"

BEGIN_C

typedef struct stave_job comm;

typedef enum {
    TRAFFIC_SETUP,
    TRAFFIC_SPLITS,
    TRAFFIC_BITS,
    TRAFFIC_GRADIENTS,
    TRAFFIC_KINDS
} traffic_kind;

// Collective. Reads the options federated, device, comm, threads and timeout.
stave_status comm_open(const stave_options *options, comm **ranks);
// The same for the ranks of the MPI_Comm at this address. With NULL, the job has only this process.
stave_status comm_open_on(const void *communicator, const stave_options *options, comm **ranks);
// The same for one rank of a group of threads: see message/threads.h.
struct stave_thread_group;
stave_status comm_open_thread(struct stave_thread_group *threads, int rank,
                              const stave_options *options, comm **ranks);
// Collective.
void comm_close(comm *ranks);

// Fails in a forked child if the job has other ranks or a GPU. The job can then only be closed.
stave_status comm_check_process(const comm *ranks);

int comm_rank(const comm *ranks);
int comm_size(const comm *ranks);
device *comm_device(const comm *ranks);

// The option federated makes a job keep its ranks' data private. A failure's message then stays on
// the rank where it arose, unless it is the device's or the transport's. Each rank also gets a job
// of itself alone, on the same device, for work whose data must not leave it. This returns that
// job, which lasts as long as the whole one. For any other job it returns the job itself.
comm *comm_alone(comm *ranks);
// The reverse: the job that the caller opened.
comm *comm_whole(comm *ranks);

// The job carries this for higher layers, and does not use it: see model/exchange.h. It starts
// NULL.
struct exchange_ops;
void comm_set_exchange(comm *ranks, const struct exchange_ops *exchange);
const struct exchange_ops *comm_get_exchange(const comm *ranks);

// Whether the launcher started all ranks with the same command line.
bool comm_has_one_command(const comm *ranks);

// Any rank's description, valid until the job is closed. Not collective.
const rank_description *comm_describe(const comm *ranks, int rank);
// "nccl" or "mpi", or "none" for one rank.
const char *comm_transport(const comm *ranks);

// Sets this rank's receiver, and hands it at once the warnings that comm_open() raised.
void comm_on_warning(comm *ranks, stave_warning_fn receive, void *context);
// While this is set, the calling thread's warnings are dropped. It is for work that is repeated.
void comm_mute_warnings(bool mutes);
// Hands a warning to the caller's receiver on this rank, if there is one.
void comm_warn(const comm *ranks, const char *format, ...) __attribute__((format(printf, 2, 3)));

// A job may have a session with other organisations (federated/link/session.h), which it only
// stores. comm_announce() calls `on_failure` for each failure, so that they can be told.
struct session;
void comm_set_session(comm *ranks, struct session *parties, void (*on_failure)(struct session *));
struct session *comm_session(const comm *ranks);

// ---- Failures ----

// Collective. Returns STAVE_OK if all ranks passed it. Otherwise every rank returns the lowest
// failed rank's status, with its message, which then names that rank unless all failed alike. The
// job stays usable. A failed rank waits at most 10 s for the others, and then announces instead.
stave_status comm_agree(comm *ranks, stave_status status);
// Collective. Fails on all ranks, with this message, unless they all pass the same digest.
stave_status comm_check_alike(comm *ranks, uint64_t digest, const char *message);
// Not collective. Returns `status`. If that is a failure that the other ranks do not know of, it
// is sent to them, and their present or next wait returns it. Public functions end with this.
// Several ranks then all return the first failure that was sent, from every later collective too.
stave_status comm_announce(comm *ranks, stave_status status);
// Whether this process should print its latest failure. A job's failure is printed by only one
// rank. This works after a failed comm_open() too, and is true if no other rank was told of the
// failure.
//
// To end a failed job, a program prints the message if this is true, calls comm_close(), and
// returns from main() with 2 for STAVE_ERROR_USAGE or else 1. If a rank is then out of reach, an
// exit handler has the launcher end every process, with the same exit status.
bool comm_shows_failure(void);

// ---- On the device ----

// A sum of `count` 64-bit words of device memory has two steps, so that it cannot send a byte that
// was not written for it. comm_begin_sum() queues the zeroing of the words. The rank then writes
// its share into them, and comm_finish_sum(), which is collective, queues their sum in place,
// wrapping on overflow. With one rank, both do nothing.
void comm_begin_sum(comm *ranks, void *words, int64_t count);
stave_status comm_finish_sum(comm *ranks, traffic_kind kind);
// Collective. Queues a copy of the root's `count` words of device memory to the other ranks.
stave_status comm_broadcast_device(comm *ranks, void *words, int64_t count, int root,
                                   traffic_kind kind);
// Waits until the device has done all that is queued, collectives included. While a sum is queued,
// other ways of waiting for the device end if a rank fails or dies, but not if the network stalls.
stave_status comm_wait(comm *ranks);

// ---- On the host. All are collective, and sizes are in bytes, of any magnitude. ----

stave_status comm_sum_host(comm *ranks, int64_t *values, int64_t count);
stave_status comm_min_host(comm *ranks, int64_t *values, int64_t count);
stave_status comm_max_host(comm *ranks, int64_t *values, int64_t count);
stave_status comm_broadcast(comm *ranks, void *data, int64_t bytes, int root);
// `all` receives every rank's `bytes` bytes, in rank order.
stave_status comm_allgather(comm *ranks, const void *mine, int64_t bytes, void *all);
// The same for sizes that differ. It allocates `*all`, and fills `sizes` (one a rank) unless NULL.
stave_status comm_allgather_sized(comm *ranks, const void *mine, int64_t bytes, void **all,
                                  int64_t *sizes);
// Sends each rank its piece of `send` and receives each rank's piece of `receive`. Pieces lie end
// to end, in rank order.
stave_status comm_exchange(comm *ranks, const void *send, const int64_t *send_bytes, void *receive,
                           const int64_t *receive_bytes);

// The four functions above take numbers and text. A pointer to a struct does not compile, since its
// padding would be sent too: declare the struct after BEGIN_UNPADDED, and pass it as
// UNPADDED(pointer).
#ifndef __cplusplus
#define UNPADDED(pointer) ((void *)(pointer))
#define SENDABLE_TYPE(type) type * : 0, const type * : 0
#define SENDABLE(pointer)                                                                          \
    ((void)_Generic(pointer, SENDABLE_TYPE(void), SENDABLE_TYPE(char), SENDABLE_TYPE(uint8_t),     \
                    SENDABLE_TYPE(int32_t), SENDABLE_TYPE(int64_t), SENDABLE_TYPE(uint64_t),       \
                    SENDABLE_TYPE(bool), SENDABLE_TYPE(float), SENDABLE_TYPE(double)),             \
     pointer)
#define comm_broadcast(ranks, data, ...) comm_broadcast(ranks, SENDABLE(data), __VA_ARGS__)
#define comm_allgather(ranks, mine, ...) comm_allgather(ranks, SENDABLE(mine), __VA_ARGS__)
#define comm_allgather_sized(ranks, mine, ...)                                                     \
    comm_allgather_sized(ranks, SENDABLE(mine), __VA_ARGS__)
#define comm_exchange(ranks, send, ...) comm_exchange(ranks, SENDABLE(send), __VA_ARGS__)
#endif

// ---- Traffic totals ----

typedef struct {
    int64_t calls, bytes; // bytes are those of this rank's buffers; host collectives are SETUP
} traffic;

traffic comm_traffic(const comm *ranks, traffic_kind kind);
// Passes on the warning, if there is one, that the calling thread got fewer threads than it wanted.
void comm_warn_of_threads(const comm *ranks);

END_C
