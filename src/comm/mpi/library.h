// Loads MPI's library when a job needs it, so that Stave runs on a machine that has none.
#pragma once

#include "comm/message/message.h"

// The calls to one family of MPI libraries: those that share a binary interface. calls.c defines
// one of these each time that it is compiled with a family's mpi.h.
typedef struct {
    const char *const *files; // the names that its library may have; the last is NULL
    bool uses_pmi;            // its own launcher sets PMI_RANK
    // Looks up the functions among the loaded libraries. Returns false if they are not all there.
    bool (*bind)(void);

    const message_ops *messages;
    bool (*is_started)(void);
    bool (*is_finalized)(void);
    int (*start)(void);
    void (*finalize)(void);
    void (*abort)(int exit_status);
    message_channel (*world)(void);
    // Makes a channel of the MPI_Comm at this address.
    stave_status (*adopt)(const void *communicator, message_channel *channel);
} mpi_library;

// The MPI that this process has loaded already, or NULL.
const mpi_library *mpi_find(void);
// The same, but loads one if there is none.
stave_status mpi_load(const mpi_library **library);
