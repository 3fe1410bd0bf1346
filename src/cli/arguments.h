// The command line, parsed.
#pragma once

#include <stdbool.h>

#include "stave.h"

typedef enum { ACTION_RUN, ACTION_HELP, ACTION_OPTIONS_PAGE, ACTION_VERSION } action;

enum { COMPLAINT_BYTES = 2048 };

// Paths point into argv, and are NULL where they were not given.
typedef struct {
    action wanted;
    int command; // a STAVE_FOR_* bit, or 0 if none was named
    const char *data, *model, *out, *report, *label_file, *weight_file;
    bool quiet;
    char complaint[COMPLAINT_BYTES]; // the first thing wrong with the call, or empty
} arguments;

// Sets the library's options too. It goes on after a mistake, so that the ranks can still meet with
// the device, transport and timeout that were asked for, and report the mistake once.
void arguments_parse(int count, char **words, arguments *call, stave_options *options);

const char *command_name(int command);
