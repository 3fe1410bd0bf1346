// Starts and ends MPI in this process. MPI can be started only once, so it outlasts any one job.
#pragma once

#include "comm/message/message.h"

// The ranks that were started with this process, or no channel if it is alone. MPI is loaded
// and initialised if there are others and the program has not done so, and is then finalised at
// exit.
stave_status world_join(message_channel *world);

// The caller's own communicator, from its address, or no channel for NULL or a single rank.
stave_status world_adopt(const void *communicator, message_channel *group);

// Counts the open jobs of several ranks. A process that exits with one open skips MPI_Finalize,
// which would wait for ranks that are waiting for it; the launcher then ends them.
void world_count_job(int change);
// Records that a job failed while a rank was unreachable. At exit, MPI_Abort() then ends all ranks.
void world_abort_at_exit(stave_status status);

// Fails in a process that was forked after MPI had started. forked.c has the code.
stave_status world_check_process(void);
