// Keeps the settings of a call, and the first complaint about them.
#include "cli/setting_list.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void complain(setting_list *list, int line, const char *format, ...) {
    if (list->complaint[0]) return;
    const int used =
        line ? snprintf(list->complaint, COMPLAINT_BYTES, "%.500s line %d: ", list->file, line) : 0;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(list->complaint + used, (size_t)(COMPLAINT_BYTES - used), format, values);
    va_end(values);
}

void setting_list_add(setting_list *list, int line, const char *name, size_t name_length,
                      const char *value, size_t value_length) {
    if (list->count == MOST_SETTINGS) {
        complain(list, line, "there are more than %d options", MOST_SETTINGS);
        return;
    }
    const setting added = {strndup(name, name_length), strndup(value, value_length), line};
    if (added.name && added.value) {
        list->items[list->count++] = added;
        return;
    }
    free(added.name);
    free(added.value);
    complain(list, line, "out of host memory for the options");
}

void setting_list_free(setting_list *list) {
    for (int i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].value);
    }
    list->count = 0;
}
