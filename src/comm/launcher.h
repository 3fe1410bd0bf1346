// Functions about the launcher (mpirun or srun) that a program may call before it opens a job.
// mpi/world.c has the code.
#pragma once

#include "base/status.h"

// As stave_launcher_join() and stave_launcher_mixes_commands().
stave_status launcher_join(void);
bool launcher_mixes_commands(void);
