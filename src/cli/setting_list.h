// Names and values as they were typed, on the command line or in a file of options.
#pragma once

#include <stdbool.h>

#include "stave.h"

enum { COMPLAINT_BYTES = 2048, MOST_SETTINGS = 1024 };

typedef struct {
    char *name, *value;
    int line; // in the file, or 0 on the command line
} setting;

// It starts zeroed, and owns its text.
typedef struct {
    setting items[MOST_SETTINGS];
    int count;
    const char *file;                // of options, or NULL
    char complaint[COMPLAINT_BYTES]; // the first thing wrong with the call, or empty
} setting_list;

// Keeps the first complaint. A `line` other than 0 is named, with the file.
void complain(setting_list *list, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Adds copies of two spans of text.
void setting_list_add(setting_list *list, int line, const char *name, size_t name_length,
                      const char *value, size_t value_length);
void setting_list_free(setting_list *list);

// Adds those of `list->file`: key = value lines, or a JSON object.
void setting_list_read_file(setting_list *list);
