// Reads a file as delimited text, LibSVM or .npy. The size of a text block must change no result.
#include "table_sum.h"

// An input's length picks one of these lists of names and values.
static const char *const settings[][MOST_WORDS] = {
    {NULL},
    {"label", "0"},
    {"label", "0", "weight", "1", "id", "2"},
    {"label", "0", "group", "1", "margin", "2"},
    {"label", "0", "categorical", "1"},
    {"label", "y", "missing", "x,1", "numeric", "1"},
    {"header", "no", "separator", ";"},
    {"transposed", "yes"},
};

static const stave_options *options_for(size_t size) {
    enum { LISTS = sizeof settings / sizeof *settings };
    static stave_options options[LISTS];
    static bool ready;
    for (int i = 0; !ready && i < LISTS; i++) fuzz_options(settings[i], &options[i]);
    ready = true;
    return &options[size % LISTS];
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    require_same_in_any_blocks(fuzz_file(bytes, size), options_for(size));
    return 0;
}
