// Reads a model in Stave's, XGBoost's or LightGBM's format, and scores rows with one that loads.
#include "fuzz.h"
#include "model/format.h"
#include "predict/predictor.h"

enum { ROWS = 4, MOST_CELLS = 1 << 16 };

// A mutation never has the right checksum, though a file that was made to do harm would.
static forest *load(const uint8_t *bytes, size_t size) {
    char *text = fuzz_text(bytes, size);
    forest *model;
    if (forest_parse(text, size, &model) && strstr(status_message(), "checksum does not match")) {
        document doc = {.begin = text, .end = text + size};
        doc_value whole;
        if (!doc_open(&doc, &whole)) {
            const doc_object root = doc_members(whole);
            (void)format_read_stave(&root, &model);
        }
        (void)doc_close(&doc, STAVE_OK);
    }
    free(text);
    return model;
}

static void score(predictor *scorer, int64_t columns) {
    static const double cells[] = {0, 1, NAN, 2, -1, 0.5, 7, 1e30, 40, -INFINITY, 3};
    static double rows[ROWS * MOST_CELLS], results[ROWS * MOST_CELLS];
    for (int64_t i = 0; i < ROWS * columns; i++)
        rows[i] = cells[i % (sizeof cells / sizeof *cells)];
    const stave_batch array = {.values = rows,
                               .rows = ROWS,
                               .columns = columns,
                               .row_stride = columns,
                               .column_stride = 1,
                               .type = STAVE_FLOAT64};
    for (int output = STAVE_OUTPUT_VALUE; output <= STAVE_OUTPUT_CONTRIB; output++)
        if (predictor_width(scorer, output) <= MOST_CELLS)
            (void)predict_batch(scorer, &array, output, results);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    forest *model = load(bytes, size);
    if (model && model->columns <= MOST_CELLS) {
        comm *job = fuzz_job();
        predictor *scorer = NULL;
        if (!predictor_create(job, model, &scorer)) score(scorer, model->columns);
        predictor_free(scorer);
        comm_close(job);
    }
    forest_free(model);
    return 0;
}
