// Saves a trainer to a checkpoint, and resumes from one. docs/model-format.md describes the file.
//
// The file holds the margins, so resuming needs no prediction pass over the raw values.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "boost/checkpoint_file.h"
#include "boost/trainer.h"
#include "data/bin/sample_rows.h"
#include "options/options.h"
#include "options/table.h"

enum { CHECKPOINT_VERSION = 1 };

// The options for links between organisations are recorded only for a job that has such links. The
// size of the key changes no tree, so a training may resume with another.
static bool is_recorded(const option_entry *entry, const stave_options *options) {
    const bool for_links = entry->about.group == option_named("listen")->about.group;
    return option_affects_trees(entry) && entry != option_named("key-bits") &&
           (!for_links || options->listen || options->connect);
}

static stave_status write_options(binary_file *file, const stave_options *options) {
    char spare[OPTION_VALUE_BYTES], *end = "";
    for (const option_entry *entry = option_table; entry < option_table + option_count; entry++) {
        char *pair[] = {(char *)entry->about.name, is_recorded(entry, options)
                                                       ? option_whole_value(entry, options, spare)
                                                       : NULL};
        for (int i = 0; pair[1] && i < 2; i++) TRY(binary_text(file, &pair[i]));
    }
    return binary_text(file, &end);
}

// Receives the name and the value of an option that a checkpoint records.
typedef stave_status (*option_fn)(void *context, char *const pair[2]);

// An option that the file lacks was added to Stave after the file was written.
static stave_status read_options(binary_file *file, option_fn take, void *context) {
    stave_status status = STAVE_OK;
    for (bool more = true; more && !status;) {
        char *pair[2] = {NULL, NULL};
        status = binary_text(file, &pair[0]);
        more = !status && *pair[0];
        if (more) status = binary_text(file, &pair[1]);
        if (more && !status) status = take(context, pair);
        free(pair[0]);
        free(pair[1]);
    }
    return status;
}

// A checkpoint that records neither of these was made with the cuts that "no" gives for both.
static const char *const cut_options[] = {"weighted-cuts", "rare-values"};
enum { CUT_OPTIONS = sizeof cut_options / sizeof *cut_options };

typedef struct {
    const stave_options *options;
    bool records_cuts; // the file has the options above
} option_comparison;

static stave_status compare_option(void *context, char *const pair[2]) {
    option_comparison *comparison = context;
    const option_entry *entry;
    char spare[OPTION_VALUE_BYTES];
    TRY(option_find(pair[0], &entry));
    comparison->records_cuts |= entry == option_named(cut_options[0]);
    const char *now = option_whole_value(entry, comparison->options, spare);
    if (strcmp(now, pair[1]) == 0) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "it was made with other options: --%s was %.200s, and is now %.200s", pair[0],
                pair[1], now);
}

static stave_status take_cut_option(void *context, char *const pair[2]) {
    for (int i = 0; i < CUT_OPTIONS; i++)
        if (!strcmp(pair[0], cut_options[i]) && !options_given(context, pair[0]))
            TRY(option_parse(option_named(pair[0]), pair[1], context));
    return STAVE_OK;
}

static stave_status read_cut_options(binary_file *file, void *context) {
    TRY(binary_begin(file, CHECKPOINT_MAGIC, CHECKPOINT_VERSION, "checkpoint"));
    for (int i = 0; i < CUT_OPTIONS; i++)
        TRY(take_cut_option(context, (char *[]){(char *)cut_options[i], "no"}));
    return read_options(file, take_cut_option, context);
}

static stave_status cannot_resume(stave_status status, const char *path) {
    return FAIL(status, "cannot resume from %s: %s", path ? path : "the checkpoint",
                status_message());
}

stave_status checkpoint_take_cut_options(comm *ranks, const char *path, stave_options *options) {
    forest *model = NULL;
    const stave_status status =
        checkpoint_file_read(ranks, path, read_cut_options, options, &model);
    forest_free(model);
    return status ? cannot_resume(status, path) : STAVE_OK;
}

// The transfer_ functions write to a file that is open for writing, and otherwise read. This one
// writes a number, or reads one that must equal it.
static stave_status transfer_equal(binary_file *file, uint64_t value, const char *difference) {
    uint64_t found = value;
    TRY(BINARY(file, found));
    return found == value ? STAVE_OK : FAIL(STAVE_ERROR_INPUT, "it was made with %s", difference);
}

static stave_status transfer_margins(binary_file *file, const scored_rows *rows) {
    const int64_t bytes = rows->outputs * rows->rows * (int64_t)sizeof *rows->margins;
    char *copy;
    TRY(ALLOCATE(copy, bytes));
    if (file->out) device_copy(rows->dev, copy, rows->margins, (size_t)bytes);
    stave_status status = device_wait(rows->dev);
    if (!status) status = binary_bytes(file, copy, bytes);
    if (!status && !file->out) device_copy(rows->dev, rows->margins, copy, (size_t)bytes);
    free(copy);
    return status;
}

// Whether the training rows may have other cuts than they would with "no" for both `cut_options`.
static bool may_have_new_cuts(const trainer *training) {
    const stave_options *options = &training->config.options;
    const shard *data = training->boost.data;
    return (options->rare_values && sample_size(data->rows, 0) < data->rows) ||
           (options->weighted_cuts && weights_differ(&data->meta, data->rows));
}

// A digest covers the bins, so other cuts change it even if the data is the same. With
// `may_differ`, a different digest therefore sets `*other_cuts` instead of failing.
static stave_status transfer_digest(binary_file *file, uint64_t digest, bool may_differ,
                                    bool *other_cuts, const char *difference) {
    if (!may_differ) return transfer_equal(file, digest, difference);
    uint64_t found = digest;
    TRY(BINARY(file, found));
    *other_cuts |= found != digest;
    return STAVE_OK;
}

static stave_status transfer_state(binary_file *file, void *context) {
    trainer *training = context;
    TRY(binary_begin(file, CHECKPOINT_MAGIC, CHECKPOINT_VERSION, "checkpoint"));
    option_comparison comparison = {&training->config.options, file->out != NULL};
    TRY(file->out ? write_options(file, comparison.options)
                  : read_options(file, compare_option, &comparison));
    bool other_cuts = false;
    TRY(transfer_digest(file, training->digest,
                        !comparison.records_cuts && may_have_new_cuts(training), &other_cuts,
                        "other data"));
    TRY(transfer_equal(file, training->first_checksum, "another --init-model"));
    TRY(transfer_equal(file, (uint64_t)training->set_count, "another number of validation sets"));
    for (int64_t i = 0; i < training->set_count; i++)
        TRY(transfer_digest(file, training->sets[i]->digest, other_cuts, &other_cuts,
                            "other validation data"));
    int64_t best = training->best.known ? training->best.round : -1;
    TRY(BINARY(file, best));
    TRY(BINARY(file, training->best.value));
    training->best.known = best >= 0;
    training->best.round = best;
    for (int64_t set = 0; set <= training->set_count; set++)
        TRY(transfer_margins(file, trainer_rows(training, set)));
    TRY(binary_end(file));
    if (other_cuts && comm_rank(training->ranks) == 0)
        comm_warn(
            training->ranks,
            "the checkpoint is from a version of Stave that chose other cuts, so Stave cannot "
            "check that the data is the same, and the remaining trees use the new cuts; to "
            "keep the old cuts, bin the data with --weighted-cuts no --rare-values no");
    return STAVE_OK;
}

// Collective.
static stave_status prepare(trainer *training) {
    TRY(trainer_make_ready(training));
    training->config.options.max_bins =
        training->boost.data->cuts.max_bins; // a loaded shard has its own
    if (!training->digest) TRY(shard_digest(training->boost.data, &training->digest));
    for (int64_t i = 0; i < training->set_count; i++)
        if (!training->sets[i]->digest)
            TRY(shard_digest(training->sets[i]->data, &training->sets[i]->digest));
    return STAVE_OK;
}

stave_status trainer_save(trainer *training, const char *path) {
    TRY(prepare(training));
    TRY(booster_complete(&training->boost));
    return checkpoint_file_write(training->ranks, path, training->boost.model, transfer_state,
                                 training);
}

static stave_status check_model(const trainer *training, const forest *model) {
    const forest *fresh = training->boost.model;
    if (model->outputs != fresh->outputs || model->columns != fresh->columns ||
        model->objective != fresh->objective)
        return FAIL(STAVE_ERROR_INPUT, "the model in it has another objective, or another number "
                                       "of outputs or columns, than this job");
    const int64_t done = model->trees / fresh->outputs - training->first_round;
    if (done <= training->config.options.rounds) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT, "it has %lld rounds, which is more than --rounds",
                (long long)done);
}

stave_status trainer_resume(trainer *training, const char *path, int64_t *rounds) {
    *rounds = -1;
    if (training->start != 0)
        return FAIL(STAVE_ERROR_USAGE,
                    "a trainer can resume from a checkpoint only before its first round");
    TRY(prepare(training));
    forest *model = NULL;
    stave_status status =
        checkpoint_file_read(training->ranks, path, transfer_state, training, &model);
    if (!status && model) status = comm_agree(training->ranks, check_model(training, model));
    if (status) {
        forest_free(model);
        return cannot_resume(status, path);
    }
    if (!model) return STAVE_OK;
    // A model of format version 1 does not record this.
    model->trained_with_margins = training->boost.model->trained_with_margins;
    forest_free(training->boost.model);
    training->boost.model = model;
    training->boost.complete_trees = model->trees;
    *rounds = booster_rounds(&training->boost);
    trainer_update_progress(training);
    return booster_refresh(&training->boost);
}
