// Runs convert, inspect, plan and identity, which need only one process.
#include "cli/local.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/outputs.h"
#include "cli/run.h"

bool runs_locally(const arguments *args) {
    return args->command &
               (STAVE_FOR_CONVERT | STAVE_FOR_INSPECT | STAVE_FOR_PLAN | STAVE_FOR_IDENTITY) &&
           !args->settings.error[0];
}

static stave_status load_part(const char *pattern, int rank, stave_model **part) {
    char path[PATH_MAX];
    fill_in_rank(pattern, rank, path);
    return stave_model_load(path, part);
}

// The parts are each --model, or else the files that the one --model names with {rank}.
static stave_status merge_parts(const arguments *args, int count, stave_model **model) {
    stave_model **parts = (stave_model **)calloc((size_t)count, sizeof(stave_model *));
    if (!parts) return STAVE_ERROR_MEMORY;
    stave_status status = STAVE_OK;
    for (int i = 0; !status && i < count; i++)
        status = load_part(args->part_count > 1 ? args->parts[i] : args->model, i, &parts[i]);
    stave_model_free(*model);
    *model = NULL;
    if (!status) status = stave_model_merge((const stave_model *const *)parts, count, model);
    for (int i = 0; i < count; i++) stave_model_free(parts[i]);
    free((void *)parts);
    return status;
}

// Loads the model that convert is to write, and merges it if it is in parts.
static stave_status load_whole_model(const arguments *args, stave_model **model, char *error) {
    TRY(load_part(args->model, 0, model));
    const int parties = stave_model_parties(*model, NULL, NULL);
    TRY(outputs_check_own(args, 0, parties ? parties : 1, true, error));
    if (args->part_count > 1 || stave_model_part(*model))
        return merge_parts(args, args->part_count, model);
    if (!parties) return STAVE_OK;
    if (strstr(args->model, "{rank}")) return merge_parts(args, parties, model);
    (void)snprintf(error, ERROR_BYTES,
                   "the file is one party's part of a federated model; to merge all %d parts, "
                   "put {rank} in --model",
                   parties);
    return STAVE_ERROR_USAGE;
}

static stave_status convert(const arguments *args, console *screen, stave_model **model,
                            char *error) {
    stave_status status = load_whole_model(args, model, error);
    if (!status) status = select_rounds(args, model);
    if (!status) status = stave_model_export(*model, args->to, args->out);
    if (!status) status = stave_model_export_warnings(*model, args->to, console_warn, screen);
    if (!status) console_info(screen, "wrote %s", args->out);
    return status;
}

// Sets --valid-rows to the total number of rows in the validation tables.
static stave_status count_validation_rows(stave_job *job, const arguments *args,
                                          stave_options *options) {
    long long rows = 0;
    for (int set = 1; set <= args->valid_sets; set++) {
        stave_table *table;
        TRY(select_table_files(args, set, options));
        TRY(open_table_files(job, args, set, options, &table));
        rows += stave_table_rows(table);
        stave_table_free(table);
    }
    char count[32];
    (void)snprintf(count, sizeof count, "%lld", rows);
    TRY(stave_options_set(options, "valid-rows", count));
    return select_table_files(args, 0, options);
}

// The table is read on the CPU, whichever device the plan is for.
static stave_status plan(const arguments *args, stave_options *options, console *screen,
                         char **text) {
    const bool has_data = args->data.count > 0;
    stave_job *job = NULL;
    stave_table *table = NULL;
    stave_status status = stave_options_set(options, "device", "cpu");
    if (!status && (has_data || args->valid_sets)) status = stave_job_open_on(NULL, options, &job);
    stave_job_on_warning(job, console_warn, screen);
    if (!status && args->valid_sets) status = count_validation_rows(job, args, options);
    if (!status && has_data) status = open_table_files(job, args, 0, options, &table);
    if (!status)
        status = stave_options_set(options, "device", args->device ? args->device : "auto");
    if (!status) status = stave_plan(table, options, text);
    stave_table_free(table);
    stave_job_close(job);
    return status;
}

static stave_status create_identity(const char *path, char **text) {
    char fingerprint[STAVE_FINGERPRINT_BYTES];
    TRY(stave_identity_create(path, fingerprint, sizeof fingerprint));
    if (asprintf(text, "%s\n", fingerprint) >= 0) return STAVE_OK;
    *text = NULL;
    return STAVE_ERROR_MEMORY;
}

stave_status local_run(const arguments *args, stave_options *options, console *screen) {
    char error[ERROR_BYTES] = "", *text = NULL;
    stave_model *model = NULL;
    stave_status status = args->command == STAVE_FOR_CONVERT ? convert(args, screen, &model, error)
                          : args->command == STAVE_FOR_PLAN  ? plan(args, options, screen, &text)
                          : args->command == STAVE_FOR_IDENTITY
                              ? create_identity(args->out, &text)
                              : stave_model_load(args->model, &model);
    if (!status && args->command == STAVE_FOR_INSPECT)
        status = stave_model_describe(model, options, &text);
    if (!status && text && (fputs(text, stdout) == EOF || fflush(stdout))) {
        (void)snprintf(error, sizeof error, "cannot write to stdout");
        status = STAVE_ERROR_IO;
    }
    if (status) console_print(screen, "stave: error: %s", *error ? error : stave_last_error());
    free(text);
    stave_model_free(model);
    return status;
}
