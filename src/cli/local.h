// The commands that run in one process, without MPI: convert, inspect and plan.
#pragma once

#include "cli/console.h"
#include "cli/parse/arguments.h"

// True for these commands, unless there is a usage error. That goes through a job instead, so that
// under mpirun it is printed only once.
bool runs_locally(const arguments *args);
// Runs the command, and prints the error if it fails.
stave_status local_run(const arguments *args, stave_options *options, console *screen);
