// Failures: a status for the caller to act on, and a message, kept for each thread, to show.
#pragma once

#include "base/portable.h"
#include "stave.h"

BEGIN_C

enum { MESSAGE_BYTES = 2048 }; // the longest message, with its terminator

const char *status_message(void);
void status_set_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Sets the message and yields the status: `return FAIL(STAVE_ERROR_IO, "cannot open %s", path);`.
// status_message() may be one of the arguments, which is how a caller adds to the trail.
#define FAIL(status, ...) (status_set_message(__VA_ARGS__), (status))

// Returns a call's failure to the caller.
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const stave_status tried = (call);                                                         \
        if (tried) return tried;                                                                   \
    } while (0)

END_C
