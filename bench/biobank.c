// Times a round at depth 6 on genotypes as many as those of UK Biobank's arrays, in 2-bit storage.
//
// The host could not hold the 68 GB, so the table is put together on the device: it gets one strip
// of random genotypes, and each of the table's strips is a copy of that from another row on.
#include "bench.h"
#include "boost/trainer.h"

enum { ROWS = 337199, COLUMNS = 805426, ROUNDS = 5, DEPTH = 6, CAUSAL_VARIANTS = 64 };

static double uniform(uint64_t key, int64_t counter) {
    return (double)(random_draw(key, counter) >> 11) * 0x1p-53;
}

// A column's allele has a frequency of 5% to 50%, and one cell in a hundred is missing.
static void draw_genotypes(void *cells, loop_range range) {
    for (int64_t i = range.begin * CELLS_PER_BYTE; i < range.end * CELLS_PER_BYTE; i++) {
        const double frequency = 0.05 + 0.45 * uniform(1, i % STRIP_COLUMNS);
        const int copies = (uniform(2, i) < frequency) + (uniform(3, i) < frequency);
        const int bin = uniform(4, i) < 0.01 ? MISSING_BIN : 1 + copies;
        ((uint8_t *)cells)[i / CELLS_PER_BYTE] |= bin << i % CELLS_PER_BYTE * 2;
    }
}

static void describe_columns(shard *data) {
    data->schema.columns = data->splittable_count = COLUMNS;
    must(ALLOCATE(data->global_column, COLUMNS));
    must(ALLOCATE(data->common_bin, COLUMNS));
    must(ALLOCATE(data->cuts.count, COLUMNS));
    must(ALLOCATE(data->cuts.start, COLUMNS));
    data->cuts.total = 2;
    must(DUPLICATE(data->cuts.values, ((float[]){0.5F, 1.5F}), data->cuts.total));
    for (int32_t c = 0; c < COLUMNS; c++) {
        data->global_column[c] = c;
        data->cuts.count[c] = 2;
    }
    must(DUPLICATE(data->splittable, data->global_column, COLUMNS));
    must(DUPLICATE(data->splittable_place, data->global_column, COLUMNS));
}

static void draw_labels(uint8_t *drawn, shard *data) {
    must(ALLOCATE(data->meta.labels.values, data->rows));
    for (int64_t row = 0; row < data->rows; row++) {
        double label = 4 * uniform(5, row);
        for (int i = 0; i < CAUSAL_VARIANTS; i++) {
            const int64_t strip = (int64_t)(uniform(6, i) * COLUMNS) / STRIP_COLUMNS;
            const strip_view view = {drawn + strip * STRIP_BYTES, .row_bytes = STRIP_BYTES};
            label +=
                (uniform(7, i) - 0.5) * strip_bin(view, row, random_draw(8, i) % STRIP_COLUMNS);
        }
        data->meta.labels.values[row] = label;
    }
}

static shard *make_shard(comm *job, int64_t rows) {
    device *dev = comm_device(job);
    shard *data;
    must(ALLOCATE(data, 1));
    *data = (shard){job, rows, .any_missing = true, .two_bit = {NULL, rows, COLUMNS},
                    .meta = {job, .rows = rows}};
    must(host_copy_text(&data->meta.origin, "the genotypes"));
    describe_columns(data);
    const int64_t strips = strip_count(&data->two_bit), bytes = (rows + strips) * STRIP_BYTES;
    uint8_t *drawn, *uploaded;
    must(ALLOCATE(drawn, bytes));
    parallel_for(get_nprocs(), bytes, GRAIN_CELLS, draw_genotypes, drawn);
    draw_labels(drawn, data);
    must(DEVICE_UPLOAD(dev, &uploaded, uploaded, drawn, bytes));
    must(DEVICE_ALLOCATE(dev, data, data->two_bit.cells, rows * two_bit_row_bytes(COLUMNS)));
    for (int64_t s = 0; s < strips; s++) {
        const strip_view strip = strip_of(&data->two_bit, s);
        device_copy(dev, strip.cells, uploaded + s * STRIP_BYTES, (size_t)(rows * strip.row_bytes));
    }
    must(device_wait(dev));
    device_release(dev, &uploaded);
    free(drawn);
    return data;
}

int main(int argc, char **argv) {
    stave_options options;
    comm *job = open_training_job(&options, ROUNDS, DEPTH);
    shard *data = make_shard(job, scaled_rows(argc, argv, ROWS));
    trainer *training;
    must(trainer_create(data, &options, &training));
    must(trainer_step(training, NULL));
    const double warm = training->progress.seconds;
    must(trainer_run(training, NULL, NULL));
    printf("%lld x %d on %s: %.3f s a round at depth %d, in %.1f GB; RMSE %.4f\n",
           (long long)data->rows, COLUMNS, comm_device(job)->name,
           (training->progress.seconds - warm) / ROUNDS, DEPTH,
           (double)comm_device(job)->peak_bytes / 1e9, training->progress.value);
    trainer_free(training);
    shard_free(data);
    comm_close(job);
    return EXIT_SUCCESS;
}
