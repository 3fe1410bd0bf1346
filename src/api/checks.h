// What public functions check before they call the library proper.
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

// Collective. Activates the device, and refuses ranks that differ on an option that they must agree
// on. With `one_table`, those that say how a file is read count too.
stave_status begin_collective(comm *ranks, const stave_options *options, bool one_table);
