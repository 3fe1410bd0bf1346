// Finds outputs that cannot be written, or that would replace an input or each other.
#include "cli/outputs.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_FILES = 8 + (1 + MOST_SETS) * TABLE_FILES };

typedef struct {
    const char *option, *path;
} named_file;

static bool replaces(const char *output, const char *pattern, int ranks) {
    for (int rank = 0; rank < (strstr(pattern, "{rank}") ? ranks : 1); rank++) {
        char path[PATH_MAX];
        fill_in_rank(pattern, rank, path);
        if (stave_file_same(output, path)) return true;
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
    named_file files[MOST_FILES];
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

stave_status outputs_find_shared(stave_job *job, const char *pattern, bool *shared) {
    char path[PATH_MAX];
    if (pattern) fill_in_rank(pattern, stave_job_rank(job), path);
    int writers = 0;
    const stave_status status =
        stave_file_writers(job, (const char *[]){pattern ? path : NULL}, 1, 1, &writers);
    *shared = writers > 1;
    return status;
}

// Leaves the files that this rank writes, and those that it reads and no output may replace.
static void keep_own_files(const arguments *call, bool writes, bool own_report, named_file *files,
                           int outputs) {
    for (int i = 0; i < outputs; i++) {
        const char *path = files[i].path;
        const bool own = path == call->save_shard || (path == call->report && own_report) ||
                         (path == call->model && call->federated);
        if (!writes && !own) files[i].path = NULL;
    }
    if (call->command & (STAVE_FOR_TRAIN | STAVE_FOR_REFIT)) files[outputs].path = NULL;
}

stave_status outputs_check_others(stave_job *job, const arguments *call, bool writes,
                                  bool own_report) {
    if (stave_job_ranks(job) == 1) return STAVE_OK;
    named_file files[MOST_FILES];
    int count, writers[MOST_FILES];
    const int outputs = list_files(call, files, &count);
    keep_own_files(call, writes, own_report, files, outputs);
    char(*filled)[PATH_MAX] = calloc((size_t)count, sizeof *filled);
    stave_status status =
        stave_job_agree(job, filled ? STAVE_OK : STAVE_ERROR_MEMORY, "out of host memory");
    const char *paths[MOST_FILES] = {0};
    for (int i = 0; filled && i < count; i++) {
        if (!files[i].path) continue;
        fill_in_rank(files[i].path, stave_job_rank(job), filled[i]);
        paths[i] = filled[i];
    }
    if (!status) status = stave_file_writers(job, paths, count, outputs, writers);
    char message[COMPLAINT_BYTES] = "";
    for (int i = 0; !status && !*message && i < count; i++)
        if (writers[i] > (i < outputs))
            (void)snprintf(message, sizeof message,
                           "another rank would write over --%s %.1000s; give that rank's output a "
                           "path of its own",
                           files[i].option, paths[i]);
    free(filled);
    return status ? status : stave_job_agree(job, *message ? STAVE_ERROR_USAGE : STAVE_OK, message);
}
