// Opens a job that has only this process, even if mpirun or srun started it.
#pragma once

#include "comm/comm.h"

// The job owns the device from here on. After a failure, the device has been closed.
stave_status comm_open_lone(device *dev, comm **ranks);
