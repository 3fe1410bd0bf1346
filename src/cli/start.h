// Connects to the other ranks, which may have been given a different command or may never start.
#pragma once

#include "cli/console.h"
#include "cli/parse/arguments.h"

// Calls stave_job_open(), but exits the process if a rank has still not started 10 seconds after
// --timeout has passed.
stave_status start_job(const arguments *args, const stave_options *options, console *screen,
                       stave_job **job);
// Collective. Fails if any rank has a usage error, or if some ranks run a job while others were
// given something like --help.
stave_status check_command_lines(stave_job *job, const arguments *args);
// Called after --help, convert or anything else that runs no job has ended with `exit_status`.
// If other ranks are waiting for this one, it makes them fail at once instead of timing out.
// Returns the exit status for the process.
int release_waiting_ranks(const arguments *args, stave_options *options, console *screen,
                          int exit_status);
// With --listen, the wait for another organisation may be long, so a mistyped path should show
// before it. Prints an error and returns false if a table cannot be read.
bool listener_has_inputs(const arguments *args, console *screen);
