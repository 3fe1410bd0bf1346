// Finds outputs that cannot be written, or that would replace an input or each other.
#include "cli/outputs.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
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

static bool replaces(const char *output, const char *pattern, int ranks) {
    for (int rank = 0; rank < (strstr(pattern, "{rank}") ? ranks : 1); rank++) {
        char path[PATH_MAX];
        fill_in_rank(pattern, rank, path);
        if (same_file(output, path)) return true;
    }
    return false;
}

// The outputs come first, and their number is returned. A model may replace the one it came from.
static int list_files(const arguments *call, named_file *files, int *count) {
    const bool train = call->command == STAVE_FOR_TRAIN;
    *count = 0;
    files[(*count)++] = (named_file){"save-shard", call->save_shard};
    files[(*count)++] = (named_file){"checkpoint", call->checkpoint};
    files[(*count)++] = (named_file){"report", call->report};
    files[(*count)++] = (named_file){"out", call->out};
    files[(*count)++] = (named_file){"model", call->model};
    files[(*count)++] = (named_file){"init-model", call->init_model};
    files[(*count)++] = (named_file){"config", call->config};
    files[(*count)++] = (named_file){"load-shard", call->load_shard};
    for (int set = 0; set <= call->sets; set++)
        for (int kind = 0; kind < TABLE_FILES; kind++)
            files[(*count)++] = (named_file){table_file_option(set, kind), call->tables[set][kind]};
    return train ? 5 : 4;
}

// Whether a name for predictions promises something other than a CSV file.
static bool misleads(const char *path) {
    static const char *const endings[] = {".gz", ".npy", ".parquet", ".xlsx"};
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < sizeof endings / sizeof *endings; i++)
        if (strcasecmp(ending, endings[i]) == 0) return true;
    return strcmp(path, "-") == 0;
}

stave_status outputs_check_own(const arguments *call, int rank, int ranks, bool writes,
                               char message[COMPLAINT_BYTES]) {
    if (call->command == STAVE_FOR_PREDICT && call->out && misleads(call->out)) {
        (void)snprintf(message, COMPLAINT_BYTES,
                       "--out %.1000s: predictions are plain CSV; name a .csv file, or /dev/stdout",
                       call->out);
        return STAVE_ERROR_USAGE;
    }
    named_file files[8 + (1 + MOST_SETS) * TABLE_FILES];
    int count;
    const int outputs = list_files(call, files, &count);
    const bool makes_model = call->command & (STAVE_FOR_TRAIN | STAVE_FOR_REFIT);
    for (int i = 0; i < outputs; i++) {
        const bool own = files[i].path && (strstr(files[i].path, "{rank}") ||
                                           (call->federated && files[i].path != call->out));
        if (!files[i].path || !(writes || own)) continue;
        char path[PATH_MAX];
        fill_in_rank(files[i].path, rank, path);
        // The model that is written is the last output, and the one that is read follows it.
        for (int j = i + 1 + (makes_model && i == outputs - 1); j < count; j++) {
            if (!files[j].path || !replaces(path, files[j].path, ranks)) continue;
            (void)snprintf(message, COMPLAINT_BYTES, "--%s and --%s are the same file: %.1000s",
                           files[i].option, files[j].option, path);
            return STAVE_ERROR_USAGE;
        }
        const stave_status status = stave_file_check(path);
        if (!status) continue;
        (void)snprintf(message, COMPLAINT_BYTES, "%s", stave_last_error());
        return status;
    }
    return STAVE_OK;
}

stave_status outputs_check(stave_job *job, const arguments *call, bool writes) {
    char message[COMPLAINT_BYTES] = "";
    return stave_job_agree(
        job, outputs_check_own(call, stave_job_rank(job), stave_job_ranks(job), writes, message),
        message);
}

// Each party adds a byte to a file beside the path, and then sees how many have.
stave_status outputs_find_shared(stave_job *job, const char *pattern, bool *shared) {
    char path[PATH_MAX] = "", probe[PATH_MAX + 16];
    if (pattern) fill_in_rank(pattern, stave_job_rank(job), path);
    (void)snprintf(probe, sizeof probe, "%s.stave-parties", path);
    struct stat info;
    const bool probed = pattern && (stat(path, &info) || S_ISREG(info.st_mode));
    if (probed) (void)remove(probe);
    stave_status status = stave_job_agree(job, STAVE_OK, NULL);
    FILE *file = probed && !status ? fopen(probe, "ae") : NULL;
    if (file) {
        (void)fputc('.', file);
        (void)fclose(file);
    }
    if (!status) status = stave_job_agree(job, STAVE_OK, NULL);
    *shared = probed && !stat(probe, &info) && info.st_size > 1;
    if (!status) status = stave_job_agree(job, STAVE_OK, NULL);
    if (probed) (void)remove(probe);
    return status;
}
