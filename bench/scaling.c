// Projects the training time on N GPUs from one GPU. It streams in 1/N of the columns of a table
// of 2M x 16,000, and times training on them with the bit-vector kernels that several ranks need.
// It then adds the estimated time of the allreduces between N ranks.
#include <sys/resource.h>

#include "bench.h"
#include "boost/trainer.h"
#include "plan/plan.h"

enum {
    ROWS = 2000000,
    COLUMNS = 16000,
    BATCH_ROWS = 4096,
    ROUNDS = 10,
    DEPTH = 8,
    MOST_RANKS = 16
};

// Each batch is a window on one run of noise, from a place of its own.
typedef struct {
    const float *noise;
    int64_t rows, columns, next;
} stream;

static const float *row_of(const stream *from, int64_t row) {
    return from->noise + random_draw(2, row / BATCH_ROWS) % (1 << 22) + row % BATCH_ROWS * COLUMNS;
}

static int rewind_stream(void *context) {
    ((stream *)context)->next = 0;
    return 0;
}

static int next_batch(void *context, stave_batch *out) {
    stream *from = context;
    *out = (stave_batch){.values = row_of(from, from->next),
                         .rows = min_i64(BATCH_ROWS, from->rows - from->next),
                         .columns = from->columns,
                         .row_stride = COLUMNS,
                         .column_stride = 1};
    from->next += out->rows;
    return 0;
}

static shard *bin_columns(comm *job, stream from, const double *labels,
                          const stave_options *options) {
    const stave_source reader = {&from, rewind_stream, next_batch, from.columns, .rows = from.rows};
    table *source;
    shard *data;
    must(table_from_source(job, &reader, STAVE_WHOLE_TABLE, &source));
    must(table_set_labels(source, labels, from.rows));
    must(shard_build(source, options, &data));
    table_free(source);
    return data;
}

// Prints a line, and returns a round's projected seconds.
static double run(comm *job, stream from, const double *labels, const stave_options *options,
                  int ranks, double alone) {
    device *dev = comm_device(job);
    dev->peak_bytes = 0;
    const double start = clock_seconds();
    shard *data = bin_columns(job, from, labels, options);
    const double binning = clock_seconds() - start;
    trainer *training;
    must(trainer_create(data, options, &training));
    training->boost.grower.workspace.state.rows.by_bits = ranks > 1;
    must(trainer_step(training, NULL));
    const double warm = training->progress.seconds;
    must(trainer_run(training, NULL, NULL));
    const double work = (training->progress.seconds - warm) / ROUNDS;
    const int64_t bytes =
        DEPTH * round_up(from.rows, 64) / 8 + ((1 << DEPTH) - 1) * (int64_t)sizeof(split) * ranks;
    const double summing = plan_exchange_seconds(options, ranks, (int64_t)2 * DEPTH, bytes);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("| %d | %.1f | %.2f | %.2f | %.2f | %.2f | %.0f%% | %.4f |\n", ranks, binning,
           (double)dev->peak_bytes / 1e9, (double)usage.ru_maxrss / 1e6, work * 1e3, summing * 1e3,
           alone > 0 ? 100 * alone / ranks / (work + summing) : 100, training->progress.value);
    trainer_free(training);
    shard_free(data);
    return work + summing;
}

typedef struct {
    const stream *from;
    double *labels;
} label_loop;

static void make_labels(void *context, loop_range range) {
    const label_loop loop = *(label_loop *)context;
    for (int64_t row = range.begin; row < range.end; row++)
        for (int c = 0; c < 16; c++)
            loop.labels[row] += sin(3.0 * row_of(loop.from, row)[c]) / (1 + c / 4.0);
}

int main(int argc, char **argv) {
    stave_options options;
    comm *job = open_training_job(&options, ROUNDS, DEPTH);
    float *noise = random_values((int64_t)BATCH_ROWS * COLUMNS + (1 << 22));
    stream from = {noise, scaled_rows(argc, argv, ROWS), COLUMNS, 0};
    // Every share has the columns that matter, so that all grow trees of a like shape.
    double *labels;
    must(ALLOCATE(labels, from.rows));
    parallel_for(get_nprocs(), from.rows, GRAIN_ROWS, make_labels, &(label_loop){&from, labels});
    puts("| Ranks | Binning, s | GPU, GB | Host so far, GB | A round's work, ms | Its sums, ms | "
         "Efficiency | RMSE |");
    double alone = 0;
    for (int ranks = 1; ranks <= MOST_RANKS; ranks *= 2) {
        from.columns = COLUMNS / ranks;
        const double seconds = run(job, from, labels, &options, ranks, alone);
        if (ranks == 1) alone = seconds;
    }
    free(labels);
    free(noise);
    comm_close(job);
    return EXIT_SUCCESS;
}
