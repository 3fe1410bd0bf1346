// Opens a table from a file.
#include "data/reader.h"

stave_status table_open(comm *ranks, const char *path, const stave_options *options, table **out) {
    *out = NULL;
    return FAIL(STAVE_ERROR_INPUT, "%s: no reader knows this file's format", path);
}
