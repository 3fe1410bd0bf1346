// The inside of a predictor, and the steps that its ways of scoring share.
#pragma once

#include <pthread.h>

#include "base/device/staging.h"
#include "base/number.h"
#include "predict/contrib/contrib.h"
#include "predict/large_integers.h"
#include "predict/predictor.h"
#include "predict/select.h"

struct stave_predictor {
    pthread_mutex_t turn;  // of the threads that share it
    _Atomic int64_t users; // threads that hold or await `turn`, below their process's fork_depth()
    comm *ranks;
    device *dev;
    const predict_ops *ops;
    const forest *model;
    forest_layout layout;
    slot_map map;
    contrib_plan contribs;    // the first call that needs it builds it
    integer_columns integers; // likewise
    // For an imported model with `codes`, these score arrays. The first array creates them.
    forest *coded_model;
    predictor *coded;

    // Host rows go through these in pieces. The first call that needs them allocates them.
    stage cells;
    void *results; // device memory
    int64_t result_bytes;
    sparse_rows read, piece, sent; // the last is a GPU's copy of the piece

    // Tests set these to reach every path with small tables.
    walk_variant wanted_variant, latest_variant;
    bool bits_on_one_rank, always_sparse;
    int64_t most_piece_rows;
};

// Gives the predictor for rows whose categories are codes, which is usually `scorer` itself.
stave_status scoring_for_codes(predictor *scorer, predictor **out);
// The bytes of one row's results.
int64_t scoring_row_bytes(const predictor *scorer, stave_output output);
// Whether rows that arrive sparse should stay so.
bool scoring_keeps_sparse(const predictor *scorer);
// The rows of one piece. It may differ between ranks.
int64_t scoring_piece_rows(const predictor *scorer, stave_output output, bool sparse);
// Builds what this output needs of the model. It comes before the others here.
stave_status scoring_prepare(predictor *scorer, stave_output output);
stave_status scoring_open_buffers(predictor *scorer, stave_output output);
result_kind scoring_result_kind(stave_output output, bool adding);
// Queues the link, or the numbering of leaves, if this output has one, on results in device memory.
void scoring_link(const predictor *scorer, stave_output output, int64_t rows, void *results);
// Queues the scoring of a piece that has every slot. With `adding`, `out` holds starting margins.
void scoring_queue(predictor *scorer, const cell_view *cells, stave_output output, bool adding,
                   void *out);
// Queues a piece's contributions. With `ranks`, it is collective: each has some of the slots, and
// `out` is NULL on those that do not receive results.
stave_status scoring_contribute(predictor *scorer, comm *ranks, const cell_view *cells,
                                double *out);

// Gathers a piece of rows from the columns of a table that hold some of the slots.
typedef struct {
    predictor *scorer;
    bool sparse;
    int64_t count;
    int32_t *columns;      // ascending, as a scan takes them
    int32_t *place;        // where each slot is among them, or -1; NULL if they are the slots
    int32_t *device_place; // a copy, unless the host puts the cells in slot order,
    float *unordered;      // for which this has room for a piece
    int32_t *slots;        // under another library's rules, the slot of each of the columns
    bool recoded;          // the table's reader has done that
    int64_t waiting;       // rows taken and not yet sent
    int64_t landed;        // the first of those, which are on the device already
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

// Some rows' results on the host, in input order.
typedef struct {
    int64_t first, count;
    const int64_t *numbers; // of each row, less `first`; NULL if they are consecutive
    const void *results;
} result_rows;

static inline int64_t result_row_number(const result_rows *rows, int64_t index) {
    return rows->first + (rows->numbers ? rows->numbers[index] : index);
}

typedef stave_status (*results_sink)(void *context, const result_rows *rows);

// Collective. As predict_table().
stave_status predict_to_sink(predictor *scorer, table *data, const stave_options *options,
                             results_sink receive, void *context);

// What an output's values or margins are called: a class, "prediction" or "output_3".
const char *output_name(const forest *model, int64_t output, char spare[NUMBER_BYTES]);

// One prediction over a table.
typedef struct {
    predictor *scorer;
    table *data;
    stave_output output;
    const int32_t *table_column; // of each slot
    bool recoded;                // the table's reader does that
    const row_test *where;       // or NULL
    results_sink receive;
    void *context;
} table_request;

// Pinned memory for a piece's results, and what selects among them.
typedef struct {
    const table_request *request;
    char *results;
    int64_t *numbers; // NULL without a test
    row_selection *chosen;
    int64_t first, rows; // of the piece on its way
} result_buffer;

// It has room for `held` rows, and takes `most` at a time. Close it even after a failure.
stave_status results_open(result_buffer *buffer, const table_request *request, int64_t most,
                          int64_t held);
void results_close(result_buffer *buffer);
// Queues the copying of a piece's starting margins to the predictor's results, if the table has
// any.
bool results_start(result_buffer *buffer, int64_t first, int64_t rows);
// Once the piece's results are queued, queues their way back, as far as that needs no wait.
void results_queue(result_buffer *buffer);
// Waits for them, and keeps the rows that pass the test.
stave_status results_fetch(result_buffer *buffer, result_rows *rows);

// Collective. Each rank scores some of the rows.
stave_status predict_by_rows(const table_request *request);
// Collective. Each rank reads some of the columns, and the ranks exchange bit vectors.
stave_status predict_by_columns(const table_request *request);
