// Prediction with the rows divided: each rank walks its share, and rank 0 gathers the results.
#include <stdlib.h>

#include "base/memory.h"
#include "predict/scoring.h"

enum { ROUND_BYTES = 64 << 20 }; // of all ranks' results together

typedef struct {
    const table_request *request;
    slot_reader reader;
    int64_t row_bytes, delivered;
    char *results;  // of this rank's share of a round, and on rank 0 of the whole round
    int64_t *sizes; // three arrays with an item for each rank
} row_pass;

// Appends the other ranks' results to rank 0's. `rows` grows to count them.
static stave_status gather(row_pass *pass, int64_t *rows) {
    comm *ranks = pass->request->scorer->ranks;
    const int64_t size = comm_size(ranks), own_bytes = *rows * pass->row_bytes;
    int64_t *shares = pass->sizes, *send = shares + size, *receive = send + size;
    TRY(comm_allgather(ranks, rows, sizeof *rows, shares));
    const bool root = comm_rank(ranks) == 0;
    send[0] = root ? 0 : own_bytes;
    for (int64_t r = 1; root && r < size; r++) {
        receive[r] = shares[r] * pass->row_bytes;
        *rows += shares[r];
    }
    return comm_exchange(ranks, pass->results, send, pass->results + own_bytes, receive);
}

static stave_status score_share(void *context, const batch *view, int64_t first) {
    row_pass *pass = context;
    const table_request *request = pass->request;
    const bool adding = request_margins(request, first, view->rows, pass->results);
    TRY(scoring_walk_view(&pass->reader, view, request->output, adding, pass->results));
    int64_t rows = view->rows;
    TRY(gather(pass, &rows));
    if (comm_rank(request->scorer->ranks) || !rows) return STAVE_OK;
    const int64_t first_row = pass->delivered;
    pass->delivered += rows;
    return request->receive(request->context, first_row, rows, pass->results);
}

static stave_status run(row_pass *pass) {
    const table_request *request = pass->request;
    predictor *scorer = request->scorer;
    const bool sparse = request->data->sparse && scoring_keeps_sparse(scorer);
    const int64_t size = comm_size(scorer->ranks);
    int64_t share = clamp_i64(ROUND_BYTES / max_i64(pass->row_bytes * size, 1), 1,
                              scoring_piece_rows(scorer, request->output, sparse));
    TRY(comm_min_host(scorer->ranks, &share, 1));
    TRY(slot_reader_open(&pass->reader, scorer, request->table_column, sparse, share));
    TRY(ALLOCATE(pass->results, share * pass->row_bytes * (comm_rank(scorer->ranks) ? 1 : size)));
    TRY(ALLOCATE(pass->sizes, 3 * size));
    const selection cells = {.columns = pass->reader.columns, .column_count = pass->reader.count};
    return table_scan_share(request->data, &cells, share, score_share, pass);
}

stave_status predict_by_rows(const table_request *request) {
    row_pass pass = {.request = request,
                     .row_bytes = scoring_row_bytes(request->scorer, request->output)};
    const stave_status status = run(&pass);
    slot_reader_close(&pass.reader);
    free(pass.results);
    free(pass.sizes);
    return status;
}
