// The state of parsing a command line.
#pragma once

#include "cli/arguments.h"

typedef struct {
    arguments *call;
    setting_list *typed;
    stave_options *options;
    const stave_option *meanings[MOST_SETTINGS]; // NULL for a name that is not in the table
    const setting *taken[MOST_SETTINGS];
    int taken_count;
    int listed[TABLE_FILES]; // validation files of each kind
    char metrics[COMPLAINT_BYTES];
} parser;

// The value that an option was given, or NULL.
const char *parser_value(const parser *state, const char *name);
// Fills in the call from the settings that were taken.
void parser_collect(parser *state);
