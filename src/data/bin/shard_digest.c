// Hashes all that training reads of a shard. The hash is a sum of terms, so that ranks can add
// theirs. A cell in its column's common bin has no term, so that every kind of storage gives the
// same hash.
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "data/bin/shard.h"

enum { BUFFER_BYTES = 32 << 20 };
enum { WORD_CELLS = 8 * CELLS_PER_BYTE, STRIP_WORDS = STRIP_COLUMNS / WORD_CELLS };

static uint64_t add_bytes(uint64_t hash, const void *data, int64_t bytes) {
    return random_draw(hash, data ? crc32_z(1, data, (size_t)bytes) : 0);
}

static uint64_t add_texts(uint64_t hash, char *const *texts, int64_t count) {
    for (int64_t i = 0; texts && i < count; i++)
        hash = add_bytes(hash, texts[i], (int64_t)strlen(texts[i]));
    return hash;
}

static uint64_t hash_metadata(const shard *data) {
    uint64_t hash = random_draw((uint64_t)data->rows, (uint64_t)data->schema.columns);
    hash = add_bytes(hash, data->meta.labels.values,
                     data->rows * label_columns(&data->meta.labels) * 8);
    hash = add_texts(hash, data->meta.labels.names, data->meta.labels.several);
    hash = add_texts(hash, data->meta.labels.words, data->meta.labels.word_count);
    hash = add_bytes(hash, data->meta.weights, data->rows * 4);
    hash = add_bytes(hash, data->meta.group_start, (data->meta.groups + 1) * 8);
    hash = add_bytes(hash, data->meta.margins, data->rows * data->meta.margin_outputs * 8);
    for (int64_t c = 0; data->schema.categories && c < data->schema.columns; c++) {
        const categories *list = &data->schema.categories[c];
        hash = add_texts(add_bytes(hash, list->values, list->count * 4), list->words, list->count);
    }
    hash = add_texts(hash, data->schema.variants, data->schema.columns);
    return add_texts(hash, data->schema.names, data->schema.columns);
}

static uint64_t column_key(const shard *data, int64_t column) {
    const int32_t global = data->global_column[column];
    const bool cut = !data->schema.categories || !data->schema.categories[global].count;
    return add_bytes((uint64_t)global,
                     cut && data->cuts.count[column] ? data->cuts.values + data->cuts.start[column]
                                                     : NULL,
                     data->cuts.count[column] * (int64_t)sizeof(float));
}

static uint64_t cell_term(uint64_t key, int64_t row, uint32_t bin) {
    return random_draw(key, (uint64_t)row << 16 | bin);
}

typedef struct {
    const shard *data;
    const uint64_t *keys;
    const uint8_t *buffer;
    int64_t first;
    uint64_t *sum;
} hash_loop;

static void hash_rows(void *context, loop_range range) {
    const hash_loop loop = *(hash_loop *)context;
    const shard *data = loop.data;
    uint64_t sum = 0;
    for (int64_t r = range.begin; r < range.end; r++) {
        const uint8_t *bins = loop.buffer + r * data->by_row.row_stride;
        for (int64_t c = 0; c < data->columns; c++)
            if (bins[c] != data->common_bin[c])
                sum += cell_term(loop.keys[c], loop.first + r, bins[c]);
    }
    __atomic_fetch_add(loop.sum, sum, __ATOMIC_RELAXED);
}

static stave_status hash_bytes(const shard *data, const uint64_t *keys, uint8_t *buffer,
                               uint64_t *hash) {
    device *dev = comm_device(data->ranks);
    const int64_t stride = data->by_row.row_stride,
                  most = max_i64(1, BUFFER_BYTES / max_i64(stride, 1));
    uint64_t sum = 0;
    for (int64_t first = 0; data->columns && first < data->rows; first += most) {
        const int64_t rows = min_i64(most, data->rows - first);
        device_copy(dev, buffer, bin_cell(data->by_row, first, 0), (size_t)(rows * stride));
        TRY(device_wait(dev));
        parallel_for(dev->threads, rows, grain_for(data->columns), hash_rows,
                     &(hash_loop){data, keys, buffer, first, &sum});
    }
    *hash += sum;
    return STAVE_OK;
}

typedef struct {
    const shard *data;
    const uint64_t *keys;
    uint64_t sum;
    strip_view strip;
    int64_t first_row;
    // Laid out like a row of the strip: each column's common bin, and a 1 for each column.
    uint64_t common[STRIP_WORDS], present[STRIP_WORDS];
} strip_hash;

// Most genotypes are in their column's common bin, so this compares a word of cells at a time, and
// visits only those that differ.
static void hash_strip_rows(void *context, loop_range range) {
    strip_hash *hash = context;
    const strip_view strip = hash->strip;
    const uint64_t *keys = hash->keys + shard_first_two_bit(hash->data) + strip.first_column;
    uint64_t sum = 0;
    for (int64_t r = range.begin; r < range.end; r++)
        for (int64_t word = 0; word * WORD_CELLS < strip.columns; word++) {
            uint64_t cells;
            memcpy(&cells, strip.cells + r * strip.row_bytes + word * sizeof cells, sizeof cells);
            const uint64_t changed = cells ^ hash->common[word];
            uint64_t others = (changed | changed >> 1) & hash->present[word];
            for (; others; others &= others - 1) {
                const int bit = __builtin_ctzll(others);
                sum += cell_term(keys[word * WORD_CELLS + bit / 2], hash->first_row + r,
                                 cells >> bit & 3);
            }
        }
    __atomic_fetch_add(&hash->sum, sum, __ATOMIC_RELAXED);
}

static void hash_strip(void *context, strip_view strip, int64_t first_row, int64_t rows) {
    strip_hash *hash = context;
    *hash = (strip_hash){hash->data, hash->keys, hash->sum, strip, first_row, {0}, {0}};
    const int64_t first = shard_first_two_bit(hash->data) + strip.first_column;
    for (int c = 0; c < strip.columns; c++) {
        const int bit = c % WORD_CELLS * 2;
        hash->common[c / WORD_CELLS] |= (uint64_t)hash->data->common_bin[first + c] << bit;
        hash->present[c / WORD_CELLS] |= (uint64_t)1 << bit;
    }
    parallel_for(comm_device(hash->data->ranks)->threads, rows, grain_for(strip.columns),
                 hash_strip_rows, hash);
}

typedef struct {
    uint64_t *keys;
    uint8_t *buffer;
    int64_t *row_start;
    uint32_t *entries;
    int32_t *column_of; // of each bin of the entries
    uint32_t *bin_start;
} scratch;

static stave_status hash_entries(const shard *data, scratch *own, uint64_t *hash) {
    device *dev = comm_device(data->ranks);
    const entry_matrix *matrix = &data->by_entry;
    TRY(ALLOCATE(own->row_start, data->rows + 1));
    TRY(ALLOCATE(own->entries, data->entry_count));
    TRY(ALLOCATE(own->bin_start, matrix->columns + 1));
    TRY(ALLOCATE(own->column_of, matrix->bins));
    device_copy(dev, own->row_start, matrix->row_start, (data->rows + 1) * sizeof *own->row_start);
    device_copy(dev, own->entries, matrix->entries, data->entry_count * sizeof *own->entries);
    device_copy(dev, own->bin_start, matrix->bin_start,
                (matrix->columns + 1) * sizeof *own->bin_start);
    TRY(device_wait(dev));
    for (int32_t c = 0; c < matrix->columns; c++)
        for (uint32_t bin = own->bin_start[c]; bin < own->bin_start[c + 1]; bin++)
            own->column_of[bin] = c;
    for (int64_t row = 0; row < data->rows; row++)
        for (int64_t i = own->row_start[row]; i < own->row_start[row + 1]; i++) {
            const int32_t c = own->column_of[own->entries[i]];
            *hash +=
                cell_term(own->keys[data->columns + c], row, own->entries[i] - own->bin_start[c]);
        }
    return STAVE_OK;
}

static stave_status hash_own(const shard *data, scratch *own, uint64_t *hash) {
    TRY(ALLOCATE(own->keys, shard_columns(data)));
    TRY(ALLOCATE(own->buffer, max_i64(BUFFER_BYTES, data->by_row.row_stride)));
    *hash = comm_rank(data->ranks) ? 0 : hash_metadata(data);
    for (int64_t c = 0; c < shard_columns(data); c++) {
        own->keys[c] = column_key(data, c);
        *hash += cell_term(own->keys[c], data->rows, data->common_bin[c]);
    }
    TRY(hash_bytes(data, own->keys, own->buffer, hash));
    strip_hash strips = {.data = data, .keys = own->keys};
    TRY(shard_visit_strips(data, hash_strip, &strips));
    *hash += strips.sum;
    return data->by_entry.columns ? hash_entries(data, own, hash) : STAVE_OK;
}

stave_status shard_digest(const shard *data, uint64_t *digest) {
    scratch own = {0};
    const stave_status status = hash_own(data, &own, digest);
    free(own.keys);
    free(own.buffer);
    free(own.row_start);
    free(own.entries);
    free(own.column_of);
    free(own.bin_start);
    return status ? status : comm_sum_host(data->ranks, (int64_t *)digest, 1);
}
