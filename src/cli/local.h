// The commands that one process runs by itself: convert, inspect and plan.
#pragma once

#include "cli/arguments.h"
#include "cli/console.h"

// Whether the call is one of these, and has no mistake, which the ranks would report together.
bool runs_locally(const arguments *call);
// Shows its own failure.
stave_status local_run(const arguments *call, stave_options *options, console *screen);
// Leaves a model the rounds that the call asks for.
stave_status keep_rounds(const arguments *call, stave_model **model);
