// Keeps an earlier job's checkpoint, which a job without --resume would otherwise overwrite.
#pragma once

#include "cli/run.h"

// Warns if there is such a checkpoint, and says what it will be renamed to.
void old_checkpoint_warn(run_state *run);
// Collective. Saves a checkpoint. The job's first save renames the earlier job's checkpoint.
stave_status save_checkpoint(run_state *run);
