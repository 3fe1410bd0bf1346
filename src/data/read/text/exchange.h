// Sends each rank its own columns, when the ranks that share a text file have each parsed some
// rows.
#pragma once

#include "data/read/text/text.h"

BEGIN_C

// A rank that wants one of the picked fields, and the column that the field becomes there.
typedef struct {
    int32_t rank, column;
} destination;

typedef struct {
    text_reader *reader;
    field_picks picks; // every field that any rank selected
    int32_t *requests; // each rank's number of fields, then their indices in `picks`
    int64_t columns;   // this rank's
    int64_t *send_bytes, *receive_bytes;
    text_pool sent, received;

    // For a sparse table.
    int64_t *first_destination; // in `destinations`, of each picked field and of the end
    destination *destinations;
    sparse_rows rows;
} column_exchange;

// Collective if `between_ranks`. Otherwise it only picks this rank's own fields.
stave_status exchange_open(column_exchange *exchange, text_reader *reader, const pass *cells,
                           bool between_ranks);
// Collective. On entry, `view` has this rank's rows and every picked field. On return it has all
// ranks' rows and this rank's columns, and is valid until the next call. `rank_rows` has each
// rank's number of rows.
stave_status exchange_rows(column_exchange *exchange, const int64_t *rank_rows, batch *view);
// A zeroed exchange may be closed.
void exchange_close(column_exchange *exchange);

static inline batch dense_view(const float *values, int64_t rows, int64_t columns) {
    const stave_batch array = {.values = values,
                               .rows = rows,
                               .columns = columns,
                               .row_stride = columns,
                               .column_stride = 1};
    return (batch){.array = array, .rows = rows, .columns = columns};
}

END_C
