// Refuses the use of an MPI that this process inherited through fork().
#include <pthread.h>

#include "base/fork.h"
#include "comm/mpi/library.h"
#include "comm/mpi/world.h"

static _Thread_local bool started_before_fork;
static bool mpi_inherited;

// The program may have loaded and started MPI itself, so Stave cannot rely on having seen it start.
static void before_fork(void) {
    const mpi_library *mpi = mpi_find();
    started_before_fork = mpi && mpi->is_started();
}

static void in_child(void) {
    mpi_inherited = started_before_fork;
}

__attribute__((constructor)) static void register_fork_handlers(void) {
    pthread_atfork(before_fork, NULL, in_child);
}

stave_status world_check_process(void) {
    if (!mpi_inherited) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE, "this process was forked after MPI had started, so it cannot "
                                   "work with other ranks; work alone, or " FORK_REMEDY);
}
