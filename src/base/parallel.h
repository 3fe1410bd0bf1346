// Runs a loop on several CPU threads. Every parallel loop on the host goes through parallel_for().
//
// Stave keeps threads of its own because OpenMP cannot give a library these three things:
// - Speed on a busy machine. An OpenMP loop waits for every thread of its team, spinning, even for
//   one that has no core, and only the process's environment can change that. Here a thread that
//   is late is left out, and the others do its share.
// - No exit. libgomp ends the process if it cannot start a thread. Here the loop runs on fewer.
// - fork(). libgomp's child waits for ever for its parent's threads. Here it starts new ones.
// The settings of an OpenMP runtime are also those of every other package in the process. Other
// libraries' thread pools have the same trouble with fork(), since their threads are not copied.
//
// Each calling thread has its own workers, which start when first needed and end when it ends.
#pragma once

#include "base/portable.h"

BEGIN_C

enum { MAX_THREADS = 1024 };
// A loop's grain is the fewest items that are worth giving to a thread. These are the usual grains
// for copying cells and for computing on rows.
enum { GRAIN_CELLS = 4096, GRAIN_ROWS = 1024 };

typedef struct {
    int64_t begin, end;
    int thread; // less than `threads` and `count`, and unique among the ranges running at once
} loop_range;

typedef void (*loop_body)(void *context, loop_range range);

// Calls `body` for ranges that cover 0 to `count` once, on at most `threads` threads, the caller's
// among them. Only the last range is shorter than `grain`. Where ranges end, their order and their
// threads all vary, so a result must depend on none of them. A loop within a body uses one thread.
void parallel_for(int threads, int64_t count, int64_t grain, loop_body body, void *context);

// memcpy() on at most `threads` threads.
void parallel_copy(int threads, void *to, const void *from, int64_t bytes);

// The grain for items that each handle this many cells.
static inline int64_t grain_for(int64_t cells) {
    return divide_up(GRAIN_CELLS, max_i64(cells, 1));
}

// A mutex for the threads of the current loop.
void parallel_lock(void);
void parallel_unlock(void);

// Atomically sets a value that the threads of a loop share to the smaller of itself and `value`.
static inline void parallel_min(int64_t *shared, int64_t value) {
    int64_t seen = __atomic_load_n(shared, __ATOMIC_RELAXED);
    while (value < seen && !__atomic_compare_exchange_n(shared, &seen, value, true,
                                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

// Sets a flag that the threads of a loop share.
static inline void parallel_set(bool *shared) {
    __atomic_store_n(shared, true, __ATOMIC_RELAXED);
}

// If a worker thread could not be started for the calling thread, the next call returns a warning
// that says so. Otherwise it returns NULL.
const char *parallel_take_warning(void);

END_C
