// Tables past the sizes at which 32-bit offsets and unbounded histograms fail.
#include <stdio.h>
#include <unistd.h>

#include "boost/boost.h"
#include "tables.h"

enum { BATCH_CELLS = 1 << 20 };

// A table that is made as it is read. Its last column is 1 from row `marked` on, as its labels are,
// and the others are noise from a different place in one long run for each batch.
typedef struct {
    int64_t rows, columns, marked, next;
    float *noise, *values;
} stream;

static int rewind_stream(void *context) {
    ((stream *)context)->next = 0;
    return 0;
}

static int next_batch(void *context, stave_batch *out) {
    stream *from = context;
    const int64_t rows = min_i64(BATCH_CELLS / from->columns, from->rows - from->next);
    memcpy(from->values, from->noise + random_draw(3, from->next) % BATCH_CELLS,
           BATCH_CELLS * sizeof *from->values);
    for (int64_t r = 0; r < rows; r++)
        from->values[(r + 1) * from->columns - 1] = from->next + r >= from->marked ? 1 : 0;
    from->next += rows;
    *out = (stave_batch){.values = from->values,
                         .rows = rows,
                         .columns = from->columns,
                         .row_stride = from->columns,
                         .column_stride = 1};
    return 0;
}

// `boosting_bytes` gets the most device memory that was held beside the shard.
static forest *train_on(stream from, const stave_options *options, bool noise_labels,
                        int64_t *boosting_bytes) {
    double *labels;
    ASSERT_OK(ALLOCATE(labels, from.rows));
    ASSERT_OK(ALLOCATE(from.values, BATCH_CELLS));
    ASSERT_OK(ALLOCATE(from.noise, (int64_t)2 * BATCH_CELLS));
    for (int i = 0; i < 2 * BATCH_CELLS; i++) from.noise[i] = (float)uniform(1, i);
    for (int64_t row = from.marked; row < from.rows; row++)
        labels[row] = noise_labels ? uniform(2, row) : 1;
    const stave_source reader = {.context = &from,
                                 .rewind = rewind_stream,
                                 .next = next_batch,
                                 .columns = from.columns,
                                 .rows = from.rows};
    table *source;
    ASSERT_OK(table_from_source(test_comm(), &reader, STAVE_WHOLE_TABLE, &source));
    ASSERT_OK(table_set_labels(source, labels, from.rows));
    free(labels);
    shard *data;
    ASSERT_OK(shard_build(source, options, &data));
    table_free(source);
    free(from.values);
    free(from.noise);
    forest *model;
    device *dev = test_device();
    const int64_t binning_peak = dev->peak_bytes, held = dev->held_bytes;
    dev->peak_bytes = held;
    ASSERT_OK(stave_train(data, options, NULL, NULL, &model));
    *boosting_bytes = dev->peak_bytes - held;
    dev->peak_bytes = max_i64(dev->peak_bytes, binning_peak);
    shard_free(data);
    return model;
}

START_TEST(the_signal_in_the_last_column_and_rows_is_found) {
    const stream shapes[] = {
        {.rows = 2150000, .columns = 2000, .marked = 2149000}, // over 2^32 cells
        {.rows = 140000000, .columns = 2, .marked = 139000000}};
    const stream shape = shapes[_i];
    stave_options options = test_options();
    options.rounds = 1;
    options.max_depth = 2;
    options.learning_rate = 1;
    int64_t bytes;
    forest *model = train_on(shape, &options, false, &bytes);
    const forest_node *root = model->nodes, *marked = &model->nodes[root->left + 1];
    ck_assert_int_eq(root->column, shape.columns - 1);
    ck_assert_double_eq(marked->cover, (double)(shape.rows - shape.marked));
    ck_assert_double_eq_tol(model->base_margin[0] + marked->value, 1, 2e-3);
    forest_free(model);
}
END_TEST

// Subtraction at every level would take 2,048 histograms of 82 MB.
START_TEST(a_deep_tree_on_a_wide_table_keeps_to_its_histogram_memory) {
    stave_options options = test_options();
    options.rounds = 1;
    options.max_depth = 12;
    options.histogram_memory = 200;
    test_device()->peak_bytes = 0;
    int64_t bytes;
    forest *model = train_on((stream){.rows = 20000, .columns = 20000}, &options, true, &bytes);
    ck_assert_int_gt(model->tree_start[1], 50);
    ck_assert_int_lt(bytes, (int64_t)300 << 20);
    // A GPU with room to spare also keeps this table's floats while it bins them.
    if (test_device_kind() == DEVICE_CPU)
        ck_assert_int_lt(test_device()->peak_bytes, (int64_t)700 << 20); // the bins are 400 MB
    forest_free(model);
}
END_TEST

void add_tests(TCase *tests) {
    if (sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) < (int64_t)15 << 30) {
        printf("Skipped: these tests need a machine with 16 GB of memory\n");
        exit(EXIT_SKIPPED);
    }
    tcase_add_loop_test(tests, the_signal_in_the_last_column_and_rows_is_found, 0, 2);
    tcase_add_test(tests, a_deep_tree_on_a_wide_table_keeps_to_its_histogram_memory);
}
