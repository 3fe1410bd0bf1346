// Dealing a table's columns to the ranks, and choosing how each is stored.
#include <stdlib.h>

#include "base/memory.h"
#include "data/bin/binning.h"

// A tree spends about as long on a bin of a column, or on an entry, as on this many byte cells.
enum { BIN_COST = 256, ENTRY_COST = 32 };
// Entries have a cost of their own in each level, so rare columns go there only if they are this
// many, and one for every few other columns.
enum { LEAST_RARE = 64, OTHERS_A_RARE = 4 };

typedef struct {
    const table *source;
    shard *data;
    found_cuts found;
    column_summary *summaries; // of every column
    int64_t *found_bytes;      // of the summaries that each rank found
    int64_t *send, *receive;   // bytes of cuts
    int64_t first, end;        // this rank's stretch of the splittable columns
    storage_option storage;
    bool rare_in_entries;
} dealer;

static const categories *categories_of(const shard *data, int64_t column) {
    return data->schema.categories && data->schema.categories[column].count
               ? &data->schema.categories[column]
               : NULL;
}

bin_rule shard_rule(const shard *data, int64_t column) {
    const categories *known = categories_of(data, data->global_column[column]);
    if (known) return (bin_rule){known->values, (int32_t)known->count, true};
    return (bin_rule){data->cuts.values + data->cuts.start[column], data->cuts.count[column],
                      false};
}

bool shard_zero_is_common(const shard *data, int64_t column) {
    const int32_t bin = bin_of(shard_rule(data, column), 0);
    return bin == data->common_bin[column] && bin != MISSING_BIN;
}

// The functions from here to work_of() take a splittable column of the table.
static int32_t cuts_of(const dealer *deal, int64_t column) {
    const categories *known = categories_of(deal->data, column);
    return known ? (int32_t)known->count - 1 : deal->summaries[column].cuts;
}

static int64_t stored_cuts(const dealer *deal, int64_t column) {
    return categories_of(deal->data, column) ? 0 : deal->summaries[column].cuts;
}

static bool is_rare(const dealer *deal, int64_t column) {
    return (int64_t)deal->summaries[column].uncommon * ENTRY_COST < deal->found.shape.rows;
}

// The columns of bytes that a column becomes, or 0 if it goes in entries. Parts break ties in their
// own way, so for a column that needs several, nothing but the column itself has a say.
static int64_t parts_of(const dealer *deal, int64_t column) {
    const int64_t parts = divide_up(cuts_of(deal, column), BYTE_CUTS);
    const bool rare = is_rare(deal, column);
    if (parts > 1)
        return parts > MOST_PARTS || rare || categories_of(deal->data, column) ? 0 : parts;
    if (deal->storage != STORE_AUTO) return deal->storage == STORE_BYTES;
    return !(rare && deal->rare_in_entries);
}

static int64_t likely_entries(const dealer *deal, int64_t column) {
    return deal->source->rows * deal->summaries[column].uncommon / deal->found.shape.rows;
}

static int64_t work_of(const dealer *deal, int64_t column) {
    const int64_t rows = deal->source->rows, parts = parts_of(deal, column);
    return (parts ? parts * rows : ENTRY_COST * likely_entries(deal, column)) +
           (int64_t)BIN_COST * (cuts_of(deal, column) + 2);
}

// Decides for a stretch of the splittable columns.
static void place_rare_columns(dealer *deal, int64_t first, int64_t end) {
    int64_t rare = 0;
    for (int64_t i = first; i < end; i++) rare += is_rare(deal, deal->data->splittable[i]);
    deal->rare_in_entries = rare >= LEAST_RARE && rare * OTHERS_A_RARE >= end - first - rare;
}

static stave_status list_splittable(const dealer *deal) {
    shard *data = deal->data;
    TRY(ALLOCATE(data->splittable, data->schema.columns));
    for (int32_t column = 0; column < data->schema.columns; column++)
        if (deal->summaries[column].cuts != UNSPLITTABLE)
            data->splittable[data->splittable_count++] = column;
    return STAVE_OK;
}

// Gives each rank a stretch of columns with an equal part of the work, or the columns that it
// brought. Notes which cuts must move, and closes up the ones that this rank sends.
static void choose_owners(dealer *deal) {
    const shard *data = deal->data;
    const int me = comm_rank(data->ranks), size = comm_size(data->ranks);
    found_cuts *found = &deal->found;
    int64_t total = 0, before = 0, finder = -1, finder_end = 0;
    const float *cuts = found->cuts;
    found->cut_count = 0;
    for (int64_t i = 0; i < data->splittable_count; i++)
        total += work_of(deal, data->splittable[i]);
    for (int64_t i = 0; i < data->splittable_count; i++) {
        const int64_t column = data->splittable[i], work = work_of(deal, column);
        while (column >= finder_end)
            finder_end += deal->found_bytes[++finder] / (int64_t)sizeof *deal->summaries;
        const int64_t balanced = (before + work / 2) / divide_up(total, size);
        const int64_t owner = deal->source->layout == STAVE_WHOLE_TABLE ? balanced : finder;
        const int64_t bytes = stored_cuts(deal, column) * (int64_t)sizeof *cuts;
        before += work;
        if (finder == me) {
            if (bytes) keep_cuts(found, column - found->first, cuts);
            cuts += deal->summaries[column].cuts;
            deal->send[owner] += bytes;
        }
        if (owner == me) deal->receive[finder] += bytes;
        deal->first += owner < me;
        deal->end += owner <= me;
    }
}

// Describes one of the shard's columns, made from the splittable column at `place`.
static void describe(const dealer *deal, int64_t column, int64_t place, int64_t cut_start,
                     int64_t cut_count) {
    shard *data = deal->data;
    data->global_column[column] = data->splittable[place];
    data->splittable_place[column] = (int32_t)place;
    data->cuts.start[column] = cut_start;
    data->cuts.count[column] = (int32_t)cut_count;
    const float common = deal->summaries[data->splittable[place]].common;
    data->common_bin[column] = (uint16_t)bin_of(shard_rule(data, column), common);
}

static stave_status lay_out_columns(const dealer *deal) {
    shard *data = deal->data;
    for (int64_t i = deal->first; i < deal->end; i++) {
        const int64_t parts = parts_of(deal, data->splittable[i]);
        data->columns += parts;
        data->by_entry.columns += !parts;
    }
    TRY(ALLOCATE(data->global_column, shard_columns(data)));
    TRY(ALLOCATE(data->splittable_place, shard_columns(data)));
    TRY(ALLOCATE(data->cuts.start, shard_columns(data)));
    TRY(ALLOCATE(data->cuts.count, shard_columns(data)));
    TRY(ALLOCATE(data->common_bin, shard_columns(data)));
    int64_t next_byte = 0, next_entry = data->columns, start = 0;
    for (int64_t i = deal->first; i < deal->end; i++) {
        const int64_t column = data->splittable[i];
        const int64_t parts = parts_of(deal, column), cuts = cuts_of(deal, column);
        if (!parts) describe(deal, next_entry++, i, start, cuts);
        if (!parts) data->entry_count += likely_entries(deal, column);
        for (int64_t done = 0; done < parts * BYTE_CUTS; done += BYTE_CUTS)
            describe(deal, next_byte++, i, start + done, min_i64(BYTE_CUTS, cuts - done));
        start += stored_cuts(deal, column);
    }
    return STAVE_OK;
}

static stave_status deal_columns(feed *input, dealer *deal) {
    const table *source = input->source;
    shard *data = deal->data;
    found_cuts *found = &deal->found;
    const int me = comm_rank(source->ranks), size = comm_size(source->ranks);
    const bool whole = source->layout == STAVE_WHOLE_TABLE;
    found->first = whole ? source->columns * me / size : source->first_held;
    found->end = whole ? source->columns * (me + 1) / size : source->end_held;
    found->shape.bins = (int)(data->cuts.max_bins - (data->cuts.max_bins == BYTE_BINS ||
                                                     data->cuts.max_bins > MAX_VALUE_BINS));
    TRY(ALLOCATE(deal->found_bytes, size));
    TRY(ALLOCATE(deal->send, size));
    TRY(ALLOCATE(deal->receive, size));
    TRY(sample_cuts(input, found));
    void *all = NULL;
    const stave_status status = comm_allgather_sized(
        source->ranks, UNPADDED(found->summaries),
        (found->end - found->first) * (int64_t)sizeof *found->summaries, &all, deal->found_bytes);
    deal->summaries = all;
    TRY(status);
    TRY(list_splittable(deal));
    place_rare_columns(deal, 0, data->splittable_count);
    choose_owners(deal);
    for (int rank = 0; rank < size; rank++)
        data->cuts.total += deal->receive[rank] / (int64_t)sizeof *data->cuts.values;
    TRY(ALLOCATE(data->cuts.values, data->cuts.total));
    TRY(comm_exchange(source->ranks, found->cuts, deal->send, data->cuts.values, deal->receive));
    place_rare_columns(deal, deal->first, deal->end);
    return lay_out_columns(deal);
}

stave_status shard_take_columns(feed *input, storage_option storage, shard *data) {
    dealer deal = {.source = input->source, .data = data, .storage = storage};
    const stave_status status = deal_columns(input, &deal);
    free(deal.found.summaries);
    free(deal.found.cuts);
    free(deal.summaries);
    free(deal.found_bytes);
    free(deal.send);
    free(deal.receive);
    return status;
}
