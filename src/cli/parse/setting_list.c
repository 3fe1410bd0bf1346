// Stores the user's settings, and the first usage error found in them.
#include "cli/parse/setting_list.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void usage_error(setting_list *list, int line, const char *format, ...) {
    if (list->error[0]) return;
    const int used =
        line ? snprintf(list->error, ERROR_BYTES, "%.500s line %d: ", list->file, line) : 0;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(list->error + used, (size_t)(ERROR_BYTES - used), format, values);
    va_end(values);
}

void setting_list_add(setting_list *list, int line, const char *name, size_t name_length,
                      const char *value, size_t value_length) {
    if (list->count == MAX_SETTINGS) {
        usage_error(list, line, "there are more than %d options, which is the limit", MAX_SETTINGS);
        return;
    }
    const setting added = {
        .name = strndup(name, name_length), .value = strndup(value, value_length), .line = line};
    if (added.name && added.value) {
        list->items[list->count++] = added;
        return;
    }
    free(added.name);
    free(added.value);
    usage_error(list, line, "out of host memory for the options");
}

const char *setting_list_value(const setting_list *list, const char *name) {
    for (int i = 0; i < list->count; i++) {
        const setting *item = &list->items[i];
        if (item->applied && item->option && strcmp(item->option->name, name) == 0)
            return item->value;
    }
    return NULL;
}

void setting_list_free(setting_list *list) {
    for (int i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].value);
    }
    list->count = 0;
}
