// Sets options from lines of `name=value`, and then checks and copies them.
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    stave_options options, copy;
    options_init(&options);
    char *text = fuzz_text(bytes, size);
    for (char *rest = text, *value; (value = strsep(&rest, "\n"));) {
        const char *name = strsep(&value, "=");
        // A copy of its own, so that a read past the value's end is seen.
        char *own = value ? strdup(value) : NULL;
        (void)(own ? options_set(&options, name, own) : options_unset(&options, name));
        free(own);
    }
    (void)options_check(&options);
    require(!options_copy(&copy, &options), "options can be copied");
    options_clear(&copy);
    options_clear(&options);
    free(text);
    return 0;
}
