// The path of a rank's own file.
#include <string.h>

#include "base/memory.h"
#include "base/output_file.h"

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
