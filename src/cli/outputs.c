// Refuses output paths that cannot be written, or that would overwrite an input or another output.
#include "cli/outputs.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_FILES = 10 + MAX_PARTS + 2 * MAX_PATHS + (1 + MAX_VALID_SETS) * TABLE_FILES };

typedef struct {
    const char *option, *path;
} named_file;

static bool would_overwrite(const char *output, named_file file, int ranks) {
    const bool is_table = !strcmp(file.option, "data") || !strcmp(file.option, "valid");
    for (int rank = 0; rank < (strstr(file.path, "{rank}") ? ranks : 1); rank++) {
        char path[PATH_MAX];
        fill_in_rank(file.path, rank, path);
        if (is_table ? stave_file_in_table(output, path) : stave_file_same(output, path))
            return true;
        if (strcmp(file.option, "only") == 0 && stave_file_in_list(output, path)) return true;
    }
    return false;
}

// Lists the command's files, outputs first, and returns the number of outputs. For train and refit,
// the last output is the new model and the first input is the old one, which it may overwrite.
static int list_files(const arguments *args, named_file *files, int *count) {
    const bool train = args->command & (STAVE_FOR_TRAIN | STAVE_FOR_CV);
    *count = 0;
    files[(*count)++] = (named_file){"save-shard", args->save_shard};
    files[(*count)++] = (named_file){"checkpoint", args->checkpoint};
    files[(*count)++] = (named_file){"report", args->report};
    files[(*count)++] = (named_file){"out", args->out};
    files[(*count)++] = (named_file){"model", args->model};
    files[(*count)++] = (named_file){"init-model", args->init_model};
    files[(*count)++] = (named_file){"identity", args->identity};
    files[(*count)++] = (named_file){"config", args->config};
    files[(*count)++] = (named_file){"load-shard", args->load_shard};
    files[(*count)++] = (named_file){"only", setting_list_value(&args->settings, "only")};
    for (int i = 1; i < args->part_count; i++)
        files[(*count)++] = (named_file){"model", args->parts[i]};
    for (int i = 0; i < args->data.count; i++)
        files[(*count)++] = (named_file){"data", args->data.items[i]};
    for (int i = 0; i < args->valid.count; i++)
        files[(*count)++] = (named_file){"valid", args->valid.items[i]};
    for (int set = 0; set <= args->valid_sets; set++)
        for (int kind = 0; kind < TABLE_FILES; kind++)
            files[(*count)++] = (named_file){table_file_option(set, kind), args->tables[set][kind]};
    return train ? 5 : 4;
}

// Whether the path for predictions suggests another format than CSV, or is "-".
static bool suggests_other_format(const char *path) {
    static const char *const endings[] = {".gz", ".npy", ".parquet", ".xlsx"};
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < sizeof endings / sizeof *endings; i++)
        if (strcasecmp(ending, endings[i]) == 0) return true;
    return strcmp(path, "-") == 0;
}

stave_status outputs_check_own(const arguments *args, int rank, int ranks, bool is_writer,
                               char message[ERROR_BYTES]) {
    if (args->command & (STAVE_FOR_PREDICT | STAVE_FOR_CV) && args->out &&
        suggests_other_format(args->out)) {
        (void)snprintf(message, ERROR_BYTES,
                       "--out %.1000s: predictions are written as plain CSV; give the path of a "
                       ".csv file, or /dev/stdout",
                       args->out);
        return STAVE_ERROR_USAGE;
    }
    named_file files[MAX_FILES];
    int count;
    const int outputs = list_files(args, files, &count);
    const bool makes_model = args->command & (STAVE_FOR_TRAIN | STAVE_FOR_REFIT);
    for (int i = 0; i < outputs; i++) {
        const bool own = files[i].path && (strstr(files[i].path, "{rank}") ||
                                           (args->federated && files[i].path != args->out));
        if (!files[i].path || !(is_writer || own)) continue;
        char path[PATH_MAX];
        fill_in_rank(files[i].path, rank, path);
        // The new model may overwrite the old one, which is next in the list, so skip that pair.
        for (int j = i + 1 + (makes_model && i == outputs - 1); j < count; j++) {
            if (!files[j].path || !would_overwrite(path, files[j], ranks)) continue;
            (void)snprintf(message, ERROR_BYTES, "--%s and --%s are the same file: %.1000s",
                           files[i].option, files[j].option, path);
            return STAVE_ERROR_USAGE;
        }
        const stave_status status = stave_file_check(path);
        if (!status) continue;
        (void)snprintf(message, ERROR_BYTES, "%s", stave_last_error());
        return status;
    }
    return STAVE_OK;
}

stave_status outputs_check(stave_job *job, const arguments *args, bool is_writer) {
    char message[ERROR_BYTES] = "";
    return stave_job_agree(
        job, outputs_check_own(args, stave_job_rank(job), stave_job_ranks(job), is_writer, message),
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

// Clears the outputs that this rank does not write, and the old model, which may be overwritten.
static void keep_own_files(const arguments *args, bool is_writer, bool own_report,
                           named_file *files, int outputs) {
    for (int i = 0; i < outputs; i++) {
        const char *path = files[i].path;
        const bool own = path == args->save_shard || (path == args->report && own_report) ||
                         (path == args->model && args->federated);
        if (!is_writer && !own) files[i].path = NULL;
    }
    if (args->command & (STAVE_FOR_TRAIN | STAVE_FOR_REFIT)) files[outputs].path = NULL;
}

static const char *remedy_for(const arguments *args, const char *pattern) {
    return pattern && pattern == args->save_shard && !strstr(pattern, "{rank}")
               ? "each rank has a shard of its own, so the path needs {rank}"
               : "give that rank's output a path of its own";
}

stave_status outputs_check_others(stave_job *job, const arguments *args, bool is_writer,
                                  bool own_report) {
    if (stave_job_ranks(job) == 1) return STAVE_OK;
    named_file files[MAX_FILES];
    int count, writers[MAX_FILES];
    const int outputs = list_files(args, files, &count);
    keep_own_files(args, is_writer, own_report, files, outputs);
    char(*filled)[PATH_MAX] = calloc((size_t)count, sizeof *filled);
    stave_status status =
        stave_job_agree(job, filled ? STAVE_OK : STAVE_ERROR_MEMORY, "out of host memory");
    const char *paths[MAX_FILES] = {0};
    for (int i = 0; filled && i < count; i++) {
        if (!files[i].path) continue;
        fill_in_rank(files[i].path, stave_job_rank(job), filled[i]);
        paths[i] = filled[i];
    }
    if (!status) status = stave_file_writers(job, paths, count, outputs, writers);
    char message[ERROR_BYTES] = "";
    for (int i = 0; !status && !*message && i < count; i++)
        if (writers[i] > (i < outputs))
            (void)snprintf(message, sizeof message,
                           "another rank would write over --%s %.1000s; %s", files[i].option,
                           paths[i], remedy_for(args, files[i].path));
    free(filled);
    return status ? status : stave_job_agree(job, *message ? STAVE_ERROR_USAGE : STAVE_OK, message);
}
