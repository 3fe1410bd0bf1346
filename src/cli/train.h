// The train command.
#pragma once

#include "cli/run.h"

// Collective. Reads the tables, trains, and writes the model under a temporary name.
stave_status train(run_state *run);
// Collective. Bins --data or loads the shard, and saves it if that is asked for.
stave_status make_shard(run_state *run);
// A stave_progress_fn, whose context is the run.
int show_round(void *context, const stave_progress *progress);
