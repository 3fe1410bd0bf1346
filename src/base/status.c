// Keeps each thread's latest failure.
#include "base/status.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static _Thread_local failure_record latest;
static atomic_llong last_id;

const char *status_message(void) {
    return latest.message;
}

void status_set_message(const char *format, ...) {
    char text[MESSAGE_BYTES]; // the present message may be among the arguments
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    // If it is among them, then emptying it makes the result shorter.
    latest.message[0] = '\0';
    va_start(arguments, format);
    const bool same_failure = vsnprintf(NULL, 0, format, arguments) < length;
    va_end(arguments);
    if (!same_failure) {
        latest.id = ++last_id;
        latest.flags = 0;
    }
    memcpy(latest.message, text, strlen(text) + 1);
}

const failure_record *status_latest(void) {
    return &latest;
}

void status_restore(const failure_record *saved) {
    latest = *saved;
}

void status_set_flag(failure_flag flag, bool on) {
    latest.flags = on ? latest.flags | flag : latest.flags & ~(unsigned)flag;
}
