// Saving a training, and going on from it. docs/model-format.md describes the file.
//
// Margins are saved, so that resuming needs no raw values and no pass over them.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file/binary_file.h"
#include "base/memory.h"
#include "boost/trainer.h"
#include "options/table.h"

enum { CHECKPOINT_VERSION = 1, VALUE_BYTES = 64 };

// Whether an option decides the trees, other than by their number.
static bool shapes_trees(const option_entry *entry) {
    const stave_option *about = &entry->about;
    const bool shared =
        about->ranks_agree == AGREE_ALWAYS || about->ranks_agree == AGREE_UNLESS_FEDERATED;
    return shared && about->commands & STAVE_FOR_TRAIN && !(about->commands & STAVE_FOR_PREDICT) &&
           strcmp(about->name, "train-metric") != 0;
}

static char *option_text(const option_entry *entry, const stave_options *options,
                         char spare[VALUE_BYTES]) {
    option_format(entry, options, spare, VALUE_BYTES);
    char *whole =
        entry->type == OPTION_TEXT ? *(char *const *)((const char *)options + entry->offset) : NULL;
    return whole ? whole : spare;
}

static stave_status write_options(binary_file *file, const stave_options *options) {
    char spare[VALUE_BYTES], *end = "";
    for (const option_entry *entry = option_table; entry < option_table + option_count; entry++) {
        char *pair[] = {(char *)entry->about.name,
                        shapes_trees(entry) ? option_text(entry, options, spare) : NULL};
        for (int i = 0; pair[1] && i < 2; i++) TRY(binary_text(file, &pair[i]));
    }
    return binary_text(file, &end);
}

static stave_status compare_option(char *const pair[2], const stave_options *options) {
    const option_entry *entry;
    char spare[VALUE_BYTES];
    TRY(option_find(pair[0], &entry));
    const char *now = option_text(entry, options, spare);
    if (strcmp(now, pair[1]) == 0) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "it was made with other options: --%s was %.200s, and is now %.200s", pair[0],
                pair[1], now);
}

// An option that the file lacks is a later release's.
static stave_status compare_options(binary_file *file, const stave_options *options) {
    stave_status status = STAVE_OK;
    for (bool more = true; more && !status;) {
        char *pair[2] = {NULL, NULL};
        status = binary_text(file, &pair[0]);
        more = !status && *pair[0];
        if (more) status = binary_text(file, &pair[1]);
        if (more && !status) status = compare_option(pair, options);
        free(pair[0]);
        free(pair[1]);
    }
    return status;
}

// Writes a number, or reads one that must equal it.
static stave_status code_equal(binary_file *file, uint64_t value, const char *difference) {
    uint64_t found = value;
    TRY(BINARY(file, found));
    return found == value ? STAVE_OK : FAIL(STAVE_ERROR_INPUT, "it was made with %s", difference);
}

static stave_status code_margins(binary_file *file, const scored_rows *rows) {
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

static stave_status code_state(binary_file *file, trainer *run) {
    TRY(binary_begin(file, CHECKPOINT_MAGIC, CHECKPOINT_VERSION, "checkpoint"));
    TRY((file->out ? write_options : compare_options)(file, &run->chosen.options));
    TRY(code_equal(file, run->digest, "other data"));
    TRY(code_equal(file, run->first_checksum, "another --init-model"));
    TRY(code_equal(file, (uint64_t)run->set_count, "another number of validation sets"));
    for (int64_t i = 0; i < run->set_count; i++)
        TRY(code_equal(file, run->sets[i]->digest, "other validation data"));
    int64_t best = run->best.known ? run->best.round : -1;
    TRY(BINARY(file, best));
    TRY(BINARY(file, run->best.value));
    run->best.known = best >= 0;
    run->best.round = best;
    for (int64_t set = 0; set <= run->set_count; set++)
        TRY(code_margins(file, trainer_rows(run, set)));
    return binary_end(file);
}

// Collective.
static stave_status prepare(trainer *run) {
    TRY(trainer_make_ready(run));
    run->chosen.options.max_bins = run->work.data->cuts.max_bins; // a loaded shard has its own
    if (!run->digest) TRY(shard_digest(run->work.data, &run->digest));
    for (int64_t i = 0; i < run->set_count; i++)
        if (!run->sets[i]->digest) TRY(shard_digest(run->sets[i]->data, &run->sets[i]->digest));
    return STAVE_OK;
}

static stave_status write_checkpoint(trainer *run, const char *path) {
    output_file out;
    TRY(output_file_open(&out, path));
    out.at_once = true; // a checkpoint is for a job that fails later
    binary_file file = {.out = &out};
    stave_status status = forest_write(&out, run->work.model);
    if (!status) status = output_file_write(&out, "", 1);
    if (!status) status = code_state(&file, run);
    return output_file_close(&out, status);
}

stave_status trainer_save(trainer *run, const char *path) {
    TRY(prepare(run));
    TRY(booster_complete(&run->work));
    return comm_agree(run->ranks, comm_rank(run->ranks) ? STAVE_OK : write_checkpoint(run, path));
}

// `size` stays -1 if there is no such file.
static stave_status read_bytes(const char *path, char **bytes, int64_t *size) {
    FILE *in = fopen(path, "re");
    if (!in) return errno == ENOENT ? STAVE_OK : FAIL(STAVE_ERROR_IO, "%s", strerror(errno));
    struct stat info;
    stave_status status = fstat(fileno(in), &info) ? FAIL(STAVE_ERROR_IO, "%s", strerror(errno))
                                                   : ALLOCATE(*bytes, info.st_size + 1);
    if (!status) *size = (int64_t)fread(*bytes, 1, (size_t)info.st_size, in);
    if (!status && ferror(in)) status = FAIL(STAVE_ERROR_IO, "%s", strerror(errno));
    (void)fclose(in);
    return status;
}

static stave_status take_state(trainer *run, char *bytes, int64_t size, forest **model) {
    const int64_t start = (int64_t)strlen(bytes) + 1;
    if (start >= size) return FAIL(STAVE_ERROR_INPUT, "it is cut short, or is not a checkpoint");
    TRY(forest_parse(bytes, (size_t)start - 1, model));
    binary_file file = {.in = fmemopen(bytes + start, (size_t)(size - start), "r"),
                        .left = size - start};
    if (!file.in) return FAIL(STAVE_ERROR_MEMORY, "out of host memory");
    const stave_status status = code_state(&file, run);
    (void)fclose(file.in);
    TRY(status);
    const forest *fresh = run->work.model;
    if ((*model)->outputs != fresh->outputs || (*model)->columns != fresh->columns ||
        (*model)->objective != fresh->objective)
        return FAIL(STAVE_ERROR_INPUT, "its model is not that of its training");
    const int64_t done = (*model)->trees / fresh->outputs - run->first_round;
    if (done <= run->chosen.options.rounds) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT, "it has %lld rounds, which is more than --rounds",
                (long long)done);
}

// Collective. Only rank 0 need see the file.
static stave_status resume(trainer *run, const char *path, char **bytes, forest **model) {
    int64_t size = -1;
    TRY(comm_agree(run->ranks, comm_rank(run->ranks) ? STAVE_OK : read_bytes(path, bytes, &size)));
    TRY(comm_broadcast(run->ranks, &size, sizeof size, 0));
    if (size < 0) return STAVE_OK;
    if (!*bytes) TRY(ALLOCATE(*bytes, size + 1));
    TRY(comm_broadcast(run->ranks, *bytes, size, 0));
    return comm_agree(run->ranks, take_state(run, *bytes, size, model));
}

stave_status trainer_resume(trainer *run, const char *path, int64_t *rounds) {
    *rounds = -1;
    if (run->start != 0) return FAIL(STAVE_ERROR_USAGE, "a trainer resumes before its first round");
    TRY(prepare(run));
    char *bytes = NULL;
    forest *model = NULL;
    const stave_status status = resume(run, path, &bytes, &model);
    free(bytes);
    if (status) {
        forest_free(model);
        return FAIL(status, "cannot resume from %s: %s", path ? path : "the checkpoint",
                    status_message());
    }
    if (!model) return STAVE_OK;
    // A model of format version 1 does not record this.
    model->trained_with_margins = run->work.model->trained_with_margins;
    forest_free(run->work.model);
    run->work.model = model;
    run->work.whole_trees = model->trees;
    *rounds = booster_rounds(&run->work);
    trainer_note_position(run);
    return booster_refresh(&run->work);
}
