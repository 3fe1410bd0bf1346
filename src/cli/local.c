// Converting, describing and planning, which need no ranks.
#include "cli/local.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/outputs.h"
#include "cli/run.h"

bool runs_locally(const arguments *call) {
    return call->command & (STAVE_FOR_CONVERT | STAVE_FOR_INSPECT | STAVE_FOR_PLAN) &&
           !call->typed.complaint[0];
}

stave_status keep_rounds(const arguments *call, stave_model **model) {
    if (!call->first_round && call->rounds < 0) return STAVE_OK;
    stave_model *whole = *model;
    const stave_status status = stave_model_slice(whole, call->first_round, call->rounds, model);
    stave_model_free(whole);
    return status;
}

static stave_status load_part(const char *pattern, int rank, stave_model **part) {
    char path[PATH_MAX];
    fill_in_rank(pattern, rank, path);
    return stave_model_load(path, part);
}

static stave_status merge_parts(const char *pattern, int count, stave_model **model) {
    stave_model **parts = (stave_model **)calloc((size_t)count, sizeof(stave_model *));
    if (!parts) return STAVE_ERROR_MEMORY;
    stave_status status = STAVE_OK;
    for (int rank = 0; !status && rank < count; rank++)
        status = load_part(pattern, rank, &parts[rank]);
    if (!status) status = stave_model_merge((const stave_model *const *)parts, count, model);
    for (int rank = 0; rank < count; rank++) stave_model_free(parts[rank]);
    free((void *)parts);
    return status;
}

static stave_status convert(const arguments *call, console *screen, stave_model **model,
                            char *complaint) {
    stave_status status = load_part(call->model, 0, model);
    const int parties = stave_model_parties(*model, NULL, NULL);
    if (!status) status = outputs_check_own(call, 0, parties ? parties : 1, true, complaint);
    if (!status && parties && !strstr(call->model, "{rank}")) {
        (void)snprintf(complaint, COMPLAINT_BYTES,
                       "the model is one party's part; to merge all %d, put {rank} in --model",
                       parties);
        return STAVE_ERROR_USAGE;
    }
    if (!status && parties) {
        stave_model_free(*model);
        *model = NULL;
        status = merge_parts(call->model, parties, model);
    }
    if (!status) status = keep_rounds(call, model);
    if (!status) status = stave_model_export(*model, call->to, call->out);
    if (!status) status = stave_model_export_warnings(*model, call->to, console_warn, screen);
    if (!status) console_note(screen, "wrote %s", call->out);
    return status;
}

// Sets the option valid-rows to the rows of all the validation tables.
static stave_status count_validation_rows(stave_job *job, const arguments *call,
                                          stave_options *options) {
    long long rows = 0;
    for (int set = 1; set <= call->sets; set++) {
        stave_table *table;
        TRY(choose_files(call, set, options));
        TRY(stave_table_open(job, call->tables[set][FILE_DATA], options, &table));
        rows += stave_table_rows(table);
        stave_table_free(table);
    }
    char count[32];
    (void)snprintf(count, sizeof count, "%lld", rows);
    TRY(stave_options_set(options, "valid-rows", count));
    return choose_files(call, 0, options);
}

// The table is read on the CPU, whichever device the plan is for.
static stave_status plan(const arguments *call, stave_options *options, console *screen,
                         char **text) {
    const char *path = call->tables[0][FILE_DATA];
    stave_job *job = NULL;
    stave_table *table = NULL;
    stave_status status = stave_options_set(options, "device", "cpu");
    if (!status && (path || call->sets)) status = stave_job_open_on(NULL, options, &job);
    stave_job_on_warning(job, console_warn, screen);
    if (!status && call->sets) status = count_validation_rows(job, call, options);
    if (!status && path) status = stave_table_open(job, path, options, &table);
    if (!status)
        status = stave_options_set(options, "device", call->device ? call->device : "auto");
    if (!status) status = stave_plan(table, options, text);
    stave_table_free(table);
    stave_job_close(job);
    return status;
}

stave_status local_run(const arguments *call, stave_options *options, console *screen) {
    char complaint[COMPLAINT_BYTES] = "", *text = NULL;
    stave_model *model = NULL;
    stave_status status = call->command == STAVE_FOR_CONVERT
                              ? convert(call, screen, &model, complaint)
                          : call->command == STAVE_FOR_PLAN ? plan(call, options, screen, &text)
                                                            : stave_model_load(call->model, &model);
    if (!status && call->command == STAVE_FOR_INSPECT)
        status = stave_model_describe(model, options, &text);
    if (!status && text && (fputs(text, stdout) == EOF || fflush(stdout))) {
        (void)snprintf(complaint, sizeof complaint, "cannot write to stdout");
        status = STAVE_ERROR_IO;
    }
    if (status)
        console_say(screen, "stave: error: %s", *complaint ? complaint : stave_last_error());
    free(text);
    stave_model_free(model);
    return status;
}
