// The code that CPU and GPU devices share: it tracks allocations, and returns the failures of
// queued work.
#include "base/device/device.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/fork.h"
#include "base/memory.h"

struct allocation {
    struct allocation *next;
    const void *owner;
    void *memory;
    memory_kind kind;
    int64_t bytes;
};

// Guards the lists of allocations, since several threads' predictors may share one device. No
// thread waits for anything while it holds this lock.
static pthread_mutex_t allocations_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_allocations(void) {
    pthread_mutex_lock(&allocations_lock);
}

static void unlock_allocations(void) {
    pthread_mutex_unlock(&allocations_lock);
}

// fork() takes the lock first, so that the child gets consistent lists and a lock that is free.
__attribute__((constructor)) static void guard_forks(void) {
    pthread_atfork(lock_allocations, unlock_allocations, unlock_allocations);
}

static bool is_parents_gpu(const device *dev) {
    return dev->kind == DEVICE_CUDA && !dev->counts_only && dev->fork_depth != fork_depth();
}

stave_status device_check_process(const device *dev) {
    if (!is_parents_gpu(dev)) return STAVE_OK;
    return FAIL(STAVE_ERROR_DEVICE,
                "the job's GPU was opened before this process was forked, and CUDA does not work "
                "in a forked child; open a new job on the CPU, or " FORK_REMEDY);
}

stave_status device_open(device_kind kind, int ordinal, int threads, device **dev) {
    TRY(ALLOCATE(*dev, 1));
    **dev = (device){.kind = kind,
                     .ordinal = ordinal,
                     .threads = threads,
                     .sharers = 1,
                     .fork_depth = fork_depth()};
    const stave_status status =
        kind == DEVICE_CUDA ? device_open_cuda(*dev) : device_open_cpu(*dev);
    if (status) {
        free(*dev);
        *dev = NULL;
    }
    return status;
}

void device_close(device *dev) {
    if (!dev) return;
    while (dev->allocations) device_release(dev, dev->allocations->owner);
    if (!is_parents_gpu(dev)) dev->ops->close(dev);
    free(dev);
}

void device_activate(device *dev) {
    if (!is_parents_gpu(dev)) dev->ops->activate(dev);
}

static _Thread_local device *entered;

device *device_enter(device *dev) {
    device *outer = entered;
    entered = dev;
    device_activate(dev);
    return outer;
}

void device_leave(device *const *outer) {
    entered = *outer;
}

void device_reselect(void) {
    if (entered) device_activate(entered);
}

static stave_status queued_failure(const device *dev) {
    return dev->fault[0] ? FAIL(STAVE_ERROR_DEVICE, "%s", dev->fault) : STAVE_OK;
}

stave_status device_allocate(device *dev, const void *owner, memory_kind kind, void *pointer,
                             int64_t count, size_t size) {
    struct allocation *entry;
    TRY(ALLOCATE(entry, 1));
    if (count >= 0 && !__builtin_mul_overflow(max_i64(count, 1), size, &entry->bytes))
        entry->memory = dev->ops->allocate(dev, kind, (size_t)entry->bytes);
    memcpy(pointer, &entry->memory, sizeof entry->memory);
    if (!entry->memory) {
        free(entry);
        TRY(queued_failure(dev));
        const bool gpu = dev->kind == DEVICE_CUDA && kind == MEMORY_DEVICE;
        return FAIL(STAVE_ERROR_MEMORY,
                    "out of %s memory: could not get %.0f bytes beside the %lld already held",
                    gpu ? "GPU" : "host", (double)count * (double)size, (long long)dev->held_bytes);
    }
    entry->owner = owner;
    entry->kind = kind;
    pthread_mutex_lock(&allocations_lock);
    entry->next = dev->allocations;
    dev->allocations = entry;
    if (kind == MEMORY_DEVICE) dev->held_bytes += entry->bytes;
    dev->peak_bytes = max_i64(dev->peak_bytes, dev->held_bytes);
    pthread_mutex_unlock(&allocations_lock);
    return STAVE_OK;
}

stave_status device_upload(device *dev, const void *owner, void *pointer, const void *items,
                           int64_t count, size_t size) {
    void *copy;
    TRY(device_allocate(dev, owner, MEMORY_DEVICE, (void *)&copy, count, size));
    device_copy(dev, copy, items, (size_t)count * size);
    memcpy(pointer, (const void *)&copy, sizeof copy);
    return STAVE_OK;
}

bool device_reaches(device *dev, const void *memory) {
    return !dev->ops->reaches || dev->ops->reaches(dev, memory);
}

void device_release(device *dev, const void *owner) {
    struct allocation *released = NULL;
    pthread_mutex_lock(&allocations_lock);
    for (struct allocation **link = &dev->allocations; *link;) {
        struct allocation *entry = *link;
        if (entry->owner != owner) {
            link = &entry->next;
            continue;
        }
        *link = entry->next;
        if (entry->kind == MEMORY_DEVICE) dev->held_bytes -= entry->bytes;
        entry->next = released;
        released = entry;
    }
    pthread_mutex_unlock(&allocations_lock);
    for (struct allocation *next; released; released = next) {
        next = released->next;
        if (!is_parents_gpu(dev))
            dev->ops->release(dev, released->kind, released->memory, (size_t)released->bytes);
        free(released);
    }
}

int64_t device_available(device *dev) {
    return dev->ops->available(dev) / dev->sharers;
}

void device_copy(device *dev, void *to, const void *from, size_t bytes) {
    if (bytes && !is_parents_gpu(dev)) dev->ops->copy(dev, to, from, bytes);
}

void device_zero(device *dev, void *memory, size_t bytes) {
    if (bytes) dev->ops->zero(dev, memory, bytes);
}

stave_status device_wait(device *dev) {
    TRY(device_check_process(dev));
    dev->ops->wait(dev);
    return queued_failure(dev);
}

stave_status device_poll(device *dev, bool *idle) {
    *idle = dev->ops->idle(dev);
    return queued_failure(dev);
}

void device_mark(device *dev, void **marker) {
    dev->ops->mark(dev, marker);
}

void device_await(device *dev, void *marker) {
    if (marker && !is_parents_gpu(dev)) dev->ops->await(dev, marker);
}

void device_forget(device *dev, void *marker) {
    if (marker && !is_parents_gpu(dev)) dev->ops->forget(dev, marker);
}

void device_begin_graph(device *dev, device_graph **graph) {
    if (dev->has_graphs) dev->ops->begin_graph(dev, graph);
}

void device_end_graph(device *dev) {
    if (dev->has_graphs) dev->ops->end_graph(dev);
}

void device_free_graph(device *dev, device_graph *graph) {
    if (graph && !is_parents_gpu(dev)) dev->ops->free_graph(graph);
}
