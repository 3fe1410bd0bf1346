// Frees a shard and checks options against it, however it was made.
#include "data/bin/shard.h"

#include <stdlib.h>

#include "base/memory.h"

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
}

void shard_free(shard *data) {
    if (!data) return;
    if (!data->viewed) free_bins(data);
    labelled_rows_clear(&data->meta);
    free(data);
}

static bool obeys_two_bit(const shard *data, int choice) {
    for (int64_t c = 0; choice == TOGGLE_YES && c < shard_first_two_bit(data); c++) {
        const bool later_part = c && data->global_column[c] == data->global_column[c - 1];
        if (data->cuts.count[c] + 2 <= TWO_BIT_BINS && !later_part) return data->two_bit.columns;
    }
    return choice != TOGGLE_NO || !data->two_bit.columns;
}

stave_status shard_check_options(const shard *data, const stave_options *options,
                                 const char *name) {
    if (!obeys_two_bit(data, options->two_bit))
        return FAIL(STAVE_ERROR_USAGE,
                    "--two-bit is %s, but %s was binned %s 2-bit columns; leave the option out, or "
                    "bin the table again with it",
                    data->two_bit.columns ? "no" : "yes", name,
                    data->two_bit.columns ? "with" : "without");
    if (!options_given(options, "max-bins") || options->max_bins == data->cuts.max_bins)
        return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "--max-bins is %lld, but %s was binned with %lld; leave the option out, or bin the "
                "table again with the new value",
                (long long)options->max_bins, name, (long long)data->cuts.max_bins);
}
