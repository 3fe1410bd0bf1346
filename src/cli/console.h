// What the program says on stderr: messages, warnings and progress.
#pragma once

#include <stdbool.h>

#include "stave.h"

// It starts zeroed.
typedef struct {
    bool silent; // another rank speaks for the job
    bool quiet;
    bool line_open;    // a progress line waits on a terminal to be written over
    double last_shown; // the seconds of the latest progress line
    int64_t rounds_seen;
    int64_t sets; // of validation rows
} console;

enum { SET_NAME_BYTES = 32 };

// Prints a line on this rank. Control characters in it are written as escapes.
void console_say(console *screen, const char *format, ...) __attribute__((format(printf, 2, 3)));
// The same, unless the console is silent or quiet.
void console_note(console *screen, const char *format, ...) __attribute__((format(printf, 2, 3)));
// A stave_warning_fn, whose context is the console.
void console_warn(void *screen, const char *message);
// What progress lines call a validation set, numbered from 1.
void console_name_set(const console *screen, int64_t set, char name[SET_NAME_BYTES]);
// Shows the first round, the last, and as many between as suit a terminal or a log.
void console_progress(console *screen, const stave_progress *progress);
