// parallel_for() covers each item once, whatever befalls its threads.
#include <dirent.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/parallel.h"
#include "harness.h"

enum { ITEMS = 5000, THREADS = 5 };

typedef struct {
    int threads;
    int64_t count, grain;
    int visits[ITEMS], busy[THREADS];
    int64_t sum;
    bool wrong;
} record;

static void visit(void *context, loop_range range) {
    record *seen = context;
    if (range.thread >= seen->threads || range.begin >= range.end ||
        (range.end - range.begin < seen->grain && range.end != seen->count) ||
        __atomic_fetch_add(&seen->busy[range.thread], 1, __ATOMIC_ACQUIRE))
        parallel_set(&seen->wrong);
    for (int64_t i = range.begin; i < range.end; i++) {
        seen->visits[i]++;
        parallel_lock();
        seen->sum += i;
        parallel_unlock();
    }
    __atomic_fetch_sub(&seen->busy[range.thread], 1, __ATOMIC_RELEASE);
}

static bool covers(int threads, int64_t count, int64_t grain) {
    record seen = {.threads = threads, .count = count, .grain = grain};
    parallel_for(threads, count, grain, visit, &seen);
    for (int64_t i = 0; i < ITEMS; i++) seen.wrong |= seen.visits[i] != (i < count);
    return !seen.wrong && seen.sum == count * (count - 1) / 2;
}

START_TEST(each_item_is_visited_once) {
    static const int64_t counts[] = {0, 1, 2, 7, 64, 1001, ITEMS}, grains[] = {1, 3, 1000};
    for (int threads = 1; threads <= THREADS; threads++)
        for (size_t c = 0; c < sizeof counts / sizeof *counts; c++)
            for (size_t g = 0; g < sizeof grains / sizeof *grains; g++)
                ck_assert(covers(threads, counts[c], grains[g]));
}
END_TEST

static void meet(void *barrier, loop_range range) {
    pthread_barrier_wait(barrier);
}

// This returns only if that many threads are in the loop at once.
static void meet_all(int threads) {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, threads);
    parallel_for(threads, threads, 1, meet, &barrier);
    pthread_barrier_destroy(&barrier);
}

typedef struct {
    int64_t done;
    bool stalled;
    sem_t rest_done;
} stall;

// The first range to start waits until all the others have been run.
static void stall_once(void *context, loop_range range) {
    stall *state = context;
    if (!__atomic_exchange_n(&state->stalled, true, __ATOMIC_RELAXED))
        sem_wait(&state->rest_done);
    else if (__atomic_add_fetch(&state->done, 1, __ATOMIC_RELAXED) == 2 * THREADS - 1)
        sem_post(&state->rest_done);
}

START_TEST(the_others_do_the_share_of_a_thread_that_stalls) {
    stall state = {0};
    sem_init(&state.rest_done, 0, 0);
    parallel_for(THREADS, 2 * (int64_t)THREADS, 1, stall_once, &state);
    ck_assert_int_eq(state.done, 2 * THREADS - 1);
}
END_TEST

static void nest(void *wrong, loop_range range) {
    if (!covers(THREADS, 100, 1)) parallel_set(wrong);
}

START_TEST(a_body_may_have_a_loop_of_its_own) {
    bool wrong = false;
    parallel_for(THREADS, 20, 1, nest, &wrong);
    ck_assert(!wrong);
}
END_TEST

static int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    ck_assert_ptr_nonnull(tasks);
    int count = 0;
    while (readdir(tasks)) count++;
    closedir(tasks);
    return count;
}

static void *call_loops(void *wrong) {
    meet_all(THREADS);
    for (int i = 0; i < 50; i++)
        if (!covers(THREADS, 300, 1)) parallel_set(wrong);
    return NULL;
}

START_TEST(callers_run_side_by_side_and_their_workers_end_with_them) {
    const int before = count_threads();
    bool wrong = false;
    pthread_t callers[3];
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(pthread_create(&callers[i], NULL, call_loops, &wrong), 0);
    for (int i = 0; i < 3; i++) pthread_join(callers[i], NULL);
    ck_assert(!wrong);
    // A thread that has been joined may be listed for a moment longer.
    for (int tries = 0; count_threads() > before && tries < 10000; tries++) usleep(1000);
    ck_assert_int_eq(count_threads(), before);
}
END_TEST

START_TEST(a_forked_child_gets_threads_of_its_own) {
    meet_all(THREADS);
    const pid_t child = fork();
    if (!child) {
        alarm(60);
        meet_all(THREADS);
        _exit(!covers(THREADS, ITEMS, 1));
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    meet_all(THREADS);
}
END_TEST

START_TEST(a_copy_takes_its_bytes_and_no_others) {
    enum { BYTES = (1 << 20) + 3 };
    static uint8_t from[BYTES + 1], to[BYTES + 1];
    for (int i = 0; i <= BYTES; i++) from[i] = (uint8_t)(1 + i % 251);
    parallel_copy(THREADS, to, from, BYTES);
    ck_assert_mem_eq(to, from, BYTES);
    ck_assert_int_eq(to[BYTES], 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_copy_takes_its_bytes_and_no_others);
    tcase_add_test(tests, each_item_is_visited_once);
    tcase_add_test(tests, the_others_do_the_share_of_a_thread_that_stalls);
    tcase_add_test(tests, a_body_may_have_a_loop_of_its_own);
    tcase_add_test(tests, callers_run_side_by_side_and_their_workers_end_with_them);
    tcase_add_test(tests, a_forked_child_gets_threads_of_its_own);
}
