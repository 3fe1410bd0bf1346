// Gets each rank its own columns of the rows that the ranks of a team have converted.
#pragma once

#include "data/read/text/text.h"

BEGIN_C

// A rank that wants a pick, and the pick's column there.
typedef struct {
    int32_t rank, column;
} addressee;

typedef struct {
    text_reader *reader;
    field_picks picks; // every field that any rank selected
    int32_t *wishes;   // each rank's number of fields, then their places among the picks
    int64_t columns;   // this rank's
    int64_t *send_bytes, *receive_bytes;
    text_pool sent, received;

    // For a sparse table.
    int64_t *first_addressee; // of each pick, and the end
    addressee *addressees;
    sparse_rows rows;
} exchange;

// Collective if `between_ranks`. Otherwise it only picks this rank's own fields.
stave_status exchange_open(exchange *post, text_reader *reader, const pass *cells,
                           bool between_ranks);
// Collective. `view` has this rank's rows and all the picks. It becomes all ranks' rows, of which
// `rank_rows` has the counts, and this rank's columns, and is valid until the next call.
stave_status exchange_rows(exchange *post, const int64_t *rank_rows, batch *view);
// A zeroed exchange may be closed.
void exchange_close(exchange *post);

static inline batch dense_view(const float *values, int64_t rows, int64_t columns) {
    const stave_batch array = {.values = values,
                               .rows = rows,
                               .columns = columns,
                               .row_stride = columns,
                               .column_stride = 1};
    return (batch){.array = array, .rows = rows, .columns = columns};
}

END_C
