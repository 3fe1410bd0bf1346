// Opens files of labels, weights and the like for rows that have already been binned.
#include "data/read/subset/binned_rows.h"

#include "base/memory.h"
#include "data/read/formats.h"
#include "options/options.h"

// Its one field is the ID.
typedef struct {
    table_reader base;
    binned_rows binned;
} binned_reader;

static stave_status first_pass(table_reader *base, const int64_t roles[ROLES],
                               row_metadata *metadata) {
    const binned_rows *binned = &((binned_reader *)base)->binned;
    metadata->rows = binned->rows->rows;
    if (roles[ROLE_ID] == NO_FIELD || !reader_keeps_role(base, ROLE_ID)) return STAVE_OK;
    return pool_append(&metadata->ids, binned->ids->in_memory.bytes, binned->ids->in_memory.size);
}

// Free the reader after a failure too.
static stave_status open_binned_reader(binned_rows binned, const char *id, table_reader **out) {
    static const reader_ops ops = {.name = "shard", .first_pass = first_pass};
    if (id && !binned.ids->name)
        return FAIL(STAVE_ERROR_USAGE,
                    "--id: the shard of %s has no IDs to match its rows by; bin the table again, "
                    "with --id",
                    binned.rows->origin);
    binned_reader *reader;
    TRY(ALLOCATE(reader, 1));
    *out = &reader->base;
    *reader = (binned_reader){
        {&ops, binned.rows->ranks, .shared = true, .fields = 1, .has_words = true}, binned};
    char path[PLACE_BYTES];
    (void)snprintf(path, sizeof path, "the shard of %s", binned.rows->origin);
    TRY(host_copy_text(&reader->base.path, path));
    char *name = id ? (char *)id : binned.ids->name ? binned.ids->name : "id", *no_variant = "";
    TRY(host_copy_texts(&reader->base.names, &name, 1));
    return binned.has_variants ? host_copy_texts(&reader->base.variants, &no_variant, 1) : STAVE_OK;
}

// Keeps the options about files of labels and the like, whose texts it borrows. The others are for
// tables that have features, such as validation sets.
static stave_options options_for_files(const stave_options *options) {
    stave_options own;
    options_init(&own);
    own.label_file = options->label_file;
    own.weight_file = options->weight_file;
    own.group_file = options->group_file;
    own.margin_file = options->margin_file;
    own.missing_labels = options->missing_labels;
    own.only_rows = options->only_rows;
    if (options->only_rows) own.id = options->id;
    if (!options->label_file || !(options->label || options->label_upper_bound)) return own;
    own.label = options->label;
    own.event = options->event;
    own.label_lower_bound = options->label_lower_bound;
    own.label_upper_bound = options->label_upper_bound;
    own.weight = options->weight;
    own.group = options->group;
    own.margin = options->margin;
    own.fold = options->fold;
    own.id = options->id;
    own.missing = options->missing;
    own.header = options->header;
    return own;
}

stave_status table_open_beside_bins(binned_rows binned, const stave_options *options, table **out) {
    *out = NULL;
    comm *ranks = binned.rows->ranks;
    const stave_options own = options_for_files(options);
    table_reader *reader = NULL;
    const stave_status status = comm_agree(ranks, open_binned_reader(binned, own.id, &reader));
    if (!status) return table_open_reader(reader, &own, out);
    reader_free(reader);
    return status;
}
