// The inside of a predictor, and the steps that its ways of scoring share.
#pragma once

#include "base/stage.h"
#include "predict/ops.h"
#include "predict/predictor.h"

struct stave_predictor {
    comm *ranks;
    device *dev;
    const predict_ops *ops;
    const forest *model;
    forest_layout layout;
    int32_t *slot_column; // the layout's, on the host

    // Host rows go through these in pieces. The first call that needs them allocates them.
    stage cells;
    void *results; // device memory

    // Tests set these to reach every path with small tables.
    walk_variant wanted_variant, latest_variant;
    bool bits_on_one_rank;
    int64_t most_piece_rows;
};

// The bytes of one row's results.
int64_t scoring_row_bytes(const predictor *scorer, stave_output output);
// The rows of one piece. It depends on the model and the output alone, so all ranks agree.
int64_t scoring_piece_rows(const predictor *scorer, stave_output output);
stave_status scoring_open_buffers(predictor *scorer);
// Queues the link, if this output has one, on results in device memory.
void scoring_link(const predictor *scorer, stave_output output, int64_t rows, void *results);

// The columns of a table that hold some of the slots.
typedef struct {
    int64_t count;
    int32_t *columns; // ascending, as a scan takes them
    int32_t *order;   // where each slot is among `columns`, or NULL if they are in slot order
    float *unordered; // with `order`, room for a piece
} slot_reader;

// `columns` has the table's column for each slot to read, all different. Close it even on failure.
stave_status slot_reader_open(slot_reader *reader, const int32_t *columns, int64_t count,
                              int64_t piece_rows);
void slot_reader_close(slot_reader *reader);
// As batch_read(), for at most a piece of rows, with the cells in slot order.
void slot_reader_read(const slot_reader *reader, const batch *view, int64_t first, int64_t rows,
                      int threads, float *out);

// Scores host rows that have every slot with the fused walk, into host memory.
stave_status scoring_walk_view(predictor *scorer, const slot_reader *reader, const batch *view,
                               stave_output output, void *out);

// As stave_results_fn, but it fails with a status and a message of its own.
typedef stave_status (*results_sink)(void *context, int64_t first_row, int64_t rows,
                                     const void *results);

// Collective. As predict_table().
stave_status predict_to_sink(predictor *scorer, table *data, const stave_options *options,
                             results_sink receive, void *context);

// One prediction over a table.
typedef struct {
    predictor *scorer;
    table *data;
    stave_output output;
    const int32_t *table_column; // of each slot
    results_sink receive;
    void *context;
} table_request;

// Collective. Each rank scores some of the rows.
stave_status predict_by_rows(const table_request *request);
// Collective. Each rank reads some of the columns, and the ranks exchange bit vectors.
stave_status predict_by_columns(const table_request *request);
