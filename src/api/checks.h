// The checks that the functions of stave.h make before they call the rest of the library.
#pragma once

#include "comm/comm.h"

// Parameters keep their names from stave.h, which the messages quote. Some are also type names
// here.
#pragma GCC diagnostic ignored "-Wshadow"

#define NULL_ARGUMENT(name) FAIL(STAVE_ERROR_USAGE, "%s(): %s is NULL", __func__, name)

// Returns a failure if the argument is NULL.
#define NEED(argument)                                                                             \
    do {                                                                                           \
        if (!(argument)) return NULL_ARGUMENT(#argument);                                          \
    } while (0)

// The same in a collective function, where the other ranks must hear of it.
#define NEED_ON(ranks, argument)                                                                   \
    do {                                                                                           \
        if (!(argument)) return comm_announce(ranks, NULL_ARGUMENT(#argument));                    \
    } while (0)

// When the calling function returns, the GPU that its caller had selected is current again.
#define KEEP_CALLERS_GPU(may_change)                                                               \
    __attribute__((cleanup(gpu_restore_context), unused)) void *const callers_context =            \
        (may_change) ? gpu_current_context() : NULL

// Makes the device current until the calling function returns.
#define USE_DEVICE(dev)                                                                            \
    KEEP_CALLERS_GPU((dev)->kind == DEVICE_CUDA && !device_check_process(dev));                    \
    __attribute__((cleanup(device_leave), unused)) device *const outer_device = device_enter(dev)

// Collective. Refuses ranks that differ on an option that they must agree
// on. With `one_table`, those that say how a file is read count too.
stave_status begin_collective(comm *ranks, const stave_options *options, bool one_table);
