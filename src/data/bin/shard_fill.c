// The pass that fills a shard's bytes, entries and 2-bit columns from a table's values. A strip of
// 2-bit columns that are all variants of a .bed is filled from that file's codes instead.
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/bin/bed/bed.h"
#include "data/bin/entry_list.h"
#include "data/table/reader.h"

typedef struct {
    value_stream *input;
    shard *data;
    int32_t *sources;  // the table's column for each of the shard's
    bool *from_bed;    // by strip
    int32_t *selected; // the table's columns that the pass reads
    int64_t selected_count;
    int32_t *places;      // in `selected`, of each of the shard's columns that is scanned
    pass_column *columns; // of each that is selected
    int64_t width;        // of a chunk
    bool replay;          // the chunks are the stream's cached values, with every column
    bool lists_on_device; // the entries
    sparse_rows sparse;
    entry_list entries;

    byte_rule *rules; // these three are on the device
    float *boundaries;
    int64_t *missing;
} shard_filler;

static stave_status not_held(const shard_filler *filler, int64_t column) {
    return FAIL(STAVE_ERROR_INPUT,
                "%s: column %s is with another rank than the one that trains on it; divide this "
                "table between the ranks as the training table is, or give every rank all of it",
                filler->data->meta.origin, table_quote_column(filler->input->source, column).text);
}

static stave_status find_sources(shard_filler *filler, const int32_t *found) {
    const table *source = filler->input->source;
    const shard *data = filler->data;
    TRY(ALLOCATE(filler->sources, shard_columns(data)));
    TRY(ALLOCATE(filler->from_bed, strip_count(&data->two_bit)));
    memset(filler->from_bed, true, (size_t)strip_count(&data->two_bit));
    for (int64_t i = 0, two_bit = -shard_first_two_bit(data); i < shard_columns(data);
         i++, two_bit++) {
        const int32_t column = found ? found[data->global_column[i]] : data->global_column[i];
        const bool absent = column >= source->columns;
        if (!absent && !table_holds(source, column)) return not_held(filler, column);
        filler->sources[i] = column;
        if (two_bit >= 0 && !absent && !column_is_in_bed(source, column))
            filler->from_bed[two_bit / STRIP_COLUMNS] = false;
    }
    return STAVE_OK;
}

// Whether one of the shard's columns is filled by the pass over the table's values.
static bool is_scanned(const shard_filler *filler, int64_t column) {
    const int64_t two_bit = column - shard_first_two_bit(filler->data);
    return two_bit < 0 || !filler->from_bed[two_bit / STRIP_COLUMNS];
}

// Where the run of strips ends that are filled in the same way as this one.
static int64_t end_of_run(const shard_filler *filler, int64_t strip) {
    int64_t end = strip + 1;
    while (end < strip_count(&filler->data->two_bit) &&
           filler->from_bed[end] == filler->from_bed[strip])
        end++;
    return end;
}

static stave_status select_columns(shard_filler *filler) {
    const table *source = filler->input->source;
    const shard *data = filler->data;
    const int64_t first = source->first_held, held = source->end_held - first;
    const int64_t readable = table_readable_columns(source); // those held, and then the absent
    TRY(ALLOCATE(filler->places, shard_columns(data)));
    TRY(ALLOCATE(filler->selected, min_i64(readable, shard_columns(data))));
    for (int64_t i = 0; i < shard_columns(data); i++) {
        const int32_t column = filler->sources[i];
        const bool absent = column >= source->columns;
        filler->places[i] = (int32_t)(absent ? held + column - source->columns : column - first);
    }
    int32_t *place; // of each column that can be read
    TRY(ALLOCATE(place, readable));
    for (int64_t i = 0; i < shard_columns(data); i++)
        place[filler->places[i]] |= is_scanned(filler, i);
    for (int64_t c = 0; c < readable; c++) {
        if (!place[c]) continue;
        place[c] = (int32_t)filler->selected_count;
        filler->selected[filler->selected_count++] =
            (int32_t)(c < held ? first + c : source->columns + c - held);
    }
    for (int64_t i = 0; i < shard_columns(data); i++) filler->places[i] = place[filler->places[i]];
    free(place);
    return STAVE_OK;
}

// A chunk of a dense table has every selected column. One of a sparse table has those whose zeros
// must be stored: the columns of bytes and of 2 bits, and those of entries where zero is not in the
// common bin.
static stave_status choose_slots(shard_filler *filler) {
    const shard *data = filler->data;
    const bool sparse = filler->input->source->sparse;
    TRY(ALLOCATE(filler->columns, filler->selected_count));
    for (int64_t i = data->columns; sparse && i < shard_first_two_bit(data); i++)
        if (shard_zero_is_common(data, i)) filler->columns[filler->places[i]].slot = NO_SLOT;
    for (int64_t i = 0; i < filler->selected_count; i++)
        if (filler->columns[i].slot != NO_SLOT) filler->columns[i].slot = (int32_t)filler->width++;
    return STAVE_OK;
}

static int64_t first_entry_rule(const shard *data) {
    return data->columns + data->two_bit.columns;
}

// The device has a rule for each column that it bins: those of bytes, then those of 2 bits, and
// then those of entries if it lists them.
static int64_t rule_count(const shard_filler *filler) {
    return filler->lists_on_device ? shard_columns(filler->data) : first_entry_rule(filler->data);
}

static int64_t column_of_rule(const shard *data, int64_t rule) {
    if (rule >= first_entry_rule(data)) return rule - data->two_bit.columns;
    return rule < data->columns ? rule : rule + data->by_entry.columns;
}

// `rules` and `boundaries` are host arrays as long as the device's.
static void send_rules_from(const shard_filler *filler, byte_rule *rules, float *boundaries) {
    int64_t used = 0;
    for (int64_t c = 0; c < rule_count(filler); c++) {
        const int64_t column = column_of_rule(filler->data, c);
        if (!is_scanned(filler, column)) continue;
        const bin_rule rule = shard_rule(filler->data, column);
        memcpy(boundaries + used, rule.boundaries, (size_t)rule.count * sizeof *boundaries);
        const int32_t place = filler->places[column];
        rules[c] = (byte_rule){rule, filler->replay ? filler->selected[place]
                                                    : filler->columns[place].slot};
        rules[c].rule.boundaries = filler->boundaries + used;
        used += rule.count;
    }
    device_copy(filler->input->dev, filler->boundaries, boundaries, used * sizeof *boundaries);
    device_copy(filler->input->dev, filler->rules, rules, rule_count(filler) * sizeof *rules);
}

static stave_status send_rules(shard_filler *filler) {
    const int64_t columns = rule_count(filler);
    int64_t count = 0;
    for (int64_t c = 0; c < columns; c++)
        count += shard_rule(filler->data, column_of_rule(filler->data, c)).count;
    TRY(DEVICE_ALLOCATE(filler->input->dev, filler, filler->rules, columns));
    TRY(DEVICE_ALLOCATE(filler->input->dev, filler, filler->boundaries, count));
    byte_rule *rules = NULL;
    float *boundaries = NULL;
    stave_status status = ALLOCATE(rules, columns);
    if (!status) status = ALLOCATE(boundaries, count);
    if (!status) send_rules_from(filler, rules, boundaries);
    free(rules);
    free(boundaries);
    return status;
}

static stave_status read_dense(void *context, const batch *view, int64_t first, int64_t rows,
                               float *out) {
    shard_filler *filler = context;
    batch_read(view, first, rows, filler->input->dev->threads, out);
    return entry_list_add(&filler->entries, (value_chunk){out, 0, rows, filler->width}, NULL);
}

typedef struct {
    const shard_filler *filler;
    float *out;
} spread_loop;

static void spread_rows(void *context, loop_range range) {
    const spread_loop loop = *(spread_loop *)context;
    const shard_filler *filler = loop.filler;
    const sparse_rows *sparse = &filler->sparse;
    for (int64_t r = range.begin; r < range.end; r++) {
        float *row = loop.out + r * filler->width;
        memset(row, 0, (size_t)filler->width * sizeof *row);
        for (int64_t i = sparse->row_start[r]; i < sparse->row_start[r + 1]; i++) {
            const int32_t slot = filler->columns[sparse->columns[i]].slot;
            if (slot != NO_SLOT) row[slot] = sparse->values[i];
        }
    }
}

// Writes the columns of the sparse rows that have slots.
static void spread(const shard_filler *filler, float *out) {
    parallel_for(filler->input->dev->threads, filler->sparse.rows, 1, spread_rows,
                 &(spread_loop){filler, out});
}

static stave_status read_sparse(void *context, const batch *view, int64_t first, int64_t rows,
                                float *out) {
    shard_filler *filler = context;
    for (int64_t done = 0; done < rows; done += filler->sparse.rows) {
        TRY(read_sparse_chunk(view, first + done, rows - done, filler->input->dev->threads,
                              &filler->sparse));
        float *values = out + done * filler->width;
        if (filler->width) spread(filler, values);
        TRY(entry_list_add(&filler->entries,
                           (value_chunk){values, 0, filler->sparse.rows, filler->width},
                           &filler->sparse));
    }
    return STAVE_OK;
}

static void bin_chunk(void *context, value_chunk chunk) {
    const shard_filler *filler = context;
    device *dev = filler->input->dev;
    const shard *data = filler->data;
    const binning_ops *ops = binning_for(dev);
    if (data->columns) ops->bin(dev, chunk, filler->rules, data, filler->missing);
    for (int64_t strip = 0, end; strip < strip_count(&data->two_bit); strip = end) {
        end = end_of_run(filler, strip);
        if (!filler->from_bed[strip])
            ops->pack(dev, chunk, filler->rules + data->columns + strip * STRIP_COLUMNS,
                      strips_of(&data->two_bit, strip, end), filler->missing);
    }
    if (filler->lists_on_device)
        ops->count_entries(dev, chunk, filler->rules + first_entry_rule(data), data->by_entry,
                           filler->entries.cells, filler->missing);
}

static stave_status fill_from_bed(const shard_filler *filler) {
    shard *data = filler->data;
    for (int64_t strip = 0, end; strip < strip_count(&data->two_bit); strip = end) {
        end = end_of_run(filler, strip);
        if (filler->from_bed[strip])
            TRY(bed_fill_strips(filler->input->source, filler->sources + shard_first_two_bit(data),
                                strip, end, data));
    }
    return STAVE_OK;
}

static stave_status fill(shard_filler *filler, const int32_t *found) {
    shard *data = filler->data;
    device *dev = filler->input->dev;
    TRY(comm_agree(data->ranks, find_sources(filler, found)));
    TRY(select_columns(filler));
    TRY(choose_slots(filler));
    TRY(send_rules(filler));
    if (data->by_entry.columns)
        TRY(entry_list_open(&filler->entries, data, filler->places, filler->columns,
                            filler->lists_on_device));
    data->by_row = (bin_matrix){NULL, binning_for(dev)->row_stride(data->columns), 1};
    TRY(DEVICE_ALLOCATE(dev, data, data->by_row.cells, data->rows * data->by_row.row_stride));
    data->two_bit.rows = data->rows;
    TRY(DEVICE_ALLOCATE(dev, data, data->two_bit.cells, two_bit_bytes(&data->two_bit)));
    TRY(DEVICE_ALLOCATE(dev, filler, filler->missing, 1));
    device_zero(dev, filler->missing, sizeof *filler->missing);

    const selection cells = {filler->selected, filler->selected_count, NULL, data->rows};
    chunk_handler handler = {filler->width, NULL, rule_count(filler) ? bin_chunk : NULL, filler};
    if (data->by_entry.columns && !filler->lists_on_device)
        handler.read = filler->width == filler->selected_count ? read_dense : read_sparse;
    if (filler->replay)
        stream_replay(filler->input, 0, bin_chunk, filler);
    else
        TRY(stream_scan(filler->input, &cells, &handler));
    if (data->by_entry.columns) TRY(entry_list_finish(&filler->entries, data));
    int64_t missing = 0;
    device_copy(dev, &missing, filler->missing, sizeof missing);
    TRY(device_wait(dev));
    missing |= filler->entries.any_missing;
    data->any_missing = missing;
    return comm_agree(data->ranks, fill_from_bed(filler));
}

stave_status shard_fill(value_stream *input, const int32_t *found, shard *data) {
    shard_filler filler = {.input = input, .data = data};
    filler.lists_on_device =
        !input->source->sparse &&
        entry_list_device_bytes(input->dev, data->rows, data->by_entry.columns);
    filler.replay = input->cached && (!data->by_entry.columns || filler.lists_on_device);
    const stave_status status = fill(&filler, found);
    device_release(input->dev, &filler);
    entry_list_close(&filler.entries);
    sparse_rows_clear(&filler.sparse);
    free(filler.sources);
    free(filler.from_bed);
    free(filler.selected);
    free(filler.places);
    free(filler.columns);
    return status;
}
