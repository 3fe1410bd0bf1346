// Assigns a table's columns to the ranks, and chooses how each is stored.
#include <stdlib.h>

#include "base/memory.h"
#include "data/bin/binning.h"
#include "data/table/variant/variant.h"

// The cost of one bin, and of one entry, in units of the time that a tree spends on one byte cell.
// These are ratios of work, and must not depend on the device, because a saved shard moves between
// devices.
enum { BIN_COST = 256, ENTRY_COST = 32 };
// A column is rare if few of its rows lie outside its most common bin. Sparse storage has a fixed
// cost at each level of a tree, so rare columns go there only if there are at least LEAST_RARE of
// them, and at least one for every OTHERS_PER_RARE other columns.
enum { LEAST_RARE = 64, OTHERS_PER_RARE = 4 };
// 2-bit columns take a pass of their own over the rows at each level, which fewer do not repay. A
// GPU takes as long over part of a strip as over a whole one.
enum { LEAST_TWO_BIT = 64, LEAST_TWO_BIT_ON_GPU = STRIP_COLUMNS / 2 };

typedef struct {
    const table *source;
    shard *data;
    found_cuts found;
    column_summary *summaries; // of every column
    int64_t *found_bytes;      // of the summaries that each rank found
    int64_t *send, *receive;   // bytes of cuts
    int64_t first, end;        // this rank's stretch of the splittable columns
    storage_option storage;
    device_kind kind; // DEVICE_CUDA if any rank has a GPU
    bool rare_in_entries, few_bins_in_two_bits;
} column_assignment;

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
static int32_t cuts_of(const column_assignment *assignment, int64_t column) {
    const categories *known = categories_of(assignment->data, column);
    return known ? (int32_t)known->count - 1 : assignment->summaries[column].cuts;
}

static int64_t stored_cuts(const column_assignment *assignment, int64_t column) {
    return categories_of(assignment->data, column) ? 0 : assignment->summaries[column].cuts;
}

static bool is_rare(const column_assignment *assignment, int64_t column) {
    return (int64_t)assignment->summaries[column].uncommon * ENTRY_COST <
           assignment->found.shape.rows;
}

// A rare variant stays in 2 bits too, because a .bed is binned far faster that way.
static bool in_two_bits(const column_assignment *assignment, int64_t column) {
    return assignment->few_bins_in_two_bits && cuts_of(assignment, column) + 2 <= TWO_BIT_BINS &&
           (assignment->storage == STORE_TWO_BITS ||
            column_is_variant(assignment->source->variants, column) ||
            !(assignment->rare_in_entries && is_rare(assignment, column)));
}

// The number of columns of bytes that a column becomes, or 0 if it is stored otherwise. Dividing
// a column can change how ties between splits are broken. So for a column that needs several, the
// choice depends only on the column itself, and not on the ranks or the other columns.
static int64_t parts_of(const column_assignment *assignment, int64_t column) {
    if (in_two_bits(assignment, column)) return 0;
    const int64_t parts = divide_up(cuts_of(assignment, column), BYTE_CUTS);
    const bool rare = is_rare(assignment, column);
    if (parts > 1)
        return parts > MOST_PARTS || rare || categories_of(assignment->data, column) ? 0 : parts;
    if (assignment->storage == STORE_BYTES) return 1;
    if (assignment->storage == STORE_ENTRIES) return 0;
    return !(rare && assignment->rare_in_entries);
}

static int64_t likely_entries(const column_assignment *assignment, int64_t column) {
    return assignment->source->rows * assignment->summaries[column].uncommon /
           assignment->found.shape.rows;
}

static int64_t work_of(const column_assignment *assignment, int64_t column) {
    const int64_t rows = assignment->source->rows, parts = parts_of(assignment, column);
    const int64_t cells = parts ? parts * rows
                          : in_two_bits(assignment, column)
                              ? rows / CELLS_PER_BYTE
                              : ENTRY_COST * likely_entries(assignment, column);
    return cells + (int64_t)BIN_COST * (cuts_of(assignment, column) + 2);
}

bool two_bits_pay(int64_t columns, device_kind kind) {
    return columns >= (kind == DEVICE_CUDA ? LEAST_TWO_BIT_ON_GPU : LEAST_TWO_BIT);
}

// Decides which kinds of storage a stretch of the splittable columns uses.
static void choose_storage(column_assignment *assignment, int64_t first, int64_t end) {
    int64_t rare = 0;
    for (int64_t i = first; i < end; i++)
        rare += is_rare(assignment, assignment->data->splittable[i]);
    assignment->rare_in_entries =
        rare >= LEAST_RARE && rare * OTHERS_PER_RARE >= end - first - rare;
    assignment->few_bins_in_two_bits = may_store_two_bits(assignment->storage);
    if (assignment->storage == STORE_TWO_BITS) return;
    int64_t fitting = 0;
    for (int64_t i = first; i < end; i++)
        fitting += in_two_bits(assignment, assignment->data->splittable[i]);
    assignment->few_bins_in_two_bits = two_bits_pay(fitting, assignment->kind);
}

static stave_status list_splittable(const column_assignment *assignment) {
    shard *data = assignment->data;
    TRY(ALLOCATE(data->splittable, data->schema.columns));
    for (int32_t column = 0; column < data->schema.columns; column++)
        if (assignment->summaries[column].cuts != UNSPLITTABLE)
            data->splittable[data->splittable_count++] = column;
    return STAVE_OK;
}

// Gives each rank a run of columns with an equal part of the work or, with one file a rank, its own
// columns. It counts the bytes of cuts to send and receive, and packs together those that it sends.
static void choose_owners(column_assignment *assignment) {
    const shard *data = assignment->data;
    const int me = comm_rank(data->ranks), size = comm_size(data->ranks);
    found_cuts *found = &assignment->found;
    int64_t total = 0, before = 0, cutting_rank = -1, cutting_rank_end = 0;
    const float *cuts = found->cuts;
    found->cut_count = 0;
    for (int64_t i = 0; i < data->splittable_count; i++)
        total += work_of(assignment, data->splittable[i]);
    for (int64_t i = 0; i < data->splittable_count; i++) {
        const int64_t column = data->splittable[i], work = work_of(assignment, column);
        while (column >= cutting_rank_end)
            cutting_rank_end +=
                assignment->found_bytes[++cutting_rank] / (int64_t)sizeof *assignment->summaries;
        const int64_t balanced = (before + work / 2) / divide_up(total, size);
        const int64_t owner =
            assignment->source->layout == STAVE_WHOLE_TABLE ? balanced : cutting_rank;
        const int64_t bytes = stored_cuts(assignment, column) * (int64_t)sizeof *cuts;
        before += work;
        if (cutting_rank == me) {
            if (bytes) keep_cuts(found, column - found->first, cuts);
            cuts += assignment->summaries[column].cuts;
            assignment->send[owner] += bytes;
        }
        if (owner == me) assignment->receive[cutting_rank] += bytes;
        assignment->first += owner < me;
        assignment->end += owner <= me;
    }
}

// Describes one of the shard's columns, made from the splittable column at `place`.
static void describe(const column_assignment *assignment, int64_t column, int64_t place,
                     int64_t cut_start, int64_t cut_count) {
    shard *data = assignment->data;
    data->global_column[column] = data->splittable[place];
    data->splittable_place[column] = (int32_t)place;
    data->cuts.start[column] = cut_start;
    data->cuts.count[column] = (int32_t)cut_count;
    const float common = assignment->summaries[data->splittable[place]].common;
    data->common_bin[column] = (uint16_t)bin_of(shard_rule(data, column), common);
}

static stave_status lay_out_columns(const column_assignment *assignment) {
    shard *data = assignment->data;
    for (int64_t i = assignment->first; i < assignment->end; i++) {
        const int64_t parts = parts_of(assignment, data->splittable[i]);
        data->columns += parts;
        if (in_two_bits(assignment, data->splittable[i]))
            data->two_bit.columns++;
        else
            data->by_entry.columns += !parts;
    }
    TRY(ALLOCATE(data->global_column, shard_columns(data)));
    TRY(ALLOCATE(data->splittable_place, shard_columns(data)));
    TRY(ALLOCATE(data->cuts.start, shard_columns(data)));
    TRY(ALLOCATE(data->cuts.count, shard_columns(data)));
    TRY(ALLOCATE(data->common_bin, shard_columns(data)));
    int64_t next_byte = 0, next_entry = data->columns, next_two_bit = shard_first_two_bit(data);
    int64_t start = 0;
    for (int64_t i = assignment->first; i < assignment->end; i++) {
        const int64_t column = data->splittable[i];
        const int64_t parts = parts_of(assignment, column), cuts = cuts_of(assignment, column);
        if (in_two_bits(assignment, column)) {
            describe(assignment, next_two_bit++, i, start, cuts);
        } else if (!parts) {
            describe(assignment, next_entry++, i, start, cuts);
            data->entry_count += likely_entries(assignment, column);
        }
        for (int64_t done = 0; done < parts * BYTE_CUTS; done += BYTE_CUTS)
            describe(assignment, next_byte++, i, start + done, min_i64(BYTE_CUTS, cuts - done));
        start += stored_cuts(assignment, column);
    }
    return STAVE_OK;
}

static stave_status assign_columns(value_stream *input, column_assignment *assignment) {
    const table *source = input->source;
    shard *data = assignment->data;
    found_cuts *found = &assignment->found;
    const int me = comm_rank(source->ranks), size = comm_size(source->ranks);
    const bool whole = source->layout == STAVE_WHOLE_TABLE;
    found->first = whole ? source->columns * me / size : source->first_held;
    found->end = whole ? source->columns * (me + 1) / size : source->end_held;
    found->shape.bins = (int)(data->cuts.max_bins - (data->cuts.max_bins == BYTE_BINS ||
                                                     data->cuts.max_bins > MAX_VALUE_BINS));
    TRY(ALLOCATE(assignment->found_bytes, size));
    TRY(ALLOCATE(assignment->send, size));
    TRY(ALLOCATE(assignment->receive, size));
    TRY(choose_cuts(input, found));
    void *all = NULL;
    const stave_status status =
        comm_allgather_sized(source->ranks, UNPADDED(found->summaries),
                             (found->end - found->first) * (int64_t)sizeof *found->summaries, &all,
                             assignment->found_bytes);
    assignment->summaries = all;
    TRY(status);
    TRY(list_splittable(assignment));
    choose_storage(assignment, 0, data->splittable_count);
    choose_owners(assignment);
    for (int rank = 0; rank < size; rank++)
        data->cuts.total += assignment->receive[rank] / (int64_t)sizeof *data->cuts.values;
    TRY(ALLOCATE(data->cuts.values, data->cuts.total));
    TRY(comm_exchange(source->ranks, found->cuts, assignment->send, data->cuts.values,
                      assignment->receive));
    choose_storage(assignment, assignment->first, assignment->end);
    return lay_out_columns(assignment);
}

stave_status shard_take_columns(value_stream *input, storage_option storage, device_kind kind,
                                shard *data) {
    int64_t least[] = {kind == DEVICE_CPU, storage, -(int64_t)storage};
    TRY(comm_min_host(data->ranks, least, 3));
    if (least[1] != -least[2])
        return comm_agree(data->ranks, FAIL(STAVE_ERROR_USAGE,
                                            "the ranks differ in --two-bit; give all the same"));
    column_assignment assignment = {.source = input->source,
                                    .data = data,
                                    .storage = storage,
                                    .kind = least[0] ? DEVICE_CPU : DEVICE_CUDA};
    const stave_status status = assign_columns(input, &assignment);
    free(assignment.found.summaries);
    free(assignment.found.cuts);
    free(assignment.summaries);
    free(assignment.found_bytes);
    free(assignment.send);
    free(assignment.receive);
    return status;
}
