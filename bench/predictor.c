// Times prediction with bit vectors, as used on several ranks, against the fused kernel of one
// rank. Also times the selection of rows that pass a test against a plain memory copy.
#include "bench.h"
#include "objective/table.h"
#include "predict/scoring.h"
#include "predict/select.h"

enum { COLUMNS = 28, TREES = 100, DEPTH = 8, NODES = (2 << DEPTH) - 1, WIDTH = 64 };

static forest *full_trees(void) {
    forest *model;
    must(forest_create(OBJECTIVE_SQUARED_ERROR, 1, COLUMNS, &model));
    for (int t = 0; t < TREES; t++) {
        forest_node *nodes;
        must(forest_add_tree(model, NODES, &nodes));
        for (int i = 0; i < NODES; i++) {
            const uint64_t draw = random_draw(t, i);
            const float number = (float)(int32_t)(draw >> 32) * 0x1p-32F;
            nodes[i] = i < NODES / 2 ? (forest_node){(int32_t)(draw % COLUMNS), 2 * i + 1,
                                                     .threshold = number}
                                     : (forest_node){.column = -1, .value = number};
        }
    }
    return model;
}

// `bits` has room for two levels' vectors.
static void descend_by_bits(const predictor *scorer, descent down, uint64_t *bits, double *out) {
    for (int64_t level = 0; level < DEPTH; level++) {
        down.bits = bits + level % 2 * 2 * down.words;
        scorer->ops->descend(scorer->dev, &scorer->layout, &down);
        down.answered = down.bits;
    }
    scorer->ops->collect(scorer->dev, &scorer->layout, &down, RESULT_MARGINS, out);
}

static void time_prediction(comm *job, int64_t rows) {
    device *dev = comm_device(job);
    forest *model = full_trees();
    predictor *scorer;
    must(predictor_create(job, model, &scorer));
    float *values = random_values(rows * COLUMNS);
    descent down = {rows, rows * TREES, divide_up(rows * TREES, 64),
                    .cells = {NULL, rows, COLUMNS, 1, STAVE_FLOAT32, .compacted = true}};
    double *out, fused, by_bits;
    uint64_t *bits;
    must(DEVICE_UPLOAD(dev, dev, down.cells.values, values, rows * COLUMNS));
    must(DEVICE_ALLOCATE(dev, dev, down.children, down.pairs));
    must(DEVICE_ALLOCATE(dev, dev, bits, 4 * down.words));
    must(DEVICE_ALLOCATE(dev, dev, out, rows));
    TIME(fused, dev, scoring_queue(scorer, &down.cells, STAVE_OUTPUT_MARGIN, false, out));
    TIME(by_bits, dev, descend_by_bits(scorer, down, bits, out));
    printf("%lld rows, %d trees of depth %d: fused %.2f ms, bit vectors %.2f ms\n", (long long)rows,
           TREES, DEPTH, fused * 1e3, by_bits * 1e3);
    device_release(dev, dev);
    predictor_free(scorer);
    forest_free(model);
    free(values);
}

static void export_rows(row_selection *chosen, int64_t *numbers, double *out) {
    must(selection_repeat(chosen, chosen->from.rows, (row_test){.above = true}));
    must(selection_fetch(chosen, 0, chosen->count, numbers, out));
}

// The time is that of finding the rows and copying them. The plain copy moves only as many values.
static void time_export(device *dev, int64_t rows) {
    const int64_t tile = min_i64(rows, 1 << 16) * WIDTH;
    float *noise = random_values(tile);
    double *values, *wide, *out;
    int64_t *numbers;
    must(ALLOCATE(wide, tile));
    for (int64_t i = 0; i < tile; i++) wide[i] = noise[i];
    must(DEVICE_ALLOCATE(dev, dev, values, rows * WIDTH));
    device_copy(dev, values, wide, tile * sizeof *wide);
    for (int64_t at = tile; at < rows * WIDTH; at += tile)
        device_copy(dev, values + at, values, min_i64(tile, rows * WIDTH - at) * sizeof *wide);
    row_selection *chosen;
    must(selection_create(dev, (value_rows){values, rows, WIDTH}, (row_test){.above = true},
                          &chosen));
    const size_t bytes = chosen->count * WIDTH * sizeof *out;
    for (memory_kind kind = MEMORY_DEVICE; kind <= MEMORY_PINNED; kind++) {
        must(device_allocate(dev, dev, kind, (void *)&out, (int64_t)bytes, 1));
        must(device_allocate(dev, dev, kind, (void *)&numbers, chosen->count, sizeof *numbers));
        double copying, exporting;
        TIME(copying, dev, device_copy(dev, out, values, bytes));
        TIME(exporting, dev, export_rows(chosen, numbers, out));
        printf("%lld of %lld rows to %s memory: %.2f ms, a copy %.2f ms, %.0f%% of its rate\n",
               (long long)chosen->count, (long long)rows,
               kind == MEMORY_DEVICE ? "device" : "pinned", exporting * 1e3, copying * 1e3,
               100 * copying / exporting);
    }
    selection_free(chosen);
    device_release(dev, dev);
    free(noise);
    free(wide);
}

int main(int argc, char **argv) {
    stave_options options;
    options_init(&options);
    comm *job;
    must(comm_open(&options, &job));
    time_prediction(job, scaled_rows(argc, argv, 160000));
    time_export(comm_device(job), scaled_rows(argc, argv, 1 << 24));
    comm_close(job);
    return EXIT_SUCCESS;
}
