// Loading and saving a command's models and tables.
#include "cli/run.h"

#include <stdio.h>
#include <string.h>

#include "cli/local.h"
#include "cli/outputs.h"

double lap(run *work) {
    const struct timespec start = work->lap_start;
    clock_gettime(CLOCK_MONOTONIC, &work->lap_start);
    return (double)(work->lap_start.tv_sec - start.tv_sec) +
           1e-9 * (double)(work->lap_start.tv_nsec - start.tv_nsec);
}

const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

void name_all_files(const run *work, const char *pattern, char *text, size_t bytes) {
    char first[PATH_MAX], last[PATH_MAX];
    fill_in_rank(pattern, 0, first);
    fill_in_rank(pattern, stave_job_ranks(work->job) - 1, last);
    const bool several = strcmp(first, last) != 0;
    (void)snprintf(text, bytes, "%s%s%s", first, several ? " to " : "", several ? last : "");
}

stave_status share(run *work, stave_status status) {
    return stave_job_agree(work->job, status, stave_last_error());
}

// Collective. The label holder speaks for a federated job, and writes its results.
static stave_status take_role(run *work, bool holds) {
    work->writes = holds;
    work->screen->silent = !holds;
    const bool lacks_out = holds && work->call->command == STAVE_FOR_PREDICT && !work->call->out;
    TRY(stave_job_agree(work->job, lacks_out ? STAVE_ERROR_USAGE : STAVE_OK,
                        "the label holder needs --out FILE"));
    TRY(outputs_check(work->job, work->call, holds));
    return outputs_check_others(work->job, work->call, holds, work->own_report);
}

stave_status load_model(run *work, const char *pattern) {
    char path[PATH_MAX];
    fill_in_rank(pattern, stave_job_rank(work->job), path);
    stave_status status = stave_model_load(path, &work->given);
    if (!status) status = keep_rounds(work->call, &work->given);
    TRY(share(work, status));
    if (work->call->federated) {
        // Making a predictor refuses a part that is not this party's.
        TRY(share(work, stave_predictor_create(work->job, work->given, &work->predictor)));
        int rank, holder;
        stave_model_parties(work->given, &rank, &holder);
        TRY(share(work, stave_options_set(work->options, "lead", rank == holder ? "yes" : "no")));
        TRY(take_role(work, rank == holder));
    }
    work->figures.trees = stave_model_trees(work->given);
    work->figures.rounds = work->figures.trees / stave_model_outputs(work->given);
    return STAVE_OK;
}

stave_status save_model(run *work, const char *pattern) {
    char path[PATH_MAX];
    fill_in_rank(pattern, stave_job_rank(work->job), path);
    const int64_t trees = work->figures.trees = stave_model_trees(work->made);
    work->figures.rounds = trees / stave_model_outputs(work->made);
    const bool writes = work->writes || work->call->federated;
    TRY(share(work, writes ? stave_model_save(work->made, path) : STAVE_OK));
    if (writes)
        (void)snprintf(work->result_note, NOTE_BYTES, "%s: %lld tree%s", path, (long long)trees,
                       plural(trees));
    return STAVE_OK;
}

stave_status commit_outputs(run *work) {
    TRY(stave_outputs_commit(work->outputs, work->job));
    char *const notes[] = {work->shard_note, work->result_note};
    for (int i = 0; i < 2; i++) {
        if (*notes[i] && !work->call->quiet) console_say(work->screen, "wrote %s", notes[i]);
        *notes[i] = '\0';
    }
    return STAVE_OK;
}

stave_status choose_files(const arguments *call, int set, stave_options *options) {
    for (int kind = FILE_LABELS; kind < TABLE_FILES; kind++) {
        const char *name = table_file_option(0, kind), *path = call->tables[set][kind];
        TRY(path ? stave_options_set(options, name, path) : stave_options_unset(options, name));
    }
    return STAVE_OK;
}

stave_status open_table(run *work, int set) {
    const char *path = work->call->tables[set][FILE_DATA];
    TRY(share(work, choose_files(work->call, set, work->options)));
    TRY(stave_table_open(work->job, path, work->options, &work->tables[set]));
    run_figures *figures = &work->figures;
    figures->load_s += lap(work);
    const int64_t rows = stave_table_rows(work->tables[set]);
    const int64_t columns = stave_table_columns(work->tables[set]);
    char name[SET_NAME_BYTES] = "";
    if (set) console_name_set(work->screen, set, name);
    const bool federated = work->call->federated, joined = stave_table_lead(work->tables[set]) >= 0;
    if (federated && !set && !work->given)
        TRY(take_role(work, stave_table_has_labels(work->tables[0])));
    char own[PATH_MAX], all[NOTE_BYTES];
    fill_in_rank(path, stave_job_rank(work->job), own);
    name_all_files(work, path, all, sizeof all);
    if (!work->call->quiet && (federated || work->writes))
        console_say(work->screen, "%s%s%s: %lld row%s, %lld column%s", name, set ? " is " : "",
                    federated ? own : all, (long long)rows, plural(rows), (long long)columns,
                    plural(columns));
    if (joined && !work->call->quiet)
        console_say(work->screen, "%s: %lld of its %lld rows matched by ID", own,
                    (long long)stave_table_matched_rows(work->tables[set]),
                    (long long)stave_table_file_rows(work->tables[set]));
    if (!set) {
        figures->rows = rows;
        figures->columns = columns;
    }
    const bool failed = set && figures_add_set(figures, path, rows);
    return stave_job_agree(work->job, failed ? STAVE_ERROR_MEMORY : STAVE_OK, "out of host memory");
}

stave_status open_inputs(run *work, const char *model_path) {
    if (model_path) TRY(load_model(work, model_path));
    TRY(share(work, stave_options_check(work->options, work->given, work->call->sets)));
    for (int set = work->call->load_shard ? 1 : 0; set <= work->call->sets; set++)
        TRY(open_table(work, set));
    return share(work, choose_files(work->call, 0, work->options));
}
