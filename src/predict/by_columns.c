// Prediction over column shards. All trees go down a level together: the owner of each node's
// column answers with two bits, one sum combines the ranks' answers, and every rank steps down.
#include <stdlib.h>

#include "base/memory.h"
#include "predict/scoring.h"

enum { BATCH_PAIRS = 1 << 24 }; // of a row and a tree; each takes 4 bytes and 2 bits

typedef struct {
    const table_request *request;
    slot_reader reader;
    descent batch;
    int64_t batch_rows; // the same on every rank
    int64_t done;       // rows of earlier batches
    int64_t waiting;    // rows in the stage's buffer
    char *results;      // pinned, on rank 0
} column_pass;

static bool owns_slot(const table_request *request, int64_t slot) {
    const table *data = request->data;
    const predictor *scorer = request->scorer;
    if (data->layout == STAVE_WHOLE_TABLE)
        return slot * comm_size(scorer->ranks) / scorer->layout.slots == comm_rank(scorer->ranks);
    const int32_t column = request->table_column[slot];
    return column >= data->first_held && column < data->end_held;
}

// `scratch` has room for two items a slot.
static stave_status claim_slots(column_pass *pass, int32_t *scratch) {
    const table_request *request = pass->request;
    device *dev = request->scorer->dev;
    const int64_t slots = request->scorer->layout.slots;
    int32_t *place = scratch, *columns = scratch + slots, *device_place, owned = 0;
    for (int64_t s = 0; s < slots; s++) {
        place[s] = owns_slot(request, s) ? owned++ : -1;
        if (place[s] >= 0) columns[place[s]] = request->table_column[s];
    }
    TRY(DEVICE_ALLOCATE(dev, pass, device_place, slots));
    device_copy(dev, device_place, place, (size_t)slots * sizeof *place);
    pass->batch.place = device_place;
    pass->batch.own_slots = owned;
    return slot_reader_open(&pass->reader, columns, owned, pass->batch_rows);
}

static stave_status prepare(column_pass *pass) {
    const table_request *request = pass->request;
    predictor *scorer = request->scorer;
    const int64_t trees = scorer->layout.trees;
    const int64_t most_rows =
        min_i64(scoring_piece_rows(scorer, request->output), BATCH_PAIRS / max_i64(trees, 1));
    pass->batch_rows = max_i64(1, min_i64(most_rows, request->data->rows));
    const int64_t pairs = pass->batch_rows * trees;
    TRY(scoring_open_buffers(scorer));
    TRY(DEVICE_ALLOCATE(scorer->dev, pass, pass->batch.at, pairs));
    TRY(DEVICE_ALLOCATE(scorer->dev, pass, pass->batch.bits, 2 * divide_up(pairs, 64)));
    if (comm_rank(scorer->ranks) == 0)
        TRY(PINNED_ALLOCATE(scorer->dev, pass, pass->results,
                            pass->batch_rows * scoring_row_bytes(scorer, request->output)));
    int32_t *scratch;
    TRY(ALLOCATE(scratch, 2 * scorer->layout.slots));
    const stave_status status = claim_slots(pass, scratch);
    free(scratch);
    return status;
}

// Takes the waiting rows down to their leaves, and delivers their results.
static stave_status score_waiting(column_pass *pass) {
    const table_request *request = pass->request;
    predictor *scorer = request->scorer;
    device *dev = scorer->dev;
    descent *down = &pass->batch;
    down->rows = pass->waiting;
    down->pairs = down->rows * scorer->layout.trees;
    down->words = divide_up(down->pairs, 64);
    down->cells = stage_send(&scorer->cells, down->rows * down->own_slots * (int64_t)sizeof(float));
    device_zero(dev, down->at, (size_t)down->pairs * sizeof *down->at);
    for (int64_t level = 0; level < scorer->layout.depth; level++) {
        scorer->ops->answer(dev, &scorer->layout, down);
        TRY(comm_sum(scorer->ranks, down->bits, 2 * down->words, TRAFFIC_BITS));
        scorer->ops->descend(dev, &scorer->layout, down);
    }
    if (pass->results) {
        const bool leaves = request->output == STAVE_OUTPUT_LEAF;
        scorer->ops->collect(dev, &scorer->layout, down, leaves, scorer->results);
        scoring_link(scorer, request->output, down->rows, scorer->results);
        device_copy(dev, pass->results, scorer->results,
                    (size_t)(down->rows * scoring_row_bytes(scorer, request->output)));
    }
    TRY(comm_wait(scorer->ranks));
    if (pass->results)
        TRY(request->receive(request->context, pass->done, down->rows, pass->results));
    pass->done += down->rows;
    pass->waiting = 0;
    return STAVE_OK;
}

// Readers cut rows differently on different ranks, so they are regrouped here.
static stave_status take_rows(void *context, const batch *view, int64_t first) {
    column_pass *pass = context;
    predictor *scorer = pass->request->scorer;
    for (int64_t taken = 0; taken < view->rows;) {
        const int64_t rows = min_i64(view->rows - taken, pass->batch_rows - pass->waiting);
        float *buffer = stage_buffer(&scorer->cells);
        slot_reader_read(&pass->reader, view, taken, rows, scorer->dev->threads,
                         buffer + pass->waiting * pass->reader.count);
        taken += rows;
        pass->waiting += rows;
        if (pass->waiting == pass->batch_rows || first + taken == pass->request->data->rows)
            TRY(score_waiting(pass));
    }
    return STAVE_OK;
}

stave_status predict_by_columns(const table_request *request) {
    column_pass pass = {.request = request};
    stave_status status = comm_agree(request->scorer->ranks, prepare(&pass));
    const selection cells = {.columns = pass.reader.columns, .column_count = pass.reader.count};
    if (!status) status = table_scan(request->data, &cells, take_rows, &pass);
    slot_reader_close(&pass.reader);
    device_release(request->scorer->dev, &pass);
    return status;
}
