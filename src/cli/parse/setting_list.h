// A list of settings: option names and values as the user wrote them, on the command line or in a
// --config file.
#pragma once

#include <stdbool.h>

#include "stave.h"

enum { ERROR_BYTES = 2048, MAX_SETTINGS = 1024 };

typedef struct {
    char *name, *value;
    int line;                   // its line in the --config file, or 0 on the command line
    const stave_option *option; // NULL if the option table has no such name
    bool applied;               // the parser accepted it as its option's one value
    bool searched;              // for cv, it is a list of values to try
} setting;

// Initialise it with zeros. It owns the names and values.
typedef struct {
    setting items[MAX_SETTINGS];
    int count;
    const char *file;        // the path given to --config, or NULL
    char error[ERROR_BYTES]; // the first usage error, or empty
} setting_list;

// Records a usage error, unless there is one already. If `line` is not 0, the message starts with
// the --config file's name and that line number.
void usage_error(setting_list *list, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Adds a setting, copying its name and value.
void setting_list_add(setting_list *list, int line, const char *name, size_t name_length,
                      const char *value, size_t value_length);
// The value that was applied for an option, or NULL. `name` is the option's main name.
const char *setting_list_value(const setting_list *list, const char *name);
void setting_list_free(setting_list *list);

// Adds the settings in `list->file`, which holds key = value lines or a JSON object.
void setting_list_read_file(setting_list *list);
