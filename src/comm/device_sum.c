// Sums an array in device memory over all ranks (an allreduce). It uses NCCL on the GPU's stream,
// or else MPI with a copy on the host.
#include "comm/job.h"

enum { PIECE_WORDS = PIECE_BYTES / sizeof(uint64_t) };

static bool has_report(comm *ranks) {
    watchdog_relay(&ranks->watchdog);
    return ranks->watchdog.failed;
}

// When one rank fails, NCCL soon fails on others. They wait a moment for its report, which says
// why.
static stave_status prefer_report(comm *ranks, stave_status status) {
    if (!status) return STAVE_OK;
    (void)job_wait_at_most(ranks, has_report, ranks->grace / 4);
    TRY(job_check(ranks));
    return status;
}

static stave_status probe_nccl(comm *ranks, void *subject, bool *done) {
    return prefer_report(ranks, nccl_poll(&ranks->nccl, done));
}

// Waits until NCCL has dealt with a call that returned `status`. A sum is then on the stream.
static stave_status finish_nccl(comm *ranks, stave_status status) {
    TRY(comm_announce(ranks, prefer_report(ranks, status)));
    return job_await(ranks, probe_nccl, NULL);
}

static stave_status probe_device(comm *ranks, void *subject, bool *done) {
    TRY(device_poll(ranks->dev, done));
    // NCCL is asked second, so that a sum which failed just now is not taken for one that is done.
    bool ready;
    return ranks->transport == TRANSPORT_NCCL ? probe_nccl(ranks, NULL, &ready) : STAVE_OK;
}

stave_status comm_wait(comm *ranks) {
    return ranks->size == 1 ? device_wait(ranks->dev) : job_await(ranks, probe_device, NULL);
}

// One pinned buffer is enough: the stream copies each piece back before it copies the next one out.
static stave_status sum_through_host(comm *ranks, uint64_t *words, int64_t count) {
    for (int64_t at = 0; at < count; at += PIECE_WORDS) {
        const int64_t piece = min_i64(count - at, PIECE_WORDS);
        device_copy(ranks->dev, ranks->pinned, words + at, (size_t)piece * sizeof *words);
        TRY(comm_wait(ranks));
        TRY(job_reduce(ranks, ranks->pinned, piece, REDUCE_SUM));
        device_copy(ranks->dev, words + at, ranks->pinned, (size_t)piece * sizeof *words);
    }
    return STAVE_OK;
}

static stave_status sum(comm *ranks, uint64_t *words, int64_t count, traffic_kind kind) {
    if (ranks->size == 1 || !count) return STAVE_OK;
    TRY(job_begin(ranks, kind, count * (int64_t)sizeof *words));
    if (ranks->transport == TRANSPORT_NCCL)
        return finish_nccl(ranks, nccl_sum(&ranks->nccl, words, count));
    if (ranks->dev->kind == DEVICE_CUDA) return sum_through_host(ranks, words, count);
    return job_reduce(ranks, words, count, REDUCE_SUM);
}

void comm_begin_sum(comm *ranks, void *words, int64_t count) {
    if (ranks->size == 1) return;
    ranks->sum.words = words;
    ranks->sum.count = count;
    device_zero(ranks->dev, words, (size_t)count * sizeof *ranks->sum.words);
}

stave_status comm_finish_sum(comm *ranks, traffic_kind kind) {
    if (ranks->size == 1) return STAVE_OK;
    const int64_t count = ranks->sum.count;
    ranks->sum.count = 0;
    return sum(ranks, ranks->sum.words, count, kind);
}

// The other ranks add zeros to the root's words.
stave_status comm_broadcast_device(comm *ranks, void *words, int64_t count, int root,
                                   traffic_kind kind) {
    if (ranks->rank != root) device_zero(ranks->dev, words, (size_t)count * sizeof(uint64_t));
    return sum(ranks, words, count, kind);
}

// NCCL makes its connections on first use, so a trial sum makes any delay or failure happen now,
// while the job opens.
static stave_status connect_nccl(comm *ranks) {
    TRY(comm_agree(ranks, nccl_load()));
    nccl_id id = {{0}};
    TRY(comm_agree(ranks, ranks->rank == 0 ? nccl_make_id(&id) : STAVE_OK));
    TRY(comm_broadcast(ranks, id.bytes, sizeof id.bytes, 0));
    TRY(finish_nccl(ranks, nccl_start(&ranks->nccl, ranks->dev, &id, ranks->rank, ranks->size)));
    uint64_t *word;
    TRY(comm_agree(ranks, DEVICE_ALLOCATE(ranks->dev, &ranks->nccl, word, 1)));
    comm_begin_sum(ranks, word, 1);
    TRY(comm_finish_sum(ranks, TRAFFIC_SETUP));
    TRY(comm_wait(ranks));
    device_release(ranks->dev, &ranks->nccl);
    return comm_agree(ranks, STAVE_OK);
}

stave_status job_connect_devices(comm *ranks) {
    if (ranks->transport == TRANSPORT_NCCL) {
        ranks->watchdog.connecting = true;
        const stave_status status = connect_nccl(ranks);
        ranks->watchdog.connecting = false;
        return status;
    }
    const bool staged = ranks->transport == TRANSPORT_MPI && ranks->dev->kind == DEVICE_CUDA;
    return comm_agree(
        ranks, staged ? PINNED_ALLOCATE(ranks->dev, &ranks->pinned, ranks->pinned, PIECE_WORDS)
                      : STAVE_OK);
}
