// Reads a --config file, and sets the options that it names.
#include "cli/parse/setting_list.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    setting_list list = {.file = fuzz_file(bytes, size)};
    setting_list_read_file(&list);
    stave_options options;
    options_init(&options);
    for (int i = 0; i < list.count; i++)
        (void)options_set(&options, list.items[i].name, list.items[i].value);
    options_clear(&options);
    setting_list_free(&list);
    return 0;
}
