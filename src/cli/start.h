// Opening the job, which may wait without end for a rank that never comes.
#pragma once

#include "cli/arguments.h"
#include "cli/console.h"

// stave_job_open(), with a warning if it outlasts the timeout. It does not give up, since MPI_Init
// cannot tell a rank that has gone from one whose script is still fetching its data.
stave_status start_job(const arguments *call, const stave_options *options, console *screen,
                       stave_job **job);
