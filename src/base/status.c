// The calling thread's latest failure message.
#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[MESSAGE_BYTES];

const char *status_message(void) {
    return message;
}

void status_set_message(const char *format, ...) {
    char text[MESSAGE_BYTES]; // the present message may be among the arguments
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}
