// The steps that commands share: loading and saving models, and opening tables.
#include "cli/run.h"

#include <stdio.h>
#include <string.h>

#include "cli/outputs.h"

double lap_seconds(run_state *run) {
    const struct timespec start = run->lap_start;
    clock_gettime(CLOCK_MONOTONIC, &run->lap_start);
    return (double)(run->lap_start.tv_sec - start.tv_sec) +
           1e-9 * (double)(run->lap_start.tv_nsec - start.tv_nsec);
}

const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

void name_all_files(const run_state *run, const char *pattern, char *text, size_t bytes) {
    char first[PATH_MAX], last[PATH_MAX];
    fill_in_rank(pattern, 0, first);
    fill_in_rank(pattern, stave_job_ranks(run->job) - 1, last);
    const bool several = strcmp(first, last) != 0;
    (void)snprintf(text, bytes, "%s%s%s", first, several ? " to " : "", several ? last : "");
}

stave_status share_status(run_state *run, stave_status status) {
    return stave_job_agree(run->job, status, stave_last_error());
}

// Collective. In a federated job, the party with the labels (the label holder) prints the progress
// and writes the results, as rank 0 does in other jobs.
static stave_status set_label_holder(run_state *run, bool is_label_holder) {
    run->is_writer = is_label_holder;
    run->screen->silent = !is_label_holder;
    const bool lacks_out =
        is_label_holder && run->args->command == STAVE_FOR_PREDICT && !run->args->out;
    TRY(stave_job_agree(run->job, lacks_out ? STAVE_ERROR_USAGE : STAVE_OK,
                        "the label holder needs --out FILE, because it writes the predictions"));
    TRY(outputs_check(run->job, run->args, is_label_holder));
    return outputs_check_others(run->job, run->args, is_label_holder, run->own_report);
}

stave_status select_rounds(const arguments *args, stave_model **model) {
    if (!args->first_round && args->rounds < 0) return STAVE_OK;
    stave_model *whole = *model;
    const stave_status status = stave_model_slice(whole, args->first_round, args->rounds, model);
    stave_model_free(whole);
    return status;
}

stave_status load_model(run_state *run, const char *pattern) {
    char path[PATH_MAX];
    fill_in_rank(pattern, stave_job_rank(run->job), path);
    stave_status status = stave_model_load(path, &run->input_model);
    if (!status) status = select_rounds(run->args, &run->input_model);
    TRY(share_status(run, status));
    if (run->args->federated) {
        // Creating a predictor also checks that this part of the model belongs to this party.
        TRY(share_status(run, stave_predictor_create(run->job, run->input_model, &run->predictor)));
        int rank, holder;
        stave_model_parties(run->input_model, &rank, &holder);
        TRY(share_status(run,
                         stave_options_set(run->options, "lead", rank == holder ? "yes" : "no")));
        TRY(set_label_holder(run, rank == holder));
    }
    // A model that does not suit the other parties is refused before any ID is looked up.
    if (run->args->linked && run->args->command & (STAVE_FOR_PREDICT | STAVE_FOR_EVAL))
        TRY(share_status(run, stave_predictor_create(run->job, run->input_model, &run->predictor)));
    run->stats.trees = stave_model_trees(run->input_model);
    run->stats.rounds = run->stats.trees / stave_model_outputs(run->input_model);
    return STAVE_OK;
}

stave_status save_model(run_state *run, const char *pattern) {
    char path[PATH_MAX];
    fill_in_rank(pattern, stave_job_rank(run->job), path);
    const int64_t trees = run->stats.trees = stave_model_trees(run->output_model);
    run->stats.rounds = trees / stave_model_outputs(run->output_model);
    const bool is_writer = run->is_writer || run->args->federated;
    TRY(share_status(run, is_writer ? stave_model_save(run->output_model, path) : STAVE_OK));
    if (is_writer)
        (void)snprintf(run->result_note, NOTE_BYTES, "%s: %lld tree%s", path, (long long)trees,
                       plural(trees));
    return STAVE_OK;
}

stave_status commit_outputs(run_state *run) {
    TRY(stave_outputs_commit(run->outputs, run->job));
    char *const notes[] = {run->shard_note, run->held_out_note, run->result_note};
    for (size_t i = 0; i < sizeof notes / sizeof *notes; i++) {
        if (*notes[i] && !run->args->quiet) console_print(run->screen, "wrote %s", notes[i]);
        *notes[i] = '\0';
    }
    return STAVE_OK;
}

stave_status select_table_files(const arguments *args, int set, stave_options *options) {
    for (int kind = 0; kind < TABLE_FILES; kind++) {
        const char *name = table_file_option(0, kind), *path = args->tables[set][kind];
        TRY(path ? stave_options_set(options, name, path) : stave_options_unset(options, name));
    }
    return STAVE_OK;
}

stave_status open_table_files(stave_job *job, const arguments *args, int set,
                              const stave_options *options, stave_table **table) {
    int count;
    const char *const *paths = paths_of_table(args, set, &count);
    return stave_table_open_files(job, paths, count, options, table);
}

// Names a table by its paths, as in "chr*.bed + covariates.csv".
static void name_table(const arguments *args, int set, char name[PATH_MAX]) {
    int count;
    const char *const *paths = paths_of_table(args, set, &count);
    (void)snprintf(name, PATH_MAX, "%s%s%s%s", paths[0], count > 1 ? " + " : "",
                   count > 2 ? "... + " : "", count > 1 ? paths[count - 1] : "");
}

stave_status open_table(run_state *run, int set) {
    char path[PATH_MAX];
    name_table(run->args, set, path);
    TRY(share_status(run, select_table_files(run->args, set, run->options)));
    TRY(open_table_files(run->job, run->args, set, run->options, &run->tables[set]));
    run_stats *stats = &run->stats;
    stats->load_s += lap_seconds(run);
    const int64_t rows = stave_table_rows(run->tables[set]);
    const int64_t columns = stave_table_columns(run->tables[set]);
    char name[SET_NAME_BYTES] = "";
    if (set) console_name_set(run->screen, set, name);
    const bool federated = run->args->federated, joined = stave_table_lead(run->tables[set]) >= 0;
    if (federated && !set && !run->input_model)
        TRY(set_label_holder(run, stave_table_has_labels(run->tables[0])));
    char own[PATH_MAX], all[NOTE_BYTES];
    fill_in_rank(path, stave_job_rank(run->job), own);
    name_all_files(run, path, all, sizeof all);
    if (!run->args->quiet && (federated || run->is_writer))
        console_print(run->screen, "%s%s%s: %lld row%s, %lld column%s", name, set ? " is " : "",
                      federated ? own : all, (long long)rows, plural(rows), (long long)columns,
                      plural(columns));
    if (joined && !run->args->quiet && (run->is_writer || strcmp(own, path) != 0 || federated))
        console_print(run->screen, "%s: %lld of its %lld rows matched by ID", own,
                      (long long)stave_table_matched_rows(run->tables[set]),
                      (long long)stave_table_file_rows(run->tables[set]));
    if (!set) {
        stats->rows = rows;
        stats->columns = columns;
    }
    const bool failed = set && stats_add_valid_set(stats, federated ? own : all, rows);
    return stave_job_agree(run->job, failed ? STAVE_ERROR_MEMORY : STAVE_OK, "out of host memory");
}

stave_status open_inputs(run_state *run, const char *model_path) {
    if (model_path) TRY(load_model(run, model_path));
    TRY(share_status(run,
                     stave_options_check(run->options, run->input_model, run->args->valid_sets)));
    for (int set = run->args->load_shard ? 1 : 0; set <= run->args->valid_sets; set++)
        TRY(open_table(run, set));
    return share_status(run, select_table_files(run->args, 0, run->options));
}
