// The public functions for failures, options and output files.
#include <stdlib.h>

#include "api/checks.h"
#include "base/file/output_file.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "options/table.h"

const char *stave_last_error(void) {
    return status_message();
}

int stave_shows_last_error(void) {
    return comm_shows_failure();
}

const char *stave_version(void) {
    return STAVE_VERSION;
}

void stave_on_interrupt(stave_interrupt_fn should_stop, void *context, double seconds) {
    interrupt_set(should_stop, context, seconds);
}

stave_status stave_file_check(const char *path) {
    NEED(path);
    return output_file_check(path);
}

stave_status stave_file_write(const char *path, const void *data, size_t bytes) {
    NEED(path);
    if (bytes) NEED(data);
    output_file file;
    TRY(output_file_open(&file, path));
    return output_file_close(&file, output_file_write(&file, data, bytes));
}

stave_status stave_options_create(stave_options **options) {
    NEED(options);
    TRY(ALLOCATE(*options, 1));
    options_init(*options);
    return STAVE_OK;
}

stave_status stave_options_set(stave_options *options, const char *name, const char *value) {
    NEED(options);
    NEED(name);
    NEED(value);
    return options_set(options, name, value);
}

stave_status stave_options_unset(stave_options *options, const char *name) {
    NEED(options);
    NEED(name);
    return options_unset(options, name);
}

void stave_options_free(stave_options *options) {
    if (options) options_clear(options);
    free(options);
}

const stave_option *stave_option_at(int index) {
    return index >= 0 && index < option_count ? &option_table[index].about : NULL;
}

stave_status stave_option_find(const char *name, const stave_option **option) {
    NEED(option);
    *option = NULL;
    NEED(name);
    const option_entry *entry;
    TRY(option_find(name, &entry));
    *option = &entry->about;
    return STAVE_OK;
}

void stave_option_values(const stave_option *option, char *text, size_t bytes) {
    if (!text || !bytes) return;
    text[0] = '\0';
    if (option) option_describe_values((const option_entry *)option, text, bytes);
}
