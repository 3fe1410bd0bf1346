// Prediction with the rows divided among the ranks.
//
// In each pass, every rank scores its share of the next rows, and rank 0 gathers the results. The
// device works on one pass while the host reads the next.
#include <stdlib.h>

#include "base/memory.h"
#include "predict/feature_reader.h"
#include "predict/results.h"

enum { ROUND_BYTES = 64 << 20 }; // of all ranks' results in one pass

BEGIN_UNPADDED
typedef struct {
    int64_t first, count;
} row_share;
END_UNPADDED

typedef struct {
    const table_request *request;
    feature_reader reader;
    result_buffer buffer; // for this rank's share of a pass; on rank 0, for all ranks' shares
    bool pending;
    row_share *shares; // these have an item for each rank
    int64_t *send, *receive;
} row_pass;

// Appends the other ranks' items, of `size` bytes a row, to rank 0's.
static stave_status gather(row_pass *pass, char *items, int64_t size) {
    comm *ranks = pass->request->scorer->ranks;
    const bool root = comm_rank(ranks) == 0;
    const int64_t own_bytes = pass->shares[comm_rank(ranks)].count * size;
    pass->send[0] = root ? 0 : own_bytes;
    for (int r = 1; root && r < comm_size(ranks); r++)
        pass->receive[r] = pass->shares[r].count * size;
    return comm_exchange(ranks, items, pass->send, items + own_bytes, pass->receive);
}

static stave_status deliver(row_pass *pass) {
    const table_request *request = pass->request;
    comm *ranks = request->scorer->ranks;
    const int64_t row_bytes = scoring_row_bytes(request->scorer, request->output);
    result_rows rows;
    TRY(results_fetch(&pass->buffer, &rows));
    const row_share mine = {rows.first, rows.count};
    TRY(comm_allgather(ranks, UNPADDED(&mine), sizeof mine, pass->shares));
    TRY(gather(pass, pass->buffer.results, row_bytes));
    if (rows.numbers) TRY(gather(pass, (char *)pass->buffer.numbers, sizeof *rows.numbers));
    for (int r = 0; comm_rank(ranks) == 0 && r < comm_size(ranks); r++) {
        rows.first = pass->shares[r].first;
        rows.count = pass->shares[r].count;
        if (rows.count) TRY(request->receive(request->context, &rows));
        rows.results = (const char *)rows.results + rows.count * row_bytes;
        if (rows.numbers) rows.numbers += rows.count;
    }
    return STAVE_OK;
}

static stave_status score_share(void *context, const batch *view, int64_t first) {
    row_pass *pass = context;
    predictor *scorer = pass->request->scorer;
    if (view->rows) TRY(feature_reader_take(&pass->reader, view, 0, view->rows));
    if (pass->pending) TRY(deliver(pass));
    pass->pending = true;
    const bool adding = results_start(&pass->buffer, first, view->rows);
    if (!view->rows) return STAVE_OK;
    cell_view cells;
    TRY(feature_reader_send(&pass->reader, &cells));
    scoring_queue(scorer, &cells, pass->request->output, adding, scorer->results);
    results_queue(&pass->buffer);
    return STAVE_OK;
}

static stave_status score_rounds(row_pass *pass) {
    const table_request *request = pass->request;
    predictor *scorer = request->scorer;
    const bool sparse = request->data->sparse && scoring_keeps_sparse(scorer);
    const int64_t size = comm_size(scorer->ranks),
                  row_bytes = scoring_row_bytes(scorer, request->output);
    int64_t most = clamp_i64(ROUND_BYTES / max_i64(row_bytes * size, 1), 1,
                             scoring_piece_rows(scorer, request->output, sparse));
    most = clamp_i64(request->data->rows, 1, most);
    TRY(comm_min_host(scorer->ranks, &most, 1));
    TRY(scoring_open_buffers(scorer, request->output));
    TRY(feature_reader_open(&pass->reader, scorer, request->table_column, sparse, most));
    pass->reader.recoded = request->recoded;
    TRY(results_open(&pass->buffer, request, most, most * (comm_rank(scorer->ranks) ? 1 : size)));
    TRY(ALLOCATE(pass->shares, size));
    TRY(ALLOCATE(pass->send, size));
    TRY(ALLOCATE(pass->receive, size));
    const selection cells = {.columns = pass->reader.columns, .column_count = pass->reader.count};
    TRY(table_scan_share(request->data, &cells, most, score_share, pass));
    return pass->pending ? deliver(pass) : STAVE_OK;
}

stave_status predict_by_rows(const table_request *request) {
    row_pass pass = {.request = request};
    const stave_status status = score_rounds(&pass);
    feature_reader_close(&pass.reader);
    results_close(&pass.buffer);
    free(pass.shares);
    free(pass.send);
    free(pass.receive);
    return status;
}
