// What a forked child may not use: its parent's MPI and its parent's GPU.
#include "base/fork.h"
#include "comm/job.h"

static bool mpi_inherited;

// The program may have started MPI itself, so only the moment of the fork tells whose it is.
static void note_mpi(void) {
    int started = 0;
    MPI_Initialized(&started);
    mpi_inherited = started;
}

__attribute__((constructor)) static void register_fork_handler(void) {
    pthread_atfork(NULL, NULL, note_mpi);
}

stave_status job_check_mpi(void) {
    if (!mpi_inherited) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE, "this process was forked after MPI had started, so it cannot "
                                   "work with other ranks; work alone, or " FORK_REMEDY);
}

stave_status comm_check_process(const comm *ranks) {
    if (ranks->size > 1 || ranks->whole) TRY(job_check_mpi());
    return ranks->dev ? device_check_process(ranks->dev) : STAVE_OK;
}
