// Passes warnings to the callback that the program has set for a job.
#include <stdarg.h>
#include <stdio.h>

#include "base/parallel.h"
#include "comm/job.h"

static _Thread_local bool muted;

void comm_mute_warnings(bool mutes) {
    muted = mutes;
}

void comm_on_warning(comm *ranks, stave_warning_fn receive, void *context) {
    ranks->warnings.receive = receive;
    ranks->warnings.context = context;
    if (!receive) return;
    for (int i = 0; i < ranks->warnings.held_count; i++) receive(context, ranks->warnings.held[i]);
    ranks->warnings.held_count = 0;
}

void comm_warn_of_threads(const comm *ranks) {
    if (muted || !(ranks->whole ? ranks->whole : ranks)->warnings.receive) return;
    const char *warning = parallel_take_warning();
    if (warning) comm_warn(ranks, "%s", warning);
}

void comm_warn(const comm *ranks, const char *format, ...) {
    if (ranks->whole) ranks = ranks->whole;
    if (!ranks->warnings.receive || muted) return;
    char text[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    ranks->warnings.receive(ranks->warnings.context, text);
    device_reselect();
}
