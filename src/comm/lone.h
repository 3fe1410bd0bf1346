// A job of this process alone, whatever launched it.
#pragma once

#include "comm/comm.h"

// It takes over the device, even if it fails.
stave_status comm_open_lone(device *dev, comm **ranks);
