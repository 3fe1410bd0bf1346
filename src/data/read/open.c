// Opens a table from files that all ranks read, or from each rank's own.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file/output_file.h"
#include "base/memory.h"
#include "data/read/formats.h"
#include "data/read/plink/plink.h"
#include "data/read/several/several.h"
#include "data/read/subset/kept_columns.h"
#include "data/read/subset/label_table.h"
#include "data/read/survival_columns.h"
#include "data/table/assemble.h"
#include "data/table/join/join.h"
#include "data/table/row_fields.h"
#include "data/table/variant/alignment.h"

#define RANK_MARK "{rank}"

typedef struct {
    comm *ranks, *all; // the table's job, and the whole job
    const open_hooks *hooks;
    stave_options *options; // a copy
    table_paths paths;
    char *origin; // what messages call the table
    join_outcome join;
    int64_t file_rows;
    int64_t block_bytes;
    table_reader *reader;
    field_plan plan;
    row_metadata metadata;
    label_table labels;
    row_filter filter;
} opening;

static bool has_side_files(const stave_options *options) {
    return options->label_file || options->weight_file || options->group_file ||
           options->margin_file;
}

static stave_status check_options(const opening *job) {
    const stave_options *options = job->options;
    const char *both = options->weight && options->weight_file   ? "weight"
                       : options->group && options->group_file   ? "group"
                       : options->margin && options->margin_file ? "margin"
                                                                 : NULL;
    if (both) return FAIL(STAVE_ERROR_USAGE, "give --%s or --%s-file, not both", both, both);
    if (options->only_rows && !options->id)
        return FAIL(STAVE_ERROR_USAGE,
                    "--only-rows needs --id, to name the column of the rows' IDs");
    const bool may_join = job->reader->parts ? job->reader->parts[0].roles[ROLE_ID] != NO_FIELD
                                             : options->id && (!job->reader->shared ||
                                                               paths_may_be_several(job->paths));
    if (options->unmatched && !may_join)
        return FAIL(STAVE_ERROR_USAGE, "--unmatched has no effect without --id and several files");
    if (options->lead && job->reader->shared)
        return FAIL(STAVE_ERROR_USAGE, "--lead has no effect without a file a rank");
    // With one file a rank, another rank's may be text.
    const bool side_files = has_side_files(options);
    bool uses_missing = job->reader->has_words || job->reader->codes_missing;
    for (int64_t k = 0; job->reader->parts && k < job->reader->part_count; k++)
        uses_missing |= job->reader->parts[k].reader->codes_missing;
    const char *unused = options->missing && !uses_missing              ? "missing"
                         : !job->reader->shared                         ? NULL
                         : options->separator                           ? "separator"
                         : options->header == HEADER_YES && !side_files ? "header"
                                                                        : NULL;
    if (reader_is_text(job->reader) || !unused) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE, "--%s is for text, and %s is a %s file", unused,
                job->reader->path, job->reader->ops->name);
}

// Collective. Ranks that share a file must see the same one, and read it in the same way.
static stave_status check_alike(const table_reader *reader, const int64_t *values, int64_t count,
                                const char *what) {
    int64_t first[8];
    memcpy(first, values, (size_t)count * sizeof *first);
    TRY(comm_broadcast(reader->ranks, first, count * (int64_t)sizeof *first, 0));
    const bool alike = memcmp(first, values, (size_t)count * sizeof *first) == 0;
    return comm_agree(reader->ranks,
                      alike ? STAVE_OK
                            : FAIL(STAVE_ERROR_INPUT,
                                   "%s: %s not the same here as on rank 0; for one file a rank, "
                                   "put " RANK_MARK " in every rank's path",
                                   reader->path, what));
}

static stave_status check_same_file(comm *job, const table_reader *reader, stave_options *options) {
    const bool shared = reader->shared;
    const int64_t values[] = {shared, shared * reader->fingerprint[0],
                              shared * reader->fingerprint[1]};
    return check_alike(reader, values, 3, "the file is");
}

static stave_status check_same_plan(const opening *job) {
    const field_plan *plan = &job->plan;
    const int64_t values[] = {
        plan->roles[ROLE_LABEL],
        plan->roles[ROLE_WEIGHT],
        plan->roles[ROLE_ID],
        plan->roles[ROLE_GROUP],
        job->reader->use.margin_count,
        (int64_t)crc32_z(0, (const Bytef *)job->reader->use.label_fields,
                         (size_t)job->reader->use.label_count * sizeof(int64_t)),
        (int64_t)crc32(0, (const Bytef *)plan->excluded, (uInt)job->reader->fields)};
    return check_alike(job->reader, values, 7, "the choice of columns is");
}

static int64_t checksum(const row_metadata *metadata, int role) {
    const void *values = role == ROLE_LABEL    ? (void *)metadata->labels.values
                         : role == ROLE_WEIGHT ? (void *)metadata->weights
                         : role == ROLE_GROUP  ? metadata->group_start
                                               : NULL;
    const int64_t labels = metadata->rows * label_columns(&metadata->labels);
    const size_t bytes = role == ROLE_GROUP   ? (size_t)metadata->groups * sizeof(int64_t)
                         : role == ROLE_LABEL ? (size_t)labels * sizeof(double)
                                              : (size_t)metadata->rows * sizeof(float);
    return values ? (int64_t)crc32_z(0, values, bytes) : -1;
}

// Collective. Files without headers may each have the label, weight or query in the same place.
// Such a copy must not become a feature, and only its values can show that it is one.
static stave_status exclude_copies(opening *job) {
    for (int role = 0; role < ROLES; role++) {
        int64_t original = checksum(&job->metadata, role);
        TRY(comm_max_host(job->ranks, &original, 1));
        const int64_t field = job->plan.copies[role];
        if (field == NO_FIELD || original < 0) continue;
        int64_t roles[ROLES] = NO_ROLES;
        roles[role] = field;
        row_metadata trial = {0};
        const bool copy = !job->reader->ops->first_pass(job->reader, roles, &trial) &&
                          checksum(&trial, role) == original;
        row_metadata_clear(&trial);
        job->plan.excluded[field] |= copy;
        for (int64_t k = 0; k < reader_several_labels(job->reader, roles); k++)
            job->plan.excluded[job->reader->use.label_fields[k]] |= copy;
        job->plan.roles[role] = copy ? field : NO_FIELD;
        row_metadata_clear(&job->metadata);
        TRY(read_planned_fields(job->reader, job->plan.roles, job->plan.fold, &job->metadata));
    }
    return STAVE_OK;
}

static stave_status warn_of_unread_file(const opening *job, const char *pattern) {
    const int ranks = comm_size(job->all);
    if (!strstr(pattern, RANK_MARK) || comm_rank(job->all) != ranks - 1) return STAVE_OK;
    char *next;
    TRY(path_for_rank(pattern, ranks, &next));
    if (!access(next, F_OK))
        comm_warn(job->ranks, "%s is not read, since the job has no rank %d", next, ranks);
    free(next);
    return STAVE_OK;
}

static stave_status name_table(opening *job) {
    const int ranks = comm_size(job->ranks);
    if (ranks == 1 || job->reader->shared) return host_copy_text(&job->origin, job->reader->path);
    char *pattern;
    TRY(paths_describe(job->paths, &pattern));
    const stave_status status = path_for_messages(pattern, ranks, &job->origin);
    free(pattern);
    return status;
}

// Collective.
static stave_status read_rows(opening *job) {
    const file_use use = {.shared = !paths_have_rank(job->paths) && job->ranks == job->all,
                          .block_bytes = job->block_bytes};
    stave_status status = survival_list_columns(job->options);
    if (!status && !job->reader)
        status = open_files(job->ranks, job->paths, job->options, use, &job->reader);
    if (!status) status = name_table(job);
    if (!status) status = check_options(job);
    for (int64_t i = 0; !status && i < job->paths.count; i++)
        status = warn_of_unread_file(job, job->paths.items[i]);
    const stave_status agreed = comm_agree(job->all, status);
    if (agreed || status) return agreed ? agreed : status;
    table_reader *reader = job->reader;
    TRY(job->hooks->check_files(job->all, reader, job->options));
    TRY(comm_agree(job->all,
                   has_label_table(job->options)
                       ? label_table_read(&job->labels, reader, job->options, job->block_bytes)
                       : STAVE_OK));
    status = plan_fields(reader, job->origin, job->options, &job->plan);
    if (!status) status = label_table_exclude_copies(&job->labels, reader, job->plan.excluded);
    if (!status) status = several_finish_plan(reader, &job->plan);
    TRY(comm_agree(job->all, status));
    if (reader->shared) TRY(check_same_plan(job));
    TRY(comm_agree(job->all,
                   read_planned_fields(reader, job->plan.roles, job->plan.fold, &job->metadata)));
    return reader->shared ? STAVE_OK : comm_agree(job->ranks, exclude_copies(job));
}

static bool keeps_ids(const opening *job) {
    return job->plan.roles[ROLE_ID] != NO_FIELD && reader_keeps_role(job->reader, ROLE_ID);
}

// Collective. A rank whose file has no IDs later leaves out the rows that the other ranks do.
static stave_status choose_rows(opening *job) {
    const bool listed = job->options->only_rows && keeps_ids(job);
    int64_t any[] = {job->options->only_rows != NULL, listed};
    TRY(comm_max_host(job->ranks, any, 2));
    if (any[0] && !any[1])
        return FAIL(STAVE_ERROR_USAGE,
                    "no rank that has --only-rows has the IDs of %s; give it to every rank",
                    job->origin);
    return listed ? filter_unlisted(&job->filter, job->options->only_rows, job->reader,
                                    job->plan.roles[ROLE_ID], &job->metadata)
                  : STAVE_OK;
}

// Collective. One rank joins the label table to its rows, and the others get the labels from it
// later. That is the rank with --lead, or else the lowest that has the IDs.
static stave_status find_label_rank(const opening *job, bool *joins) {
    const bool able = job->labels.reader && (keeps_ids(job) || !job->options->id);
    const int64_t own = !able ? INT64_MAX : job->options->lead ? -1 : comm_rank(job->ranks);
    int64_t lowest = own;
    TRY(comm_min_host(job->ranks, &lowest, 1));
    *joins = able && own == lowest;
    if (!job->labels.reader || lowest != INT64_MAX) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "no rank that has --label-file has the IDs of %s; give it to every rank",
                job->origin);
}

// Collective.
static stave_status finish_reader(opening *job) {
    table_reader *reader = job->reader;
    bool joins_labels;
    TRY(find_label_rank(job, &joins_labels));
    if (!job->metadata.rows && (job->options->label || job->options->label_file || joins_labels))
        return FAIL(STAVE_ERROR_INPUT, "%s has no rows", reader->path);
    if (joins_labels) TRY(label_table_join(&job->labels, reader, &job->metadata, &job->filter));
    TRY(survival_name_columns(job->options, &job->metadata));
    TRY(read_side_files(reader, job->options, job->block_bytes, &job->metadata));
    if (reader->variants) plink_blank_missing_labels(&job->metadata.labels, job->metadata.rows);
    reader->empty_last_field = reader->empty_last_field && !job->plan.excluded[reader->fields - 1];
    reader->fields -= reader->empty_last_field;
    if (job->options->categorical)
        TRY(host_copy_text(&reader->categories.categorical_option, job->options->categorical));
    if (job->options->numeric)
        TRY(host_copy_text(&reader->categories.numeric_option, job->options->numeric));
    if (reader->open_ended && job->options->only)
        TRY(keep_libsvm_columns(reader, job->options->only));
    return reader_set_features(reader, reader->open_ended ? NULL : job->plan.excluded);
}

// Collective.
static stave_status prepare_reader(opening *job) {
    TRY(read_rows(job));
    TRY(comm_agree(job->all, choose_rows(job)));
    TRY(comm_agree(job->all, finish_reader(job)));
    job->file_rows = job->metadata.rows;
    const join_method *method = &job->hooks->join;
    if (!job->reader->shared && comm_size(job->all) > 1)
        TRY(method->plan(job->all, job->reader, job->options, job->plan.roles[ROLE_ID] != NO_FIELD,
                         &job->metadata, &job->join));
    TRY(leave_out_rows(job->all, !job->join.joined, job->options, &job->filter, job->reader,
                       &job->metadata));
    if (job->join.joined)
        TRY(join_rows(job->all, method, job->reader, job->options, &job->metadata, &job->join));
    job->reader->row_ids.in_memory = job->metadata.ids;
    job->metadata.ids = (text_pool){0};
    return STAVE_OK;
}

// Collective.
static stave_status share_row_fields(opening *job, table *data) {
    const row_metadata metadata = job->metadata;
    job->metadata = (row_metadata){.margins = metadata.margins};
    data->meta.labels = metadata.labels;
    data->meta.folds = metadata.folds;
    data->meta.weights = metadata.weights;
    data->meta.group_start = metadata.group_start;
    data->meta.groups = metadata.groups;
    TRY(comm_agree(job->ranks, metadata.margins ? table_keep_margins(data, metadata.margins,
                                                                     metadata.margin_outputs)
                                                : STAVE_OK));
    const table_reader *reader = data->reader;
    int64_t apart = !reader->shared || has_side_files(job->options) || job->labels.reader;
    TRY(comm_max_host(job->ranks, &apart, 1));
    data->file_rows = job->file_rows;
    data->matched_rows -= job->join.partial;
    data->lead = job->join.joined ? job->join.lead : -1;
    const bool follows = job->join.joined && comm_rank(job->all) != job->join.lead;
    const int64_t id = follows ? NO_FIELD : job->plan.roles[ROLE_ID];
    const bool named = id != NO_FIELD && reader->names && *reader->names[id];
    TRY(table_share_ids(data, named ? reader->names[id] : id != NO_FIELD ? "id" : NULL));
    TRY(table_share_groups(data));
    if (!apart) return STAVE_OK;
    TRY(table_share_labels(data));
    TRY(table_share_folds(data));
    TRY(table_share_weights(data));
    return table_share_margins(data);
}

// `reader` is NULL unless it takes the place of the paths.
static stave_status open_table(comm *ranks, table_paths paths, table_reader *reader,
                               const stave_options *options, const open_hooks *hooks,
                               int64_t block_bytes, table **out) {
    stave_options own;
    opening job = {hooks->table_ranks,         ranks,           hooks, &own, paths,
                   .block_bytes = block_bytes, .reader = reader};
    table *data = NULL;
    stave_status status = options_copy(&own, options);
    if (!status) status = prepare_reader(&job);
    if (status) {
        reader_free(job.reader);
    } else {
        status =
            table_assemble(job.ranks, status, job.reader, job.origin, job.metadata.rows, &data);
    }
    if (!status) table_limit_absent_variants(data, options);
    if (!status) status = share_row_fields(&job, data);
    row_metadata_clear(&job.metadata);
    label_table_close(&job.labels);
    free(job.filter.left_out);
    free(job.plan.excluded);
    free(job.origin);
    options_clear(&own);
    if (status) table_free(data);
    *out = status ? NULL : data;
    return status;
}

stave_status table_open_with(comm *job, table_paths paths, const stave_options *options,
                             const open_hooks *hooks, table **out) {
    return open_table(job, paths, NULL, options, hooks, TEXT_BLOCK_BYTES, out);
}

static open_hooks usual_hooks(comm *ranks) {
    return (open_hooks){ranks, check_same_file, {plan_open_join, match_openly}};
}

stave_status table_open_in_blocks(comm *ranks, const char *path, const stave_options *options,
                                  int64_t block_bytes, table **out) {
    const open_hooks hooks = usual_hooks(ranks);
    return open_table(ranks, (table_paths){&path, 1}, NULL, options, &hooks, block_bytes, out);
}

stave_status table_open_reader(table_reader *reader, const stave_options *options, table **out) {
    const open_hooks hooks = usual_hooks(reader->ranks);
    return open_table(reader->ranks, (table_paths){(const char **)&reader->path, 1}, reader,
                      options, &hooks, TEXT_BLOCK_BYTES, out);
}

stave_status table_open_files(comm *ranks, table_paths paths, const stave_options *options,
                              table **out) {
    const open_hooks hooks = usual_hooks(ranks);
    return table_open_with(ranks, paths, options, &hooks, out);
}

stave_status table_open(comm *ranks, const char *path, const stave_options *options, table **out) {
    return table_open_files(ranks, (table_paths){&path, 1}, options, out);
}
