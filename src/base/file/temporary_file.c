// Opens temporary files that have no name.
#include "base/file/temporary_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

FILE *temporary_file_open(void) {
    char name[PATH_MAX];
    (void)snprintf(name, sizeof name, "%s/stave-XXXXXX", temporary_folder());
    const int descriptor = mkostemp(name, O_CLOEXEC);
    if (descriptor < 0) return NULL;
    unlink(name);
    FILE *file = fdopen(descriptor, "r+");
    if (!file) close(descriptor);
    return file;
}
