// Keeping the checkpoint of an earlier job, which a job without --resume would write over.
#pragma once

#include "cli/run.h"

// Warns that there is such a checkpoint, and says under which name it will be kept.
void old_checkpoint_warn(run *work);
// Collective. Saves a checkpoint. The job's first save moves the earlier job's out of the way.
stave_status save_checkpoint(run *work);
