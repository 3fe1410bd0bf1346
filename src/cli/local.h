// The commands that one process runs by itself: convert, inspect and plan.
#pragma once

#include "cli/arguments.h"
#include "cli/console.h"

enum { LOCAL_COMMANDS = STAVE_FOR_CONVERT | STAVE_FOR_INSPECT | STAVE_FOR_PLAN };

// Shows its own failure.
stave_status local_run(const arguments *call, stave_options *options, console *screen);
// Leaves a model the rounds that the call asks for.
stave_status keep_rounds(const arguments *call, stave_model **model);
