// Meeting the other ranks, some of which may have been given another command, or may never come.
#pragma once

#include "cli/arguments.h"
#include "cli/console.h"

// stave_job_open(), but the process exits if another rank has not started soon after the timeout.
stave_status start_job(const arguments *call, const stave_options *options, console *screen,
                       stave_job **job);
// Collective. Fails if any rank's call has a mistake, or runs no job, as --help does.
stave_status agree_on_calls(stave_job *job, const arguments *call);
// For a call that runs no job and has ended with `exit_status`: tells any ranks that are waiting
// for this one, so that they fail at once. Returns the exit status for the process.
int release_waiting_ranks(const arguments *call, stave_options *options, console *screen,
                          int exit_status);
