// Reads a range of a file with pread(), which may give it in several parts.
#include "data/read/read_at.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

stave_status cannot_read(const char *path) {
    return FAIL(STAVE_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
}

stave_status read_at(int descriptor, const char *path, int64_t offset, int64_t count, void *out,
                     int64_t *got) {
    for (*got = 0; *got < count;) {
        const ssize_t size =
            pread(descriptor, (char *)out + *got, (size_t)(count - *got), offset + *got);
        if (size == 0) break;
        if (size < 0 && errno != EINTR) return cannot_read(path);
        *got += max_i64(size, 0);
    }
    return STAVE_OK;
}
