// Saves a rank's shard, and loads it on any device. Each transfer_ function does both, depending on
// whether the file is open for writing, so that the two cannot disagree.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file/binary_file.h"
#include "base/memory.h"
#include "comm/outputs.h"
#include "data/bin/binning.h"

enum { SHARD_VERSION = 2, BUFFER_BYTES = 16 << 20 };

// A file is saved as version 1 unless it has a flag other than the first.
enum {
    FLAG_ANY_MISSING = 1,
    FLAG_SEVERAL_LABELS = 2,
    FLAG_VARIANTS = 4,
    FLAG_TWO_BITS = 8,
    FLAG_WEIGHTED_CUTS = 16,
    FLAG_RARE_VALUES = 32,
    FLAG_IDS = 64,
    FLAG_FOLDS = 128,
    FLAG_MERGED_LABELS = 256
};

typedef struct {
    binary_file file;
    shard *data;
    device *dev;
    int64_t rank, ranks;
    uint64_t digest; // of all ranks' shards
    uint8_t *buffer;
    bool widens;         // loading turns 2-bit columns into bytes
    uint8_t *host_cells; // of both kinds, on their way to that
    bool has_variants, has_ids, has_folds, has_merged_labels;
} shard_io;

// The counts come first. Then the arrays' lengths are known, and a damaged file can be freed.
static stave_status transfer_counts(shard_io *io) {
    shard *data = io->data;
    int64_t flags = (data->any_missing ? FLAG_ANY_MISSING : 0) |
                    (data->meta.labels.several ? FLAG_SEVERAL_LABELS : 0) |
                    (data->two_bit.columns ? FLAG_TWO_BITS : 0) |
                    (data->cuts.follow_weights ? FLAG_WEIGHTED_CUTS : 0) |
                    (data->cuts.find_rare_values ? FLAG_RARE_VALUES : 0) |
                    (data->ids.name ? FLAG_IDS : 0) | (data->meta.folds.values ? FLAG_FOLDS : 0) |
                    (data->schema.variants ? FLAG_VARIANTS : 0) |
                    (*data->meta.labels.merged_pair ? FLAG_MERGED_LABELS : 0);
    int64_t *const counts[] = {&io->rank,
                               &io->ranks,
                               &data->rows,
                               &data->columns,
                               &data->by_entry.columns,
                               &data->by_entry.bins,
                               &data->entry_count,
                               &data->cuts.total,
                               &data->cuts.max_bins,
                               &data->splittable_count,
                               &data->schema.columns,
                               &data->schema.dropped_count,
                               &data->meta.groups,
                               &data->meta.margin_outputs,
                               &data->meta.labels.word_count,
                               &flags};
    const int64_t version = io->file.out && flags <= FLAG_ANY_MISSING ? 1 : SHARD_VERSION;
    TRY(binary_begin(&io->file, "stave-shard", version, "saved shard"));
    TRY(BINARY(&io->file, io->digest));
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) TRY(BINARY(&io->file, *counts[i]));
    if (flags & FLAG_SEVERAL_LABELS) TRY(BINARY(&io->file, data->meta.labels.several));
    if (flags & FLAG_TWO_BITS) TRY(BINARY(&io->file, data->two_bit.columns));
    if (flags & FLAG_IDS) TRY(BINARY(&io->file, data->ids.in_memory.size));
    if (flags & FLAG_FOLDS) TRY(BINARY(&io->file, data->meta.folds.word_count));
    const uint32_t expected = io->file.checksum;
    uint32_t found = expected;
    TRY(BINARY(&io->file, found));
    data->any_missing = flags & FLAG_ANY_MISSING;
    io->has_variants = flags & FLAG_VARIANTS;
    io->has_ids = flags & FLAG_IDS;
    io->has_folds = flags & FLAG_FOLDS;
    io->has_merged_labels = flags & FLAG_MERGED_LABELS;
    data->cuts.follow_weights = flags & FLAG_WEIGHTED_CUTS;
    data->cuts.find_rare_values = flags & FLAG_RARE_VALUES;
    data->meta.rows = data->two_bit.rows = data->rows;
    return found == expected ? STAVE_OK : FAIL(STAVE_ERROR_INPUT, "it is damaged");
}

static stave_status transfer_columns(binary_file *file, shard *data) {
    const int64_t count = shard_columns(data);
    TRY(BINARY_ARRAY(file, data->global_column, count));
    TRY(BINARY_ARRAY(file, data->cuts.count, count));
    TRY(BINARY_ARRAY(file, data->cuts.start, count));
    TRY(BINARY_ARRAY(file, data->common_bin, count));
    TRY(BINARY_ARRAY(file, data->splittable_place, count));
    TRY(BINARY_ARRAY(file, data->cuts.values, data->cuts.total));
    TRY(BINARY_ARRAY(file, data->splittable, data->splittable_count));
    TRY(BINARY_ARRAY(file, data->schema.dropped, data->schema.dropped_count));
    TRY(binary_texts(file, &data->schema.names, data->schema.columns));
    uint8_t categorical = data->schema.categories != NULL;
    TRY(BINARY(file, categorical));
    data->any_categorical = categorical;
    if (categorical && !file->out) TRY(ALLOCATE(data->schema.categories, data->schema.columns));
    for (int64_t c = 0; data->schema.categories && c < data->schema.columns; c++) {
        categories *list = &data->schema.categories[c];
        TRY(BINARY(file, list->count));
        TRY(BINARY_ARRAY(file, list->values, list->count));
        TRY(binary_texts(file, &list->words, list->count));
    }
    return STAVE_OK;
}

static stave_status transfer_rows(binary_file *file, shard *data) {
    TRY(binary_text(file, &data->meta.origin));
    TRY(BINARY_ARRAY(file, data->meta.labels.values,
                     data->rows * label_columns(&data->meta.labels)));
    if (data->meta.labels.several)
        TRY(binary_texts(file, &data->meta.labels.names, data->meta.labels.several));
    TRY(binary_texts(file, &data->meta.labels.words, data->meta.labels.word_count));
    TRY(BINARY(file, data->meta.labels.first_word_place));
    TRY(BINARY_ARRAY(file, data->meta.weights, data->rows));
    TRY(BINARY_ARRAY(file, data->meta.group_start, data->meta.groups + 1));
    return BINARY_ARRAY(file, data->meta.margins, data->rows * data->meta.margin_outputs);
}

static stave_status transfer_ids_and_folds(shard_io *io) {
    row_ids *ids = &io->data->ids;
    table_labels *folds = &io->data->meta.folds;
    if (io->has_ids) {
        TRY(binary_text(&io->file, &ids->name));
        TRY(BINARY_ARRAY(&io->file, ids->in_memory.bytes, ids->in_memory.size));
    }
    if (!io->has_folds) return STAVE_OK;
    TRY(BINARY_ARRAY(&io->file, folds->values, io->data->rows));
    return binary_texts(&io->file, &folds->words, folds->word_count);
}

// Device memory of `rows` rows that lie `stride` apart. The file has `width` bytes of each.
static stave_status transfer_device_array(shard_io *io, void *pointer, int64_t rows, int64_t width,
                                          int64_t stride) {
    const bool writing = io->file.out;
    TRY(binary_expect(&io->file, rows * width, 1));
    if (!writing) TRY(device_allocate(io->dev, io->data, MEMORY_DEVICE, pointer, rows * stride, 1));
    uint8_t *memory = *(uint8_t **)pointer;
    const int64_t most = max_i64(1, BUFFER_BYTES / max_i64(stride, 1));
    for (int64_t first = 0; first < rows; first += most) {
        const int64_t count = min_i64(most, rows - first), runs = width == stride ? 1 : count;
        const size_t bytes = (size_t)(count * stride);
        if (writing) device_copy(io->dev, io->buffer, memory + first * stride, bytes);
        TRY(device_wait(io->dev));
        if (!writing && width < stride) memset(io->buffer, MISSING_BIN, bytes);
        for (int64_t run = 0; run < runs; run++)
            TRY(binary_bytes(&io->file, io->buffer + run * stride, count / runs * width));
        if (!writing) device_copy(io->dev, memory + first * stride, io->buffer, bytes);
    }
    return STAVE_OK;
}

#define TRANSFER_DEVICE_ARRAY(io, array, count)                                                    \
    transfer_device_array(io, (void *)&(array), count, sizeof *(array), sizeof *(array))

static stave_status transfer_cells(shard_io *io) {
    shard *data = io->data;
    TRY(transfer_device_array(io, (void *)&data->by_row.cells, data->rows, data->columns,
                              data->by_row.row_stride));
    return TRANSFER_DEVICE_ARRAY(io, data->two_bit.cells, two_bit_bytes(&data->two_bit));
}

// Reads what transfer_cells() wrote, but leaves it on the host.
static stave_status read_host_cells(shard_io *io) {
    shard *data = io->data;
    const int64_t bytes = data->rows * data->columns, all = bytes + two_bit_bytes(&data->two_bit);
    TRY(binary_expect(&io->file, all, 1));
    TRY(ALLOCATE(io->host_cells, all));
    data->by_row = (bin_matrix){io->host_cells, data->columns, 1};
    data->two_bit.cells = io->host_cells + bytes;
    return binary_bytes(&io->file, io->host_cells, all);
}

static stave_status transfer_shard(shard_io *io) {
    shard *data = io->data;
    entry_matrix *matrix = &data->by_entry;
    TRY(transfer_counts(io));
    if (io->rank != comm_rank(data->ranks) || io->ranks != comm_size(data->ranks))
        return FAIL(STAVE_ERROR_INPUT,
                    "rank %lld of %lld saved it, and this is rank %d of %d; load shards with as "
                    "many ranks as saved them, each reading its own file",
                    (long long)io->rank, (long long)io->ranks, comm_rank(data->ranks),
                    comm_size(data->ranks));
    TRY(transfer_columns(&io->file, data));
    if (io->has_variants)
        TRY(binary_texts(&io->file, &data->schema.variants, data->schema.columns));
    TRY(transfer_rows(&io->file, data));
    if (io->has_merged_labels) TRY(BINARY(&io->file, data->meta.labels.merged_pair));
    TRY(transfer_ids_and_folds(io));
    if (!io->file.out)
        data->by_row = (bin_matrix){NULL, binning_for(io->dev)->row_stride(data->columns), 1};
    TRY(ALLOCATE(io->buffer, max_i64(BUFFER_BYTES, data->by_row.row_stride)));
    TRY(io->widens && data->two_bit.columns ? read_host_cells(io) : transfer_cells(io));
    if (matrix->columns) {
        TRY(TRANSFER_DEVICE_ARRAY(io, matrix->bin_start, matrix->columns + 1));
        TRY(TRANSFER_DEVICE_ARRAY(io, matrix->common_bin, matrix->columns));
        TRY(TRANSFER_DEVICE_ARRAY(io, matrix->row_start, data->rows + 1));
        TRY(TRANSFER_DEVICE_ARRAY(io, matrix->entries, data->entry_count));
    }
    TRY(binary_end(&io->file));
    return io->host_cells ? shard_upload_as_bytes(data) : STAVE_OK;
}

static stave_status find_path(comm *ranks, const char *pattern, char **path) {
    if (comm_size(ranks) > 1 && !strstr(pattern, "{rank}"))
        return FAIL(STAVE_ERROR_USAGE,
                    "each rank has a shard of its own, so %s needs {rank} in it, which stands for "
                    "the rank's number",
                    pattern);
    return path_for_rank(pattern, comm_rank(ranks), path);
}

static stave_status write_shard(const shard *data, const char *pattern) {
    comm *ranks = data->ranks;
    shard view = *data;
    output_file out = {0};
    shard_io io = {{.out = &out},    &view,      comm_device(ranks), comm_rank(ranks),
                   comm_size(ranks), .digest = 0};
    char *path = NULL;
    stave_status status = comm_agree(ranks, find_path(ranks, pattern, &path));
    if (!status) status = shard_digest(data, &io.digest);
    if (!status) status = comm_agree(ranks, output_file_open(&out, path));
    if (!status) status = comm_agree(ranks, transfer_shard(&io));
    const stave_status closed = output_file_close(&out, status);
    free(io.buffer);
    free(path);
    return status ? status : comm_agree(ranks, closed);
}

// The files join the caller's set of outputs if there is one, and else make a set of their own.
stave_status shard_save(const shard *data, const char *pattern) {
    if (data->left_out)
        return FAIL(STAVE_ERROR_USAGE,
                    "cannot save a shard again once --label-file or --only-rows has left out some "
                    "of its rows; keep the first shard, and give those options to each job");
    output_set *own = NULL, none = {0};
    if (!output_set_current()) TRY(output_set_open(&own));
    stave_status status = write_shard(data, pattern);
    if (!status) status = comm_commit_outputs(data->ranks, own ? own : &none, STAVE_OK);
    output_set_free(own);
    return status;
}

// An older shard may name its table by a path with "{rank}" in it.
static stave_status name_origin(shard *data) {
    char *saved = data->meta.origin;
    data->meta.origin = NULL;
    const stave_status status =
        path_for_messages(saved, comm_size(data->ranks), &data->meta.origin);
    free(saved);
    return status;
}

static stave_status read_shard(shard_io *io, const char *path, const stave_options *options) {
    struct stat info;
    FILE *in = fopen(path, "re");
    stave_status status =
        in && !fstat(fileno(in), &info) ? STAVE_OK : FAIL(STAVE_ERROR_IO, "%s", strerror(errno));
    if (!status) {
        io->file = (binary_file){.in = in, .left = info.st_size};
        status = transfer_shard(io);
    }
    if (in) (void)fclose(in);
    if (status) return FAIL(status, "cannot load the shard %s: %s", path, status_message());
    TRY(shard_check_options(io->data, options, path));
    TRY(name_origin(io->data));
    return shard_copy_by_column(io->data, options_sample_columns(options));
}

stave_status shard_load(comm *ranks, const char *pattern, const stave_options *options,
                        shard **out) {
    return shard_load_stored(ranks, pattern, options, storage_asked(options), out);
}

stave_status shard_load_stored(comm *ranks, const char *pattern, const stave_options *options,
                               storage_option storage, shard **out) {
    TRY(ALLOCATE(*out, 1));
    (*out)->ranks = (*out)->meta.ranks = ranks;
    shard_io io = {.data = *out, .dev = comm_device(ranks)};
    io.widens = !may_store_two_bits(storage);
    char *path = NULL;
    stave_status status = find_path(ranks, pattern, &path);
    if (!status) status = read_shard(&io, path, options);
    status = comm_agree(ranks, status);
    uint64_t first = io.digest;
    if (!status) status = comm_broadcast(ranks, &first, sizeof first, 0);
    if (!status && first != io.digest)
        status = FAIL(STAVE_ERROR_INPUT,
                      "%s was not saved together with rank 0's shard; use the files that one job "
                      "saved, or save them all again",
                      path);
    status = comm_agree(ranks, status);
    free(io.buffer);
    free(io.host_cells);
    free(path);
    if (!status) return STAVE_OK;
    shard_free(*out);
    *out = NULL;
    return status;
}
