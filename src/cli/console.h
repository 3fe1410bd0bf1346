// Prints the program's messages, warnings and progress to stderr.
#pragma once

#include <stdbool.h>

#include "stave.h"

// Initialise it with zeros.
typedef struct {
    bool silent;       // another rank prints the job's progress
    bool quiet;        // --quiet
    bool line_open;    // the terminal shows a progress line that the next line replaces
    double last_shown; // when the last progress line was printed, in seconds of training
    int64_t rounds_seen;
    int64_t valid_sets; // the number of validation sets
} console;

enum { SET_NAME_BYTES = 32 };

// Prints a line on this rank. Control characters in it are written as escapes.
void console_print(console *screen, const char *format, ...) __attribute__((format(printf, 2, 3)));
// The same, unless the console is silent or quiet.
void console_info(console *screen, const char *format, ...) __attribute__((format(printf, 2, 3)));
// A stave_warning_fn, whose context is the console.
void console_warn(void *screen, const char *message);
// For stave_on_link_log(). It prints even with --quiet, since the lines say who has connected.
void console_log_link(void *screen, const char *line);
// Names a validation set, numbered from 1: "valid" if it is the only one, or else "valid1" and so
// on.
void console_name_set(const console *screen, int64_t set, char name[SET_NAME_BYTES]);
// Prints the progress of training: always the first and last rounds, and others at intervals.
void console_progress(console *screen, const stave_progress *progress);
