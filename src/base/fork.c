// Counts how many times fork() has been called on the way to this process.
#include "base/fork.h"

#include <pthread.h>

static int depth;

static void count_fork(void) {
    depth++;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, count_fork);
}

int fork_depth(void) {
    return depth;
}
