// Opens a job of one rank, without MPI.
#include "comm/lone.h"

#include <stdlib.h>

#include "base/memory.h"
#include "comm/job.h"

stave_status comm_open_lone(device *dev, comm **ranks) {
    stave_status status = ALLOCATE(*ranks, 1);
    if (status) {
        device_close(dev);
        return status;
    }
    (*ranks)->size = 1;
    (*ranks)->dev = dev;
    status = ALLOCATE((*ranks)->descriptions, 1);
    if (!status) return STAVE_OK;
    comm_close(*ranks);
    *ranks = NULL;
    return status;
}
