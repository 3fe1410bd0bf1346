// The commands that all ranks run together: train, predict, eval and refit.
#pragma once

#include "cli/console.h"
#include "cli/parse/arguments.h"

// Collective. Runs the whole command, from checking its output paths to writing its report. It may
// change `options`.
stave_status command_run(stave_job *job, const arguments *args, stave_options *options,
                         console *screen);
