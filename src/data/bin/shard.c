// Frees a shard and checks options against it, however it was made.
#include "data/bin/shard.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "data/bin/sample_rows.h"
#include "data/table/reader.h"

static void free_bins(shard *data) {
    device_release(comm_device(data->ranks), data);
    free(data->global_column);
    free(data->cuts.count);
    free(data->cuts.start);
    free(data->cuts.values);
    free(data->common_bin);
    free(data->splittable);
    free(data->splittable_place);
    host_free_texts(data->schema.names, data->schema.columns);
    host_free_texts(data->schema.variants, data->schema.columns);
    categories_free(data->schema.categories, data->schema.columns);
    free(data->schema.dropped);
    row_ids_clear(&data->ids);
}

void shard_free(shard *data) {
    if (!data) return;
    if (!data->viewed) free_bins(data);
    labelled_rows_clear(&data->meta);
    free(data->left_out);
    free(data);
}

static bool obeys_two_bit(const shard *data, int choice) {
    for (int64_t c = 0; choice == TOGGLE_YES && c < shard_first_two_bit(data); c++) {
        if (data->cuts.count[c] + 2 <= TWO_BIT_BINS && !shard_is_later_part(data, c))
            return data->two_bit.columns;
    }
    return choice != TOGGLE_NO || !data->two_bit.columns;
}

static bool is_sampled(const shard *data) {
    return sample_size(data->rows, data->cuts.max_bins) < data->rows;
}

void shard_note_cut_options(shard *data, const stave_options *options) {
    data->cuts.max_bins = options->max_bins;
    data->cuts.follow_weights = options->weighted_cuts && weights_differ(&data->meta, data->rows);
    data->cuts.find_rare_values = options->rare_values && is_sampled(data);
}

// The name of a yes-or-no option that was given, and would have changed the cuts; or NULL.
static const char *contrary_option(const shard *data, const stave_options *options, bool *was) {
    *was = data->cuts.follow_weights;
    if (options_given(options, "weighted-cuts") &&
        *was != (options->weighted_cuts && (*was || weights_differ(&data->meta, data->rows))))
        return "weighted-cuts";
    *was = data->cuts.find_rare_values;
    const bool would = options->rare_values && is_sampled(data);
    return options_given(options, "rare-values") && *was != would ? "rare-values" : NULL;
}

stave_status shard_check_options(const shard *data, const stave_options *options,
                                 const char *name) {
    if (!obeys_two_bit(data, options->two_bit))
        return FAIL(STAVE_ERROR_USAGE,
                    "--two-bit is %s, but %s was binned %s 2-bit columns; leave the option out, or "
                    "bin the table again with it",
                    data->two_bit.columns ? "no" : "yes", name,
                    data->two_bit.columns ? "with" : "without");
    bool was;
    const char *contrary = contrary_option(shard_bins_owner(data), options, &was);
    if (contrary)
        return FAIL(STAVE_ERROR_USAGE,
                    "--%s is %s, but %s was binned with %s; leave the option out, or bin the table "
                    "again with the new value",
                    contrary, was ? "no" : "yes", name, was ? "yes" : "no");
    if (!options_given(options, "max-bins") || options->max_bins == data->cuts.max_bins)
        return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "--max-bins is %lld, but %s was binned with %lld; leave the option out, or bin the "
                "table again with the new value",
                (long long)options->max_bins, name, (long long)data->cuts.max_bins);
}

stave_status shard_keep_ids(shard *data, const table *source) {
    const char *name = table_id_name(source);
    const int64_t *order = source->reader->order;
    if (!name && !order) return STAVE_OK;
    TRY(host_copy_text(&data->ids.name, name ? name : "row"));
    id_cursor cursor = table_id_cursor(source);
    stave_status status = STAVE_OK;
    text_pool *kept = &data->ids.in_memory;
    char number[NUMBER_BYTES];
    for (int64_t row = 0; !status && comm_rank(data->ranks) == 0 && row < data->rows; row++)
        status = name ? id_cursor_append(&cursor, row, kept)
                      : pool_add_text(kept, number, number_format_whole(order[row], number));
    id_cursor_clear(&cursor);
    return status;
}
