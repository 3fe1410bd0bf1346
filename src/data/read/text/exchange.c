// Sends each rank its own columns, when the ranks that share a text file have each parsed some
// rows.
#include "data/read/text/exchange.h"

#include <stdlib.h>

#include "base/memory.h"

// A cell of a sparse table, as it is sent to another rank. The row counts from the round's first.
typedef struct {
    int32_t row, column;
    float value;
} sparse_cell;

static stave_status gather_requests(column_exchange *exchange, const pass *cells,
                                    bool between_ranks) {
    const int32_t count = (int32_t)cells->field_count;
    text_pool requests = {0};
    stave_status status = pool_append(&requests, &count, sizeof count);
    if (!status) status = pool_append(&requests, cells->fields, count * (int64_t)sizeof(int32_t));
    if (between_ranks) status = text_allgather(exchange->reader, status, &requests);
    exchange->requests = (void *)requests.bytes;
    return status;
}

static stave_status pick_fields(column_exchange *exchange, int lists) {
    field_picks *picks = &exchange->picks;
    const int64_t fields = exchange->reader->base.fields;
    TRY(ALLOCATE(picks->fields, fields));
    TRY(ALLOCATE(picks->index_of, fields));
    int32_t *list = exchange->requests;
    for (int r = 0; list && r < lists; r++, list += 1 + list[0])
        for (int32_t i = 1; i <= list[0]; i++) picks->index_of[list[i]] = 1;
    for (int32_t field = 0; field < fields; field++) {
        const bool picked = picks->index_of[field];
        picks->index_of[field] = picked ? (int32_t)picks->count : -1;
        if (picked) picks->fields[picks->count++] = field;
    }
    list = exchange->requests;
    for (int r = 0; list && r < lists; r++, list += 1 + list[0])
        for (int32_t i = 1; i <= list[0]; i++) list[i] = picks->index_of[list[i]];
    return STAVE_OK;
}

// Lists the ranks that want each picked field, by a counting sort of their requests.
static stave_status list_destinations(column_exchange *exchange, int ranks) {
    const int64_t picks = exchange->picks.count;
    TRY(ALLOCATE(exchange->first_destination, picks + 2));
    int64_t *first = exchange->first_destination;
    const int32_t *list = exchange->requests;
    for (int r = 0; list && r < ranks; r++, list += 1 + list[0])
        for (int32_t i = 1; i <= list[0]; i++) first[list[i] + 2]++;
    for (int64_t pick = 0; pick < picks; pick++) first[pick + 2] += first[pick + 1];
    TRY(ALLOCATE(exchange->destinations, first[picks + 1]));
    list = exchange->requests;
    for (int r = 0; list && r < ranks; r++, list += 1 + list[0])
        for (int32_t i = 1; i <= list[0]; i++)
            exchange->destinations[first[list[i] + 1]++] = (destination){r, i - 1};
    return STAVE_OK;
}

stave_status exchange_open(column_exchange *exchange, text_reader *reader, const pass *cells,
                           bool between_ranks) {
    *exchange = (column_exchange){.reader = reader, .columns = cells->field_count};
    const int ranks = between_ranks ? reader->rank_count : 1;
    TRY(gather_requests(exchange, cells, between_ranks));
    TRY(pick_fields(exchange, ranks));
    TRY(ALLOCATE(exchange->send_bytes, 3 * (int64_t)ranks)); // the last third is scratch
    exchange->receive_bytes = exchange->send_bytes + ranks;
    return between_ranks && reader->base.sparse ? list_destinations(exchange, ranks) : STAVE_OK;
}

static int64_t sum_of(const int64_t *values, int64_t count) {
    int64_t sum = 0;
    for (int64_t i = 0; i < count; i++) sum += values[i];
    return sum;
}

static stave_status make_room(text_pool *pool, const int64_t *bytes, int ranks) {
    pool->size = sum_of(bytes, ranks);
    return RESERVE(pool->bytes, pool->capacity, pool->size + 1);
}

static stave_status send_cells(column_exchange *exchange) {
    TRY(make_room(&exchange->received, exchange->receive_bytes, exchange->reader->rank_count));
    return comm_exchange(exchange->reader->base.ranks, exchange->sent.bytes, exchange->send_bytes,
                         exchange->received.bytes, exchange->receive_bytes);
}

static stave_status exchange_dense(column_exchange *exchange, const int64_t *rank_rows,
                                   batch *view) {
    const int ranks = exchange->reader->rank_count;
    const int32_t *list = exchange->requests;
    for (int r = 0; r < ranks; r++, list += 1 + list[0]) {
        exchange->send_bytes[r] = view->rows * list[0] * (int64_t)sizeof(float);
        exchange->receive_bytes[r] = rank_rows[r] * exchange->columns * (int64_t)sizeof(float);
    }
    TRY(make_room(&exchange->sent, exchange->send_bytes, ranks));
    float *out = (void *)exchange->sent.bytes;
    list = exchange->requests;
    for (int r = 0; r < ranks; r++, list += 1 + list[0]) {
        view->columns = list[0];
        view->pick_columns = list + 1;
        batch_read(view, 0, view->rows, exchange->reader->threads, out);
        out += view->rows * view->columns;
    }
    TRY(send_cells(exchange));
    *view =
        dense_view((void *)exchange->received.bytes, sum_of(rank_rows, ranks), exchange->columns);
    return STAVE_OK;
}

// Sorts the cells by the ranks that want them, and keeps their order otherwise.
static stave_status pack_sparse_cells(column_exchange *exchange, const stave_batch *array,
                                      int64_t first_row) {
    const int ranks = exchange->reader->rank_count;
    const int64_t *first = exchange->first_destination, *starts = array->row_starts;
    const int32_t *picks = array->column_indices;
    int64_t *next = exchange->receive_bytes + ranks;
    memset(exchange->send_bytes, 0, (size_t)ranks * sizeof *exchange->send_bytes);
    for (int64_t i = 0; i < starts[array->rows]; i++)
        for (int64_t k = first[picks[i]]; k < first[picks[i] + 1]; k++)
            exchange->send_bytes[exchange->destinations[k].rank] += sizeof(sparse_cell);
    TRY(make_room(&exchange->sent, exchange->send_bytes, ranks));
    next[0] = 0;
    for (int r = 1; r < ranks; r++)
        next[r] = next[r - 1] + exchange->send_bytes[r - 1] / (int64_t)sizeof(sparse_cell);
    sparse_cell *cells = (void *)exchange->sent.bytes;
    for (int64_t row = 0; row < array->rows; row++)
        for (int64_t i = starts[row]; i < starts[row + 1]; i++)
            for (int64_t k = first[picks[i]]; k < first[picks[i] + 1]; k++)
                cells[next[exchange->destinations[k].rank]++] =
                    (sparse_cell){(int32_t)(first_row + row), exchange->destinations[k].column,
                                  ((const float *)array->values)[i]};
    return STAVE_OK;
}

static stave_status exchange_sparse(column_exchange *exchange, const int64_t *rank_rows,
                                    batch *view) {
    const text_reader *reader = exchange->reader;
    TRY(pack_sparse_cells(exchange, &view->array, sum_of(rank_rows, reader->rank)));
    int64_t *sizes = exchange->receive_bytes + reader->rank_count;
    for (int r = 0; r < reader->rank_count; r++) sizes[r] = sizeof(int64_t);
    TRY(comm_exchange(reader->base.ranks, exchange->send_bytes, sizes, exchange->receive_bytes,
                      sizes));
    TRY(send_cells(exchange));

    const sparse_cell *cells = (void *)exchange->received.bytes;
    const int64_t count = exchange->received.size / (int64_t)sizeof(sparse_cell);
    sparse_rows *rows = &exchange->rows;
    rows->rows = sum_of(rank_rows, reader->rank_count);
    TRY(sparse_rows_reserve(rows, rows->rows, count));
    for (int64_t row = 0, i = 0; row < rows->rows; row++) {
        for (; i < count && cells[i].row == row; i++) {
            rows->columns[i] = cells[i].column;
            rows->values[i] = cells[i].value;
        }
        rows->row_start[row + 1] = i;
    }
    *view = sparse_rows_view(rows, exchange->columns);
    return STAVE_OK;
}

stave_status exchange_rows(column_exchange *exchange, const int64_t *rank_rows, batch *view) {
    return exchange->reader->base.sparse ? exchange_sparse(exchange, rank_rows, view)
                                         : exchange_dense(exchange, rank_rows, view);
}

void exchange_close(column_exchange *exchange) {
    free(exchange->picks.fields);
    free(exchange->picks.index_of);
    free(exchange->requests);
    free(exchange->send_bytes);
    free(exchange->sent.bytes);
    free(exchange->received.bytes);
    free(exchange->first_destination);
    free(exchange->destinations);
    sparse_rows_clear(&exchange->rows);
}
