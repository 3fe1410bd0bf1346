// Finds outputs that cannot be written, or that would replace an input or each other.
#include "cli/outputs.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const char *option, *path;
} named_file;

// An existing file, or else the folder and the name that a file would be created under.
typedef struct {
    struct stat info;
    const char *name;
} file_identity;

// False for a device or a pipe, which nothing replaces, and for a path that leads nowhere.
static bool identify(const char *path, file_identity *identity) {
    identity->name = "";
    if (!stat(path, &identity->info)) return S_ISREG(identity->info.st_mode);
    const char *slash = strrchr(path, '/');
    identity->name = slash ? slash + 1 : path;
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s.", (int)(identity->name - path), path);
    return !stat(folder, &identity->info);
}

static bool same_file(const char *first, const char *second) {
    file_identity a, b;
    return identify(first, &a) && identify(second, &b) && a.info.st_dev == b.info.st_dev &&
           a.info.st_ino == b.info.st_ino && strcmp(a.name, b.name) == 0;
}

static void fill_in_rank(const char *pattern, int rank, char path[PATH_MAX]) {
    static const char mark[] = "{rank}";
    int used = 0;
    for (const char *next; (next = strstr(pattern, mark)) && used < PATH_MAX;
         pattern = next + strlen(mark))
        used += snprintf(path + used, (size_t)(PATH_MAX - used), "%.*s%d", (int)(next - pattern),
                         pattern, rank);
    if (used < PATH_MAX) (void)snprintf(path + used, (size_t)(PATH_MAX - used), "%s", pattern);
}

static bool replaces(const char *output, const char *pattern, int ranks) {
    for (int rank = 0; rank < (strstr(pattern, "{rank}") ? ranks : 1); rank++) {
        char path[PATH_MAX];
        fill_in_rank(pattern, rank, path);
        if (same_file(output, path)) return true;
    }
    return false;
}

static stave_status check(const arguments *call, int ranks, char message[COMPLAINT_BYTES]) {
    // The outputs come first: train has no --out, and predict only reads its model.
    const named_file files[] = {
        {"report", call->report},         {"out", call->out},
        {"model", call->model},           {"data", call->data},
        {"label-file", call->label_file}, {"weight-file", call->weight_file}};
    const int count = sizeof files / sizeof *files;
    const int outputs = call->command == STAVE_FOR_TRAIN ? 3 : 2;
    for (int i = 0; i < outputs; i++) {
        if (!files[i].path) continue;
        for (int j = i + 1; j < count; j++) {
            if (!files[j].path || !replaces(files[i].path, files[j].path, ranks)) continue;
            (void)snprintf(message, COMPLAINT_BYTES, "--%s and --%s are the same file: %s",
                           files[i].option, files[j].option, files[i].path);
            return STAVE_ERROR_USAGE;
        }
        const stave_status status = stave_file_check(files[i].path);
        if (!status) continue;
        (void)snprintf(message, COMPLAINT_BYTES, "%s", stave_last_error());
        return status;
    }
    return STAVE_OK;
}

stave_status outputs_check(stave_job *job, const arguments *call) {
    char message[COMPLAINT_BYTES] = "";
    const stave_status status =
        stave_job_rank(job) ? STAVE_OK : check(call, stave_job_ranks(job), message);
    return stave_job_agree(job, status, message);
}
