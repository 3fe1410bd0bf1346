// How a function reports a failure: it returns a status, and leaves a message for its thread.
#pragma once

#include "base/portable.h"
#include "stave.h"

BEGIN_C

enum { MESSAGE_BYTES = 2048 }; // the longest message, with its terminator

typedef enum {
    FAILURE_NAMES_RANK = 1,     // the message already says which rank it is about
    FAILURE_SHOWN_ELSEWHERE = 2 // another rank prints it, so this one must not
} failure_flag;

// A failure keeps its id and its flags while callers add to its message. Tell failures apart by
// those, and never by their text.
typedef struct {
    int64_t id; // different for each failure in the process; 0 before the thread's first
    unsigned flags;
    char message[MESSAGE_BYTES];
} failure_record;

// The message of the calling thread's latest failure.
const char *status_message(void);
// Starts a new failure. But if status_message() is one of the arguments, this only adds to the
// message of the latest failure.
void status_set_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
void status_set_flag(failure_flag flag, bool on);
// The calling thread's latest failure. To keep it across calls that may fail too, copy the record,
// and pass the copy to status_restore() afterwards.
const failure_record *status_latest(void);
void status_restore(const failure_record *saved);

// Sets the message and yields the status:  return FAIL(STAVE_ERROR_IO, "cannot open %s", path);
// A caller adds where it happened:         return FAIL(status, "tree %d: %s", t, status_message());
#define FAIL(status, ...) (status_set_message(__VA_ARGS__), (status))

// Returns a call's failure to the caller.
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const stave_status tried = (call);                                                         \
        if (tried) return tried;                                                                   \
    } while (0)

END_C
