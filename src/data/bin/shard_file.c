// Saving a rank's shard, and loading it on any device.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file/binary_file.h"
#include "base/memory.h"
#include "comm/outputs.h"
#include "data/bin/binning.h"

enum { SHARD_VERSION = 1, PIECE_BYTES = 16 << 20 };

typedef struct {
    binary_file file;
    shard *data;
    device *dev;
    int64_t rank, ranks;
    uint64_t digest; // of all ranks' shards
    uint8_t *piece;
} codec;

// The counts come first. Then the arrays' lengths are known, and a damaged file can be freed.
static stave_status code_counts(codec *work) {
    shard *data = work->data;
    int64_t flags = data->any_missing;
    int64_t *const counts[] = {&work->rank,
                               &work->ranks,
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
    TRY(binary_begin(&work->file, "stave-shard", SHARD_VERSION, "saved shard"));
    TRY(BINARY(&work->file, work->digest));
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        TRY(BINARY(&work->file, *counts[i]));
    const uint32_t expected = work->file.checksum;
    uint32_t found = expected;
    TRY(BINARY(&work->file, found));
    data->any_missing = flags;
    data->meta.rows = data->rows;
    return found == expected ? STAVE_OK : FAIL(STAVE_ERROR_INPUT, "it is damaged");
}

static stave_status code_columns(binary_file *file, shard *data) {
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

static stave_status code_rows(binary_file *file, shard *data) {
    TRY(binary_text(file, &data->meta.origin));
    TRY(BINARY_ARRAY(file, data->meta.labels.values, data->rows));
    TRY(binary_texts(file, &data->meta.labels.words, data->meta.labels.word_count));
    TRY(BINARY(file, data->meta.labels.first_word_place));
    TRY(BINARY_ARRAY(file, data->meta.weights, data->rows));
    TRY(BINARY_ARRAY(file, data->meta.group_start, data->meta.groups + 1));
    return BINARY_ARRAY(file, data->meta.margins, data->rows * data->meta.margin_outputs);
}

// Device memory of `rows` rows that lie `stride` apart. The file has `width` bytes of each.
static stave_status code_device(codec *work, void *pointer, int64_t rows, int64_t width,
                                int64_t stride) {
    const bool writing = work->file.out;
    TRY(binary_expect(&work->file, rows * width, 1));
    if (!writing)
        TRY(device_allocate(work->dev, work->data, MEMORY_DEVICE, pointer, rows * stride, 1));
    uint8_t *memory = *(uint8_t **)pointer;
    const int64_t most = max_i64(1, PIECE_BYTES / max_i64(stride, 1));
    for (int64_t first = 0; first < rows; first += most) {
        const int64_t count = min_i64(most, rows - first), runs = width == stride ? 1 : count;
        const size_t bytes = (size_t)(count * stride);
        if (writing) device_copy(work->dev, work->piece, memory + first * stride, bytes);
        TRY(device_wait(work->dev));
        if (!writing && width < stride) memset(work->piece, MISSING_BIN, bytes);
        for (int64_t run = 0; run < runs; run++)
            TRY(binary_bytes(&work->file, work->piece + run * stride, count / runs * width));
        if (!writing) device_copy(work->dev, memory + first * stride, work->piece, bytes);
    }
    return STAVE_OK;
}

#define CODE_DEVICE(work, array, count)                                                            \
    code_device(work, (void *)&(array), count, sizeof *(array), sizeof *(array))

static stave_status code_shard(codec *work) {
    shard *data = work->data;
    entry_matrix *matrix = &data->by_entry;
    TRY(code_counts(work));
    if (work->rank != comm_rank(data->ranks) || work->ranks != comm_size(data->ranks))
        return FAIL(STAVE_ERROR_INPUT, "rank %lld of %lld saved it, and this is rank %d of %d",
                    (long long)work->rank, (long long)work->ranks, comm_rank(data->ranks),
                    comm_size(data->ranks));
    TRY(code_columns(&work->file, data));
    TRY(code_rows(&work->file, data));
    if (!work->file.out)
        data->by_row = (bin_matrix){NULL, binning_for(work->dev)->row_stride(data->columns), 1};
    TRY(ALLOCATE(work->piece, max_i64(PIECE_BYTES, data->by_row.row_stride)));
    TRY(code_device(work, (void *)&data->by_row.cells, data->rows, data->columns,
                    data->by_row.row_stride));
    if (matrix->columns) {
        TRY(CODE_DEVICE(work, matrix->bin_start, matrix->columns + 1));
        TRY(CODE_DEVICE(work, matrix->common_bin, matrix->columns));
        TRY(CODE_DEVICE(work, matrix->row_start, data->rows + 1));
        TRY(CODE_DEVICE(work, matrix->entries, data->entry_count));
    }
    return binary_end(&work->file);
}

static stave_status find_path(comm *ranks, const char *pattern, char **path) {
    if (comm_size(ranks) > 1 && !strstr(pattern, "{rank}"))
        return FAIL(STAVE_ERROR_USAGE, "each rank has a shard of its own, so %s needs {rank}",
                    pattern);
    return path_for_rank(pattern, comm_rank(ranks), path);
}

static stave_status write_shard(const shard *data, const char *pattern) {
    comm *ranks = data->ranks;
    shard view = *data;
    output_file out = {0};
    codec work = {{.out = &out}, &view, comm_device(ranks), comm_rank(ranks), comm_size(ranks), 0,
                  NULL};
    char *path = NULL;
    stave_status status = comm_agree(ranks, find_path(ranks, pattern, &path));
    if (!status) status = shard_digest(data, &work.digest);
    if (!status) status = comm_agree(ranks, output_file_open(&out, path));
    if (!status) status = comm_agree(ranks, code_shard(&work));
    const stave_status closed = output_file_close(&out, status);
    free(work.piece);
    free(path);
    return status ? status : comm_agree(ranks, closed);
}

// The files join the caller's set of outputs if there is one, and else make a set of their own.
stave_status shard_save(const shard *data, const char *pattern) {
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

static stave_status read_shard(codec *work, const char *path, const stave_options *options) {
    struct stat info;
    FILE *in = fopen(path, "re");
    stave_status status =
        in && !fstat(fileno(in), &info) ? STAVE_OK : FAIL(STAVE_ERROR_IO, "%s", strerror(errno));
    if (!status) {
        work->file = (binary_file){.in = in, .left = info.st_size};
        status = code_shard(work);
    }
    if (in) (void)fclose(in);
    if (status) return FAIL(status, "cannot load the shard %s: %s", path, status_message());
    if (options_given(options, "max-bins") && options->max_bins != work->data->cuts.max_bins)
        return FAIL(STAVE_ERROR_USAGE, "--max-bins is %lld, but %s was binned with %lld",
                    (long long)options->max_bins, path, (long long)work->data->cuts.max_bins);
    TRY(name_origin(work->data));
    return shard_copy_by_column(work->data, options_sample_columns(options));
}

stave_status shard_load(comm *ranks, const char *pattern, const stave_options *options,
                        shard **out) {
    TRY(ALLOCATE(*out, 1));
    (*out)->ranks = (*out)->meta.ranks = ranks;
    codec work = {.data = *out, .dev = comm_device(ranks)};
    char *path = NULL;
    stave_status status = find_path(ranks, pattern, &path);
    if (!status) status = read_shard(&work, path, options);
    status = comm_agree(ranks, status);
    uint64_t first = work.digest;
    if (!status) status = comm_broadcast(ranks, &first, sizeof first, 0);
    if (!status && first != work.digest)
        status = FAIL(STAVE_ERROR_INPUT, "%s was not saved together with rank 0's shard", path);
    status = comm_agree(ranks, status);
    free(work.piece);
    free(path);
    if (!status) return STAVE_OK;
    shard_free(*out);
    *out = NULL;
    return status;
}
