// Refuses the use of MPI or a GPU that this process inherited through fork().
#include "base/fork.h"
#include "comm/job.h"

static bool mpi_inherited;

// This runs in the child at each fork. The program may have started MPI itself, so Stave cannot
// rely on having seen it start.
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
