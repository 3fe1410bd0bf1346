// The device that a rank computes on: either its CPU threads, or one GPU with one CUDA stream.
//
// Work on a device is queued and runs in order. On the CPU it is done when the call returns, and
// device memory is host memory. A queued operation's failure is kept and returned by the next
// device_poll() or device_wait(), so that queueing itself returns nothing.
#pragma once

#include "base/device/gpu_driver.h"

BEGIN_C

typedef enum { DEVICE_CPU, DEVICE_CUDA } device_kind;
typedef enum {
    MEMORY_DEVICE,
    MEMORY_PINNED, // host memory that a queued copy can use without making the host wait
} memory_kind;

enum { DEVICE_NAME_BYTES = 256 };

typedef struct device device;
typedef struct device_graph device_graph;

typedef struct {
    void *(*allocate)(device *dev, memory_kind kind, size_t bytes); // NULL if memory ran out
    void (*release)(device *dev, memory_kind kind, void *memory, size_t bytes);
    void (*copy)(device *dev, void *to, const void *from, size_t bytes);
    void (*zero)(device *dev, void *memory, size_t bytes);
    void (*mark)(device *dev, void **marker);
    void (*await)(device *dev, void *marker);
    void (*forget)(device *dev, void *marker);
    bool (*idle)(device *dev);
    void (*wait)(device *dev);
    int64_t (*available)(device *dev);
    void (*activate)(device *dev);
    void (*close)(device *dev);
    bool (*reaches)(device *dev, const void *memory); // NULL if it reaches all
    // These are NULL on the CPU.
    void (*begin_graph)(device *dev, device_graph **graph);
    void (*end_graph)(device *dev);
    void (*free_graph)(device_graph *graph);
} device_ops;

struct device {
    const device_ops *ops;
    device_kind kind;
    int threads;         // for parallel_for(); a GPU rank reads and stages with them
    int ordinal;         // among the visible GPUs
    int multiprocessors; // of the GPU
    size_t shared_bytes; // the most shared memory that one of its blocks may have
    int sharers;         // how many ranks use this device's memory, this one included
    int fork_depth;      // of the process that opened it
    bool counts_only;    // it holds no memory and runs nothing, for planning
    bool launches_early; // the GPU, and the code that was built for it, can overlap launches
    bool has_graphs;     // see device_begin_graph()
    void *stream;        // a cudaStream_t
    struct known_kernels *kernels; // see cuda/launch.cu
    char name[DEVICE_NAME_BYTES];
    int64_t total_bytes;            // all the memory of a GPU or of a counting device; else 0
    int64_t held_bytes, peak_bytes; // of MEMORY_DEVICE
    int64_t graph_launches;         // for tests
    struct allocation *allocations;
    char fault[MESSAGE_BYTES]; // the first failure of queued work, or empty
};

// Fails in a forked child for a GPU that its parent opened. Nothing may be queued on that device,
// but releasing its memory and closing it are safe.
stave_status device_check_process(const device *dev);

// `ordinal` is ignored for the CPU.
stave_status device_open(device_kind kind, int ordinal, int threads, device **dev);
// Opens a device for planning. It adds up the sizes of allocations without making them, and behaves
// as if it had `bytes` of memory.
stave_status device_open_counter(device_kind kind, int64_t bytes, device **dev);
void device_close(device *dev);
// Makes the device current on the calling thread.
void device_activate(device *dev);
// Each function of stave.h calls these at its start and end. device_enter() activates the device,
// and returns the device of an enclosing call, or NULL. Pass that to device_leave().
device *device_enter(device *dev);
void device_leave(device *const *outer);
// Activates the public function's device again, if it has one. Call this after each of the caller's
// callbacks, which may have selected another GPU.
void device_reselect(void);

// `pointer` is the address of the pointer to set. The memory is not cleared, and is aligned to 64
// bytes or more. `owner` is any address that names the allocations to release together.
stave_status device_allocate(device *dev, const void *owner, memory_kind kind, void *pointer,
                             int64_t count, size_t size);
// Releases everything that `owner` holds, once queued work is done with it.
void device_release(device *dev, const void *owner);
// This rank's share of the bytes that are still free.
int64_t device_available(device *dev);

// Allocates device memory, and queues a copy of a host array into it.
stave_status device_upload(device *dev, const void *owner, void *pointer, const void *items,
                           int64_t count, size_t size);
// Whether kernels can use this address. On the CPU, they can use any.
bool device_reaches(device *dev, const void *memory);

#define DEVICE_UPLOAD(dev, owner, array, items, count)                                             \
    device_upload(dev, owner, (void *)&(array), items, count, sizeof(__typeof__(*(items))))
#define DEVICE_ALLOCATE(dev, owner, array, count)                                                  \
    device_allocate(dev, owner, MEMORY_DEVICE, &(array), count, sizeof(__typeof__(*(array))))
#define PINNED_ALLOCATE(dev, owner, array, count)                                                  \
    device_allocate(dev, owner, MEMORY_PINNED, &(array), count, sizeof(__typeof__(*(array))))

// Queues a copy in any direction. Ordinary (pageable) host memory may be reused or freed on return,
// because a copy to or from it is waited for. Pinned memory may be reused only after device_wait()
// or device_await().
void device_copy(device *dev, void *to, const void *from, size_t bytes);
void device_zero(device *dev, void *memory, size_t bytes);

// With collectives in the queue, wait with comm_wait(), which has a deadline.
stave_status device_wait(device *dev);
stave_status device_poll(device *dev, bool *idle);

// A marker is a CUDA event, and starts as NULL. device_mark() records it in the queue,
// device_await() waits for the work queued before that, and device_forget() frees it.
void device_mark(device *dev, void **marker);
void device_await(device *dev, void *marker);
void device_forget(device *dev, void *marker);

// Launching a short kernel takes the host longer than running it takes the GPU. So put work that is
// often the same as the last time between device_begin_graph() and device_end_graph(). If it is the
// same, with the same arguments, it is launched as one CUDA graph. The results never differ.
//
// The kernels are held back until the end, or until this thread waits or queues anything else,
// which ends the graph early. There must be no collectives among them. A graph starts as NULL.
void device_begin_graph(device *dev, device_graph **graph);
void device_end_graph(device *dev);
void device_free_graph(device *dev, device_graph *graph);

// The back ends' parts of device_open(). Each fills in `ops` and the device's properties.
stave_status device_open_cpu(device *dev);
stave_status device_open_cuda(device *dev);

END_C
