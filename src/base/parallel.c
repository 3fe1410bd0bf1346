// The worker threads behind parallel_for().
#include "base/parallel.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

enum {
    RANGES_PER_THREAD = 16, // so that threads finish close together
    STACK_BYTES = 2 << 20,
    CACHE_LINE = 64,
    POLLS = 64, // between two readings of the clock
};

// Waking a thread takes longer than many loops do, so a thread polls this long before it sleeps.
// An idle worker yields its core while it polls. The caller, and a thread that waits for the lock,
// do not yield, because getting the core back would delay the loop.
static const double WORKER_POLL_SECONDS = 2e-3, CALLER_POLL_SECONDS = 2e-4;

// One thread of a pool. Member 0 is the caller, and the rest are its workers.
typedef struct {
    _Alignas(CACHE_LINE) _Atomic int64_t next; // its share's remaining items are `next` to `end`
    int64_t end;
    _Alignas(CACHE_LINE) sem_t invited;
    sem_t finished;
    struct thread_pool *pool;
    int index;
    pthread_t thread;
} member;

typedef struct thread_pool {
    member *members[MAX_THREADS];
    int size;
    bool full; // the system has refused a thread, so no more are asked for

    loop_body body; // of the current loop; NULL tells an invited worker to end
    void *context;
    int64_t step;
    int threads;
    sem_t unlocked; // a mutex would put its waiters to sleep without polling first
} thread_pool;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t own_pool;
static int setup_error;
static _Thread_local thread_pool *running; // whose loop this thread is in
static _Thread_local char warning[256];
static _Thread_local bool warning_due;

// ---- Running a loop ----

static void cpu_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void await(sem_t *event, double poll_seconds, bool yields) {
    if (!sem_trywait(event)) return;
    for (const double deadline = clock_seconds() + poll_seconds; clock_seconds() < deadline;) {
        for (int i = 0; i < POLLS; i++) {
            if (!sem_trywait(event)) return;
            cpu_pause();
        }
        if (yields) sched_yield();
    }
    while (sem_wait(event)) { // a signal handler ran
    }
}

// A thread starts on its own share of the items, which is likely to be in its cache from the last
// loop, and then takes ranges from the other threads' shares.
static void run_ranges(thread_pool *pool, int thread) {
    running = pool;
    for (int i = 0; i < pool->threads; i++) {
        member *owner = pool->members[(thread + i) % pool->threads];
        while (atomic_load_explicit(&owner->next, memory_order_relaxed) < owner->end) {
            const int64_t begin = atomic_fetch_add(&owner->next, pool->step);
            if (begin >= owner->end) break;
            pool->body(pool->context,
                       (loop_range){begin, min_i64(begin + pool->step, owner->end), thread});
        }
    }
    running = NULL;
}

static void *run_worker(void *argument) {
    member *self = argument;
    for (;;) {
        await(&self->invited, WORKER_POLL_SECONDS, true);
        if (!self->pool->body) return NULL;
        run_ranges(self->pool, self->index);
        sem_post(&self->finished);
    }
}

static void run_loop(thread_pool *pool, int64_t count) {
    const int threads = pool->threads;
    const int64_t ranges = divide_up(count, pool->step);
    for (int i = 0; i < threads; i++) {
        member *owner = pool->members[i];
        atomic_store_explicit(&owner->next, ranges * i / threads * pool->step,
                              memory_order_relaxed);
        owner->end = min_i64(ranges * (i + 1) / threads * pool->step, count);
    }
    for (int i = 1; i < threads; i++) sem_post(&pool->members[i]->invited);
    run_ranges(pool, 0);
    // If a worker's semaphore can be taken back, the worker never woke, and need not be waited for.
    for (int i = 1; i < threads; i++)
        if (sem_trywait(&pool->members[i]->invited))
            await(&pool->members[i]->finished, CALLER_POLL_SECONDS, false);
}

// ---- Starting and ending workers ----

// Signals such as Ctrl-C are left to the program's own threads.
static int start_worker(member *worker) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t blocked, before;
    sigfillset(&blocked);
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    const int error = pthread_create(&worker->thread, &attributes, run_worker, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

// Returns 0 or an errno.
static int add_member(thread_pool *pool) {
    member *added = aligned_alloc(CACHE_LINE, sizeof *added);
    if (!added) return ENOMEM;
    *added = (member){.pool = pool, .index = pool->size};
    sem_init(&added->invited, 0, 0);
    sem_init(&added->finished, 0, 0);
    const int error = added->index ? start_worker(added) : 0;
    if (error)
        free(added);
    else
        pool->members[pool->size++] = added;
    return error;
}

static void shrink(thread_pool *pool, int size) {
    pool->body = NULL;
    for (int i = size ? size : 1; i < pool->size; i++) sem_post(&pool->members[i]->invited);
    for (; pool->size > size; pool->size--) {
        member *last = pool->members[pool->size - 1];
        if (last->index) pthread_join(last->thread, NULL);
        free(last);
    }
}

static void close_pool(void *pool) {
    shrink(pool, 0);
    free(pool);
}

// A child has none of its parent's workers.
static void forget_pool(void) {
    thread_pool *pool = pthread_getspecific(own_pool);
    for (int i = 0; pool && i < pool->size; i++) free(pool->members[i]);
    free(pool);
    pthread_setspecific(own_pool, NULL);
    warning_due = false;
}

static void set_up(void) {
    setup_error = pthread_key_create(&own_pool, close_pool);
    if (!setup_error) setup_error = pthread_atfork(NULL, NULL, forget_pool);
}

static void warn(int wanted, int used, int error) {
    (void)snprintf(warning, sizeof warning,
                   "could not start %d threads (%s), so the work goes on with %d, which gives the "
                   "same results; lower --threads, or raise the limit on processes or memory",
                   wanted, strerror(error), used);
    warning_due = true;
}

static int open_pool(thread_pool **pool) {
    pthread_once(&once, set_up);
    if (setup_error) return setup_error;
    *pool = pthread_getspecific(own_pool);
    if (*pool) return 0;
    *pool = calloc(1, sizeof **pool);
    if (!*pool) return ENOMEM;
    sem_init(&(*pool)->unlocked, 0, 1);
    const int error = pthread_setspecific(own_pool, *pool);
    if (error) free(*pool);
    return error;
}

// The calling thread's pool, with `threads` members if they can be had. NULL if it has no workers.
static thread_pool *pool_of(int threads) {
    thread_pool *pool;
    int error = open_pool(&pool);
    if (error) {
        warn(threads, 1, error);
        return NULL;
    }
    while (!error && !pool->full && pool->size < threads) error = add_member(pool);
    if (error) {
        // The process is at a limit. Half of the threads are ended, so that the rest of the program
        // can start some.
        shrink(pool, (pool->size + 1) / 2);
        pool->full = true;
        warn(threads, pool->size ? pool->size : 1, error);
    }
    return pool->size > 1 ? pool : NULL;
}

// ---- The interface ----

void parallel_for(int threads, int64_t count, int64_t grain, loop_body body, void *context) {
    if (count <= 0) return;
    threads = (int)clamp_i64(threads, 1, MAX_THREADS);
    const int64_t step = max_i64(max_i64(grain, 1), count / threads / RANGES_PER_THREAD);
    threads = (int)min_i64(threads, divide_up(count, step));
    thread_pool *pool = threads > 1 && !running ? pool_of(threads) : NULL;
    if (!pool) {
        body(context, (loop_range){0, count, 0});
        return;
    }
    pool->body = body;
    pool->context = context;
    pool->step = step;
    pool->threads = (int)min_i64(threads, pool->size);
    run_loop(pool, count);
}

enum { GRAIN_BYTES = 64 << 10 };

typedef struct {
    char *to;
    const char *from;
} copy_loop;

static void copy_bytes(void *context, loop_range range) {
    const copy_loop *loop = context;
    memcpy(loop->to + range.begin, loop->from + range.begin, (size_t)(range.end - range.begin));
}

void parallel_copy(int threads, void *to, const void *from, int64_t bytes) {
    parallel_for(threads, bytes, GRAIN_BYTES, copy_bytes, &(copy_loop){to, from});
}

void parallel_lock(void) {
    if (running) await(&running->unlocked, CALLER_POLL_SECONDS, false);
}

void parallel_unlock(void) {
    if (running) sem_post(&running->unlocked);
}

const char *parallel_take_warning(void) {
    const bool due = warning_due;
    warning_due = false;
    return due ? warning : NULL;
}
