// Builds a shard from a table: with cuts of its own for training, or with the training shard's cuts
// for validation.
#include <stdlib.h>

#include "base/memory.h"
#include "data/bin/binning.h"

static stave_status copy_schema(const table_schema *from, table_schema *to) {
    to->columns = from->columns;
    to->dropped_count = from->dropped_count;
    TRY(host_copy_texts(&to->names, from->names, from->columns));
    TRY(host_copy_texts(&to->variants, from->variants, from->columns));
    TRY(categories_copy(&to->categories, from->categories, from->columns));
    return DUPLICATE(to->dropped, from->dropped, from->dropped_count);
}

static stave_status outline(value_stream *input, const stave_options *options,
                            storage_option storage, device_kind kind, shard *data) {
    table *source = input->source;
    TRY(table_find_categories(source));
    table_schema schema = {source->columns, source->names, source->variants,
                           .categories = source->categories};
    schema.dropped = (int64_t *)table_dropped_columns(source, &schema.dropped_count);
    shard_note_cut_options(data, options);
    input->method = (cut_method){options->rare_values, options->weighted_cuts};
    TRY(copy_schema(&schema, &data->schema));
    return shard_take_columns(input, storage, kind, data);
}

static stave_status copy_layout(const shard *from, shard *data) {
    const int64_t count = shard_columns(from);
    data->columns = from->columns;
    data->by_entry.columns = from->by_entry.columns;
    data->two_bit.columns = from->two_bit.columns;
    data->cuts.total = from->cuts.total;
    data->cuts.max_bins = from->cuts.max_bins;
    data->splittable_count = from->splittable_count;
    TRY(DUPLICATE(data->global_column, from->global_column, count));
    TRY(DUPLICATE(data->cuts.count, from->cuts.count, count));
    TRY(DUPLICATE(data->cuts.start, from->cuts.start, count));
    TRY(DUPLICATE(data->cuts.values, from->cuts.values, from->cuts.total));
    TRY(DUPLICATE(data->common_bin, from->common_bin, count));
    TRY(DUPLICATE(data->splittable, from->splittable, from->splittable_count));
    data->unseen_columns = from->unseen_columns;
    TRY(DUPLICATE(data->splittable_place, from->splittable_place, count));
    return copy_schema(&from->schema, &data->schema);
}

// Collective. Sets `*found`, which the caller frees, to the table's column for each of training's.
static stave_status match_columns(table *source, const shard *training, int32_t **found) {
    const int64_t columns = training->schema.columns;
    bool *used;
    TRY(ALLOCATE(*found, columns));
    TRY(ALLOCATE(used, columns));
    for (int64_t i = 0; i < training->splittable_count; i++) used[training->splittable[i]] = true;
    const stave_status status = table_match_own_columns(
        source, shard_own_columns(training), MODEL_COLUMNS(&training->schema, used), *found);
    free(used);
    return status ? status
                  : table_match_categories(source, columns, training->schema.categories, *found);
}

static stave_status check_table(const table *source, bool needs_labels) {
    if (needs_labels && !source->meta.labels.values)
        return FAIL(STAVE_ERROR_USAGE, "%s has no labels: name them with --label or --label-file",
                    source->meta.origin);
    if (!source->rows) return FAIL(STAVE_ERROR_INPUT, "%s has no rows", source->meta.origin);
    return STAVE_OK;
}

// Collective. Starts a shard with the table's rows. finish() must follow, after a failure too.
static stave_status start(table *source, bool needs_labels, value_stream *input, shard **data) {
    TRY(comm_agree(source->ranks, check_table(source, needs_labels)));
    table_warn_of_unread_files(source, TABLE_LABELLED);
    table_warn_of_phenotype(source);
    TRY(ALLOCATE(*data, 1));
    **data = (shard){.ranks = source->ranks, .rows = source->rows};
    TRY(labelled_rows_copy(&(*data)->meta, &source->meta));
    return stream_open(input, source);
}

stave_status shard_share_flags(shard *data) {
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): comm_agree() never clears a failure.
    int64_t any[] = {data->any_missing, data->schema.categories != NULL};
    TRY(comm_max_host(data->ranks, any, 2));
    data->any_missing = any[0];
    data->any_categorical = any[1];
    return STAVE_OK;
}

static stave_status finish(stave_status status, value_stream *input, shard **data) {
    if (!status) status = shard_share_flags(*data);
    stream_close(input);
    if (status) {
        shard_free(*data);
        *data = NULL;
    }
    return status;
}

// Collective.
static stave_status check_has_features(const table *source) {
    if (source->columns) return STAVE_OK;
    return comm_agree(source->ranks, FAIL(STAVE_ERROR_INPUT,
                                          "%s has no feature columns: none is left apart from the "
                                          "label and any weight, ID or ignored columns",
                                          source->meta.origin));
}

static stave_status build(table *source, const stave_options *options, storage_option storage,
                          bool partial, shard **out) {
    *out = NULL;
    value_stream input = {0};
    const bool needs_labels = !takes_callers_gradients(options->objective) && !partial;
    stave_status status = start(source, needs_labels, &input, out);
    if (!status && !partial) status = check_has_features(source);
    if (!status && !partial) status = comm_agree(source->ranks, shard_keep_ids(*out, source));
    if (!status) status = outline(&input, options, storage, input.dev->kind, *out);
    if (!status) status = shard_fill(&input, NULL, *out);
    if (!status) status = shard_copy_by_column(*out, options_sample_columns(options));
    return finish(status, &input, out);
}

stave_status shard_build_stored(table *source, const stave_options *options, storage_option storage,
                                shard **out) {
    return build(source, options, storage, false, out);
}

stave_status shard_build_partial(table *source, const stave_options *options, shard **out) {
    return build(source, options, storage_asked(options), true, out);
}

stave_status shard_build(table *source, const stave_options *options, shard **out) {
    return shard_build_stored(source, options, storage_asked(options), out);
}

stave_status shard_outline(table *source, const stave_options *options, device_kind kind,
                           shard **out) {
    *out = NULL;
    value_stream input = {0};
    stave_status status = start(source, false, &input, out);
    if (!status) status = check_has_features(source);
    if (!status) status = outline(&input, options, storage_asked(options), kind, *out);
    return finish(status, &input, out);
}

stave_status shard_build_like(table *source, const shard *training, shard **out) {
    *out = NULL;
    value_stream input = {0};
    int32_t *found = NULL;
    table_warn_of_unread_files(source, TABLE_VALIDATION);
    stave_status status = match_columns(source, training, &found);
    if (!status) status = start(source, training->meta.labels.values != NULL, &input, out);
    if (!status) status = copy_layout(training, *out);
    if (!status) status = shard_fill(&input, found, *out);
    if (!status) status = shard_copy_by_column(*out, false);
    table_forget_alignment(source);
    free(found);
    return finish(status, &input, out);
}
