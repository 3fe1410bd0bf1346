// Prediction with the columns divided among the ranks.
//
// Rows go down all the trees a level at a time. For each row in each tree, the rank that owns the
// node's column sets two bits: "goes left" and "is missing". One sum over the ranks combines their
// bits, and then every rank moves every row to its child.
#include <stdlib.h>

#include "base/memory.h"
#include "model/exchange.h"
#include "predict/feature_reader.h"
#include "predict/results.h"
#include "predict/walk.h"

enum { BATCH_PAIRS = 1 << 24 }; // rows times trees; each pair takes 4 bytes and 4 bits
// after so many levels, the host checks whether all rows are at leaves
enum { CHECKED_LEVELS = 16 };

typedef struct {
    const table_request *request;
    feature_reader reader;
    descent batch;
    int64_t batch_rows;                // the same on every rank
    int64_t done;                      // rows of earlier batches
    result_buffer buffer;              // on the rank that receives results
    uint64_t *bits[2];                 // on the device; the levels take turns
    uint32_t *at_split, *any_at_split; // on the device, and pinned
} column_pass;

static bool owns_feature(const table_request *request, int64_t feature) {
    const table *data = request->data;
    const predictor *scorer = request->scorer;
    if (data->layout == STAVE_WHOLE_TABLE)
        return feature * comm_size(scorer->ranks) / scorer->layout.features ==
               comm_rank(scorer->ranks);
    return table_holds(data, request->table_column[feature]);
}

static stave_status open_owned_features(column_pass *pass, bool sparse) {
    const table_request *request = pass->request;
    int32_t *columns;
    TRY(ALLOCATE(columns, request->scorer->layout.features));
    for (int64_t s = 0; s < request->scorer->layout.features; s++)
        columns[s] = owns_feature(request, s) ? request->table_column[s] : -1;
    const stave_status status =
        feature_reader_open(&pass->reader, request->scorer, columns, sparse, 0);
    pass->reader.recoded = request->recoded;
    free(columns);
    return status;
}

static stave_status prepare(column_pass *pass) {
    const table_request *request = pass->request;
    predictor *scorer = request->scorer;
    const int64_t trees = scorer->layout.trees;
    const bool sparse = request->data->sparse && scoring_keeps_sparse(scorer);
    const int64_t most_rows = min_i64(scoring_piece_rows(scorer, request->output, sparse),
                                      BATCH_PAIRS / max_i64(trees, 1));
    pass->batch_rows = max_i64(1, min_i64(most_rows, request->data->rows));
    TRY(comm_min_host(scorer->ranks, &pass->batch_rows, 1));
    if (scorer->layout.largest_tree > DESCENT_MAX_NODES)
        return FAIL(STAVE_ERROR_INPUT,
                    "the model has a tree of more than %d nodes, which is the limit when the "
                    "ranks divide the columns",
                    DESCENT_MAX_NODES);
    const int64_t pairs = pass->batch_rows * trees;
    TRY(scoring_open_buffers(scorer, request->output));
    TRY(DEVICE_ALLOCATE(scorer->dev, pass, pass->batch.children, pairs));
    for (int i = 0; i < 2; i++)
        TRY(DEVICE_ALLOCATE(scorer->dev, pass, pass->bits[i], 2 * divide_up(pairs, 64)));
    TRY(DEVICE_ALLOCATE(scorer->dev, pass, pass->at_split, 1));
    TRY(PINNED_ALLOCATE(scorer->dev, pass, pass->any_at_split, 1));
    if (predictor_receives(scorer))
        TRY(results_open(&pass->buffer, request, pass->batch_rows, pass->batch_rows));
    return open_owned_features(pass, sparse);
}

// Every rank knows where every pair is, so all stop at the same level.
static stave_status descend_to_leaves(column_pass *pass) {
    const predictor *scorer = pass->request->scorer;
    device *dev = scorer->dev;
    descent *down = &pass->batch;
    const exchange_ops *exchange = exchange_of(scorer->ranks);
    down->answered = NULL;
    for (int64_t level = 1; level <= scorer->layout.depth; level++) {
        down->bits = pass->bits[level % 2];
        down->at_split = level % CHECKED_LEVELS ? NULL : pass->at_split;
        exchange->begin(scorer->ranks, down->bits, 2 * down->words);
        if (down->at_split) device_zero(dev, down->at_split, sizeof *down->at_split);
        scorer->ops->descend(dev, &scorer->layout, down);
        TRY(exchange->route_rows(scorer->ranks));
        down->answered = down->bits;
        if (!down->at_split) continue;
        device_copy(dev, pass->any_at_split, down->at_split, sizeof *down->at_split);
        TRY(comm_wait(scorer->ranks));
        if (!*pass->any_at_split) break;
    }
    return STAVE_OK;
}

// Waits for the batch that is on its way, if there is one.
static stave_status deliver(column_pass *pass) {
    const table_request *request = pass->request;
    if (!pass->buffer.rows) return comm_wait(request->scorer->ranks);
    result_rows rows;
    TRY(results_fetch(&pass->buffer, &rows));
    return rows.count ? request->receive(request->context, &rows) : STAVE_OK;
}

// Delivers the previous batch's results, and queues the scoring of the rows that have been read.
static stave_status score_waiting(column_pass *pass) {
    const table_request *request = pass->request;
    predictor *scorer = request->scorer;
    const bool receives = predictor_receives(scorer);
    descent *down = &pass->batch;
    TRY(deliver(pass));
    TRY(feature_reader_send(&pass->reader, &down->cells));
    down->rows = down->cells.rows;
    down->pairs = down->rows * scorer->layout.trees;
    down->words = divide_up(down->pairs, 64);
    const bool adding = receives && results_start(&pass->buffer, pass->done, down->rows);
    pass->done += down->rows;
    if (request->output == STAVE_OUTPUT_CONTRIB) {
        TRY(scoring_contribute(scorer, scorer->ranks, &down->cells,
                               receives ? scorer->results : NULL));
    } else {
        TRY(descend_to_leaves(pass));
        if (!receives) return STAVE_OK;
        scorer->ops->collect(scorer->dev, &scorer->layout, down,
                             scoring_result_kind(request->output, adding), scorer->results);
        scoring_link(scorer, request->output, down->rows, scorer->results);
    }
    if (receives) results_queue(&pass->buffer);
    return STAVE_OK;
}

// Different ranks' readers hand over different numbers of rows at a time, so rows are regrouped
// here into batches that are the same on every rank.
static stave_status take_rows(void *context, const batch *view, int64_t first) {
    column_pass *pass = context;
    for (int64_t taken = 0; taken < view->rows;) {
        const int64_t rows = min_i64(view->rows - taken, pass->batch_rows - pass->reader.waiting);
        TRY(feature_reader_take(&pass->reader, view, taken, rows));
        taken += rows;
        if (pass->reader.waiting == pass->batch_rows || first + taken == pass->request->data->rows)
            TRY(score_waiting(pass));
    }
    return STAVE_OK;
}

stave_status predict_by_columns(const table_request *request) {
    column_pass pass = {.request = request};
    stave_status status = comm_agree(request->scorer->ranks, prepare(&pass));
    const selection cells = {.columns = pass.reader.columns, .column_count = pass.reader.count};
    if (!status) status = table_scan(request->data, &cells, take_rows, &pass);
    if (!status) status = deliver(&pass);
    // Freeing memory waits for the queued sums. After a failure, those end only once the other
    // ranks know of it, so tell them first.
    status = comm_announce(request->scorer->ranks, status);
    feature_reader_close(&pass.reader);
    results_close(&pass.buffer);
    device_release(request->scorer->dev, &pass);
    return status;
}
