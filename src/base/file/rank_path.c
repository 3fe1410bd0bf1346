// Replaces "{rank}" in a path by a rank's number.
#include <stdlib.h>
#include <string.h>

#include "base/file/output_file.h"
#include "base/memory.h"

stave_status path_for_rank(const char *pattern, int rank, char **path) {
    static const char mark[] = "{rank}";
    const size_t room = 2 * strlen(pattern) + 1; // a number is at most twice as long as the mark
    TRY(ALLOCATE(*path, (int64_t)room));
    size_t used = 0;
    for (const char *next; (next = strstr(pattern, mark)); pattern = next + strlen(mark))
        used += (size_t)snprintf(*path + used, room - used, "%.*s%d", (int)(next - pattern),
                                 pattern, rank);
    (void)snprintf(*path + used, room - used, "%s", pattern);
    return STAVE_OK;
}

stave_status path_for_messages(const char *pattern, int ranks, char **text) {
    if (ranks == 1 || !strstr(pattern, "{rank}")) return path_for_rank(pattern, 0, text);
    char *first = NULL, *last = NULL, both[MESSAGE_BYTES];
    stave_status status = path_for_rank(pattern, 0, &first);
    if (!status) status = path_for_rank(pattern, ranks - 1, &last);
    if (!status) (void)snprintf(both, sizeof both, "the table in %s to %s", first, last);
    free(first);
    free(last);
    return status ? status : host_copy_text(text, both);
}
