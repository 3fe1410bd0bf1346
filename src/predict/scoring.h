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
    slot_map map;

    // Host rows go through these in pieces. The first call that needs them allocates them.
    stage cells;
    void *results;                 // device memory
    sparse_rows read, piece, sent; // the last is a GPU's copy of the piece

    // Tests set these to reach every path with small tables.
    walk_variant wanted_variant, latest_variant;
    bool bits_on_one_rank, always_sparse;
    int64_t most_piece_rows;
};

// The bytes of one row's results.
int64_t scoring_row_bytes(const predictor *scorer, stave_output output);
// Whether rows that arrive sparse should stay so.
bool scoring_keeps_sparse(const predictor *scorer);
// The rows of one piece. It depends on the model and the arguments alone.
int64_t scoring_piece_rows(const predictor *scorer, stave_output output, bool sparse);
stave_status scoring_open_buffers(predictor *scorer);
result_kind scoring_result_kind(stave_output output, bool adding);
// Queues the link, if this output has one, on results in device memory.
void scoring_link(const predictor *scorer, stave_output output, int64_t rows, void *results);

// Gathers a piece of rows from the columns of a table that hold some of the slots.
typedef struct {
    predictor *scorer;
    bool sparse;
    int64_t count;
    int32_t *columns;      // ascending, as a scan takes them
    int32_t *place;        // where each slot is among them, or -1; NULL if they are the slots
    int32_t *device_place; // a copy, unless the host puts the cells in slot order,
    float *unordered;      // for which this has room for a piece
    int64_t waiting;       // rows taken and not yet sent
} slot_reader;

// `columns` has each slot's column in the table, all different, or -1 for a slot not to read. With
// `ordered_rows`, dense pieces of up to so many rows come in slot order. Close it even on failure.
stave_status slot_reader_open(slot_reader *reader, predictor *scorer, const int32_t *columns,
                              bool sparse, int64_t ordered_rows);
void slot_reader_close(slot_reader *reader);
// Adds some of a view's rows to the piece, which must have room. The buffers must be open.
stave_status slot_reader_take(slot_reader *reader, const batch *view, int64_t first, int64_t rows);
// Sends the piece to the device. The cells are good for work queued before the next take.
stave_status slot_reader_send(slot_reader *reader, cell_view *cells);

// Scores host rows that have every slot with the fused walk, into host memory. With `adding`, that
// holds the rows' starting margins.
stave_status scoring_walk_view(slot_reader *reader, const batch *view, stave_output output,
                               bool adding, void *out);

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

// Writes some rows' starting margins, row-major, and says whether the request has any.
bool request_margins(const table_request *request, int64_t first, int64_t rows, void *out);

// Collective. Each rank scores some of the rows.
stave_status predict_by_rows(const table_request *request);
// Collective. Each rank reads some of the columns, and the ranks exchange bit vectors.
stave_status predict_by_columns(const table_request *request);
