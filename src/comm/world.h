// Starts and ends MPI in this process. MPI can be started only once, so it outlasts any one job.
#pragma once

#include <mpi.h>

#include "base/status.h"

// The ranks that were started with this process, or MPI_COMM_NULL if it is alone. MPI is
// initialised if there are others and the program has not done so, and is then finalised at exit.
stave_status world_join(MPI_Comm *world);

// The caller's own communicator, from its address, or MPI_COMM_NULL for NULL or a single rank.
stave_status world_adopt(const void *communicator, MPI_Comm *group);

// Which of the launcher's command lines started this process, from 0.
int world_command(void);

// Counts the open jobs of several ranks. A process that exits with one open skips MPI_Finalize,
// which would wait for ranks that are waiting for it; the launcher then ends them.
void world_count_job(int change);
// Records that a job failed while a rank was unreachable. At exit, MPI_Abort() then ends all ranks.
void world_abort_at_exit(stave_status status);

// A failure, with MPI's own words for `code`, unless that is MPI_SUCCESS.
stave_status mpi_status(int code);
