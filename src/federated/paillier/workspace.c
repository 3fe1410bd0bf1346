// Sizes, allocates and wipes the memory in which a key does its work.
#include "federated/paillier/workspace.h"

#include <sodium.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"

// A CPU thread or a GPU's multiprocessor gets this many numbers of a full batch.
enum { NUMBERS_EACH = 1024, MOST_THREADS = 16, MOST_MULTIPROCESSORS = 144 };
enum { NUMBERS_AT_ONCE = 64 }; // on a multiprocessor; a batch is a multiple of this, so none idles
enum { LIST_BYTES_EACH = 256 };
// The work of a batch, which takes about a quarter of a second.
enum { THREAD_PRODUCTS = 1 << 16, MULTIPROCESSOR_PRODUCTS = 1 << 19 };

stave_status workspace_open(workspace *work, device *dev, int bits) {
    const bool gpu = dev->kind == DEVICE_CUDA;
    *work = (workspace){.dev = dev, .ops = gpu ? &paillier_cuda : &paillier_cpu};
    work->capacity = NUMBERS_EACH * (gpu ? clamp_i64(dev->multiprocessors, 1, MOST_MULTIPROCESSORS)
                                         : clamp_i64(dev->threads, 1, MOST_THREADS));
    work->number_bytes = workspace_number_bytes(work, bits);
    work->host_capacity = work->capacity / 4;
    work->list_bytes = work->capacity * LIST_BYTES_EACH;
    for (int i = 0; i < 2; i++) {
        TRY(DEVICE_ALLOCATE(dev, work, work->scratch[i],
                            (work->capacity + 1) * work->number_bytes));
        TRY(PINNED_ALLOCATE(dev, work, work->host[i], work->host_capacity * work->number_bytes));
    }
    TRY(ALLOCATE(work->segments, work->capacity));
    TRY(ALLOCATE(work->lengths, work->capacity));
    return stage_open(&work->lists, dev, work->list_bytes);
}

void workspace_wipe(const workspace *work, void *memory, int64_t bytes) {
    if (memory && !device_check_process(work->dev)) device_zero(work->dev, memory, (size_t)bytes);
}

static void wipe_pinned(const workspace *work, void *memory, int64_t bytes) {
    if (memory && !device_check_process(work->dev)) sodium_memzero(memory, (size_t)bytes);
}

void workspace_close(workspace *work) {
    for (int i = 0; i < 2; i++) {
        workspace_wipe(work, work->scratch[i], (work->capacity + 1) * work->number_bytes);
        wipe_pinned(work, work->host[i], work->host_capacity * work->number_bytes);
        device_await(work->dev, work->lists.sent[i]);
        wipe_pinned(work, work->lists.host[i], work->list_bytes);
    }
    workspace_wipe(work, work->lists.landing, work->list_bytes);
    stage_close(&work->lists);
    device_release(work->dev, work);
    free(work->segments);
    free(work->lengths);
}

int64_t workspace_batch(const workspace *work, int64_t products, int64_t list_bytes) {
    const device *dev = work->dev;
    const int64_t budget = dev->kind == DEVICE_CUDA
                               ? (int64_t)dev->multiprocessors * MULTIPROCESSOR_PRODUCTS
                               : (int64_t)dev->threads * THREAD_PRODUCTS;
    const int64_t most = clamp_i64(
        min_i64(budget / products, work->list_bytes / max_i64(list_bytes, 1)), 1, work->capacity);
    const int64_t even = work->capacity / NUMBERS_EACH * NUMBERS_AT_ONCE;
    return dev->kind == DEVICE_CUDA && most > even ? most / even * even : most;
}

typedef struct {
    int32_t *to;
    const int32_t *from;
    int64_t limit;
    bool wrong;
} index_copy;

static void copy_range(void *context, loop_range range) {
    index_copy *copy = context;
    const int32_t *from = copy->from, limit = (int32_t)copy->limit;
    int32_t *to = copy->to, wrong = 0;
    for (int64_t i = range.begin; i < range.end; i++) {
        wrong |= (from[i] < -1) | (from[i] >= limit);
        to[i] = from[i];
    }
    if (wrong) parallel_set(&copy->wrong);
}

stave_status workspace_copy_indices(const workspace *work, int32_t *to, const int32_t *indices,
                                    int64_t count, int64_t limit) {
    index_copy copy = {.to = to, .from = indices, .limit = limit};
    parallel_for(work->dev->threads, count, (int64_t)16 * GRAIN_CELLS, copy_range, &copy);
    if (!copy.wrong) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE, "an index lies outside an array of %lld ciphertexts",
                (long long)limit);
}
