// The commands.
#pragma once

#include "cli/arguments.h"
#include "cli/console.h"

// Collective. Runs the call's command, from checking its outputs to writing its report. It
// may change the options.
stave_status command_run(stave_job *job, const arguments *call, stave_options *options,
                         console *screen);
