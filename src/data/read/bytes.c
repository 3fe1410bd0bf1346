// A file's bytes by offset, inflated if it is gzip.
#include "data/read/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "data/read/read_at.h"

stave_status bytes_open(byte_file *file, const char *path) {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return FAIL(STAVE_ERROR_IO, "cannot open %s: %s", path, strerror(errno));
    *file = (byte_file){.path = path, .descriptor = descriptor};
    if (fstat(descriptor, &file->opened)) return cannot_read(path);
    if (S_ISDIR(file->opened.st_mode))
        return FAIL(STAVE_ERROR_IO, "%s is a folder, not a file", path);
    if (!S_ISREG(file->opened.st_mode))
        return FAIL(STAVE_ERROR_IO,
                    "%s is a pipe or a device, which cannot be read twice as a table is; save it "
                    "to a file first (gzip is read directly)",
                    path);
    char magic[2] = {0};
    int64_t got;
    TRY(bytes_read(file, 0, sizeof magic, magic, &got));
    return memcmp(magic, "\x1f\x8b", sizeof magic) == 0 ? gzip_open(descriptor, path, &file->gzip)
                                                        : STAVE_OK;
}

void bytes_close(byte_file *file) {
    gzip_close(file->gzip);
    if (file->path) close(file->descriptor);
    *file = (byte_file){0};
}

stave_status bytes_read(byte_file *file, int64_t offset, int64_t count, void *out, int64_t *got) {
    return file->gzip ? gzip_read(file->gzip, offset, count, out, got)
                      : read_at(file->descriptor, file->path, offset, count, out, got);
}

stave_status bytes_read_again(byte_file *file, int64_t offset, int64_t count, void *out) {
    int64_t got;
    TRY(bytes_read(file, offset, count, out, &got));
    return got == count ? STAVE_OK : bytes_changed(file);
}

stave_status bytes_changed(const byte_file *file) {
    return FAIL(STAVE_ERROR_INPUT,
                "%s changed while it was being read; run again once nothing is writing to it",
                file->path);
}

stave_status bytes_check(const byte_file *file) {
    struct stat now;
    if (fstat(file->descriptor, &now)) return cannot_read(file->path);
    const bool same = now.st_size == file->opened.st_size &&
                      now.st_mtim.tv_sec == file->opened.st_mtim.tv_sec &&
                      now.st_mtim.tv_nsec == file->opened.st_mtim.tv_nsec;
    return same ? STAVE_OK : bytes_changed(file);
}
