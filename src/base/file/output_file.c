// Writes a file under a temporary name in its folder, and then renames it.
#include "base/file/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

enum { MAX_LINKS = 40, SUFFIX_BYTES = 64 };

static _Thread_local take_file_fn take_finished_file;

void output_file_defer_renaming(take_file_fn take) {
    take_finished_file = take;
}

stave_status output_file_error(const char *path, int error) {
    return FAIL(STAVE_ERROR_IO, "cannot write %s: %s", path, strerror(error));
}

// The length of the path up to and with its last slash.
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

// The open descriptor that a path such as /dev/fd/1 names, or -1.
static int named_descriptor(const char *path) {
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (int i = 0; i < 2; i++) {
        const size_t length = strlen(folders[i]);
        if (strncmp(path, folders[i], length) != 0) continue;
        char *end;
        const long number = strtol(path + length, &end, 10);
        if (end > path + length && !*end && number >= 0 && number <= INT_MAX) return (int)number;
    }
    return -1;
}

// Unlike realpath(), this follows a link to a file that does not exist yet. Returns an errno.
static int follow_links(const char *path, char target[PATH_MAX]) {
    if (!*path) return ENOENT;
    if (snprintf(target, PATH_MAX, "%s", path) >= PATH_MAX) return ENAMETOOLONG;
    for (int hops = 0; hops < MAX_LINKS; hops++) {
        if (named_descriptor(target) >= 0) return 0;
        char link[PATH_MAX];
        const ssize_t length = readlink(target, link, sizeof link);
        if (length < 0) return errno == EINVAL || errno == ENOENT ? 0 : errno;
        const int kept = link[0] == '/' ? 0 : folder_length(target);
        if (kept + length >= PATH_MAX) return ENAMETOOLONG;
        memcpy(target + kept, link, (size_t)length);
        target[kept + length] = '\0';
    }
    return ELOOP;
}

// Returns a descriptor, or -1 with errno set. `earlier` describes the file to replace, if any.
static int create_temporary(output_file *file, const struct stat *earlier) {
    if (earlier && access(file->target, W_OK)) return -1;
    const int folder = folder_length(file->target);
    char name[PATH_MAX + SUFFIX_BYTES];
    int descriptor;
    unsigned attempt = 0;
    do { // mkstemp() would not honour the umask
        (void)snprintf(name, sizeof name, "%.*s.stave-%d-%u.tmp", folder, file->target,
                       (int)getpid(), attempt++);
        descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (descriptor < 0 && errno == EEXIST);
    if (descriptor < 0) return -1;
    if (earlier) (void)fchmod(descriptor, earlier->st_mode & 0777); // not all file systems can
    if (!host_copy_text(&file->temporary, name)) return descriptor;
    close(descriptor);
    unlink(name);
    errno = ENOMEM;
    return -1;
}

static int open_descriptor(output_file *file) {
    // Opening /dev/stdout again would lose its place in a file that the shell redirected it to.
    const int named = named_descriptor(file->target);
    if (named >= 0) return fcntl(named, F_DUPFD_CLOEXEC, 0);
    struct stat info;
    if (stat(file->target, &info)) return create_temporary(file, NULL);
    if (S_ISREG(info.st_mode)) return create_temporary(file, &info);
    return open(file->target, O_WRONLY | O_CLOEXEC);
}

static stave_status open_stream(output_file *file, const char *path) {
    char target[PATH_MAX];
    int error = follow_links(path, target);
    if (error) return output_file_error(path, error);
    TRY(host_copy_text(&file->path, path));
    TRY(host_copy_text(&file->target, target));
    const int descriptor = open_descriptor(file);
    if (descriptor < 0) return output_file_error(path, errno);
    file->stream = fdopen(descriptor, "w");
    if (file->stream) return STAVE_OK;
    error = errno;
    close(descriptor);
    return output_file_error(path, error);
}

stave_status output_file_open(output_file *file, const char *path) {
    *file = (output_file){0};
    const stave_status status = open_stream(file, path);
    if (status) (void)output_file_close(file, status);
    return status;
}

stave_status output_file_write(output_file *file, const void *data, size_t bytes) {
    if (!file->error && bytes && fwrite(data, 1, bytes, file->stream) != bytes)
        file->error = errno ? errno : EIO;
    return file->error ? output_file_error(file->path, file->error) : STAVE_OK;
}

// Closes the stream and, if `keep`, sees that the bytes reach the disk. Returns an errno.
static int finish(output_file *file, bool keep) {
    int error = file->error;
    if (keep && !error && fflush(file->stream)) error = errno;
    if (keep && !error && file->temporary && fsync(fileno(file->stream))) error = errno;
    if (fclose(file->stream) && !error) error = errno;
    return error;
}

void output_file_release(output_file *file, bool renamed) {
    if (file->temporary && !renamed) unlink(file->temporary);
    free(file->path);
    free(file->target);
    free(file->temporary);
    *file = (output_file){0};
}

stave_status output_file_close(output_file *file, stave_status status) {
    const int error = file->stream ? finish(file, !status) : 0;
    if (error && !status) status = output_file_error(file->path, error);
    if (!status && file->temporary) {
        if (take_finished_file && !file->at_once)
            status = take_finished_file(file);
        else if (rename(file->temporary, file->target))
            status = output_file_error(file->path, errno);
    }
    output_file_release(file, !status);
    return status;
}

stave_status output_file_check(const char *path) {
    struct stat info;
    if (!stat(path, &info) && S_ISFIFO(info.st_mode))
        return STAVE_OK; // opening it would end its reader
    output_file file;
    TRY(output_file_open(&file, path));
    (void)finish(&file, false);
    output_file_release(&file, false);
    return STAVE_OK;
}

bool output_file_is_replaced(const char *path, char target[PATH_MAX]) {
    struct stat info;
    return !follow_links(path, target) && named_descriptor(target) < 0 &&
           (stat(target, &info) || S_ISREG(info.st_mode));
}

// An existing file, or else the folder and the name that a file would be created under.
typedef struct {
    struct stat info;
    char name[PATH_MAX];
} file_identity;

// Returns false for a device or a pipe, which is never replaced, and for a path whose folder does
// not exist.
static bool identify(const char *path, file_identity *identity) {
    identity->name[0] = '\0';
    if (!stat(path, &identity->info)) return S_ISREG(identity->info.st_mode);
    char target[PATH_MAX], folder[PATH_MAX + 1];
    if (follow_links(path, target)) return false;
    const int length = folder_length(target);
    (void)snprintf(identity->name, sizeof identity->name, "%s", target + length);
    (void)snprintf(folder, sizeof folder, "%.*s.", length, target);
    return !stat(folder, &identity->info);
}

bool output_file_same(const char *first, const char *second) {
    file_identity a, b;
    return identify(first, &a) && identify(second, &b) && a.info.st_dev == b.info.st_dev &&
           a.info.st_ino == b.info.st_ino && strcmp(a.name, b.name) == 0;
}
