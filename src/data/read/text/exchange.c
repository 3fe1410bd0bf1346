// Gets each rank its own columns of the rows that the ranks of a team have converted.
#include "data/read/text/exchange.h"

#include <stdlib.h>

#include "base/memory.h"

// A cell of a sparse table on its way. The row is counted from the round's first.
typedef struct {
    int32_t row, column;
    float value;
} letter;

static stave_status gather_wishes(exchange *post, const pass *cells, bool between_ranks) {
    const int32_t count = (int32_t)cells->field_count;
    text_pool wishes = {0};
    stave_status status = pool_append(&wishes, &count, sizeof count);
    if (!status) status = pool_append(&wishes, cells->fields, count * (int64_t)sizeof(int32_t));
    if (between_ranks) status = team_join(post->reader, status, &wishes);
    post->wishes = (void *)wishes.bytes;
    return status;
}

static stave_status pick_fields(exchange *post, int lists) {
    field_picks *picks = &post->picks;
    const int64_t fields = post->reader->base.fields;
    TRY(ALLOCATE(picks->fields, fields));
    TRY(ALLOCATE(picks->place_of, fields));
    int32_t *list = post->wishes;
    for (int r = 0; list && r < lists; r++, list += 1 + list[0])
        for (int32_t i = 1; i <= list[0]; i++) picks->place_of[list[i]] = 1;
    for (int32_t field = 0; field < fields; field++) {
        const bool picked = picks->place_of[field];
        picks->place_of[field] = picked ? (int32_t)picks->count : -1;
        if (picked) picks->fields[picks->count++] = field;
    }
    list = post->wishes;
    for (int r = 0; list && r < lists; r++, list += 1 + list[0])
        for (int32_t i = 1; i <= list[0]; i++) list[i] = picks->place_of[list[i]];
    return STAVE_OK;
}

// A counting sort of the wishes by pick.
static stave_status list_addressees(exchange *post, int ranks) {
    const int64_t picks = post->picks.count;
    TRY(ALLOCATE(post->first_addressee, picks + 2));
    int64_t *first = post->first_addressee;
    const int32_t *list = post->wishes;
    for (int r = 0; list && r < ranks; r++, list += 1 + list[0])
        for (int32_t i = 1; i <= list[0]; i++) first[list[i] + 2]++;
    for (int64_t pick = 0; pick < picks; pick++) first[pick + 2] += first[pick + 1];
    TRY(ALLOCATE(post->addressees, first[picks + 1]));
    list = post->wishes;
    for (int r = 0; list && r < ranks; r++, list += 1 + list[0])
        for (int32_t i = 1; i <= list[0]; i++)
            post->addressees[first[list[i] + 1]++] = (addressee){r, i - 1};
    return STAVE_OK;
}

stave_status exchange_open(exchange *post, text_reader *reader, const pass *cells,
                           bool between_ranks) {
    *post = (exchange){.reader = reader, .columns = cells->field_count};
    const int ranks = between_ranks ? reader->team_size : 1;
    TRY(gather_wishes(post, cells, between_ranks));
    TRY(pick_fields(post, ranks));
    TRY(ALLOCATE(post->send_bytes, 3 * (int64_t)ranks)); // the last third is scratch
    post->receive_bytes = post->send_bytes + ranks;
    return between_ranks && reader->base.sparse ? list_addressees(post, ranks) : STAVE_OK;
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

static stave_status send_pieces(exchange *post) {
    TRY(make_room(&post->received, post->receive_bytes, post->reader->team_size));
    return comm_exchange(post->reader->base.ranks, post->sent.bytes, post->send_bytes,
                         post->received.bytes, post->receive_bytes);
}

static stave_status exchange_dense(exchange *post, const int64_t *rank_rows, batch *view) {
    const int ranks = post->reader->team_size;
    const int32_t *list = post->wishes;
    for (int r = 0; r < ranks; r++, list += 1 + list[0]) {
        post->send_bytes[r] = view->rows * list[0] * (int64_t)sizeof(float);
        post->receive_bytes[r] = rank_rows[r] * post->columns * (int64_t)sizeof(float);
    }
    TRY(make_room(&post->sent, post->send_bytes, ranks));
    float *out = (void *)post->sent.bytes;
    list = post->wishes;
    for (int r = 0; r < ranks; r++, list += 1 + list[0]) {
        view->columns = list[0];
        view->pick_columns = list + 1;
        batch_read(view, 0, view->rows, post->reader->threads, out);
        out += view->rows * view->columns;
    }
    TRY(send_pieces(post));
    *view = dense_view((void *)post->received.bytes, sum_of(rank_rows, ranks), post->columns);
    return STAVE_OK;
}

// Sorts the cells by the ranks that want them, and keeps their order otherwise.
static stave_status write_letters(exchange *post, const stave_batch *array, int64_t first_row) {
    const int ranks = post->reader->team_size;
    const int64_t *first = post->first_addressee, *starts = array->row_starts;
    const int32_t *picks = array->column_indices;
    int64_t *next = post->receive_bytes + ranks;
    memset(post->send_bytes, 0, (size_t)ranks * sizeof *post->send_bytes);
    for (int64_t i = 0; i < starts[array->rows]; i++)
        for (int64_t k = first[picks[i]]; k < first[picks[i] + 1]; k++)
            post->send_bytes[post->addressees[k].rank] += sizeof(letter);
    TRY(make_room(&post->sent, post->send_bytes, ranks));
    next[0] = 0;
    for (int r = 1; r < ranks; r++)
        next[r] = next[r - 1] + post->send_bytes[r - 1] / (int64_t)sizeof(letter);
    letter *letters = (void *)post->sent.bytes;
    for (int64_t row = 0; row < array->rows; row++)
        for (int64_t i = starts[row]; i < starts[row + 1]; i++)
            for (int64_t k = first[picks[i]]; k < first[picks[i] + 1]; k++)
                letters[next[post->addressees[k].rank]++] =
                    (letter){(int32_t)(first_row + row), post->addressees[k].column,
                             ((const float *)array->values)[i]};
    return STAVE_OK;
}

static stave_status exchange_sparse(exchange *post, const int64_t *rank_rows, batch *view) {
    const text_reader *reader = post->reader;
    TRY(write_letters(post, &view->array, sum_of(rank_rows, reader->team_rank)));
    int64_t *sizes = post->receive_bytes + reader->team_size;
    for (int r = 0; r < reader->team_size; r++) sizes[r] = sizeof(int64_t);
    TRY(comm_exchange(reader->base.ranks, post->send_bytes, sizes, post->receive_bytes, sizes));
    TRY(send_pieces(post));

    const letter *letters = (void *)post->received.bytes;
    const int64_t count = post->received.size / (int64_t)sizeof(letter);
    sparse_rows *rows = &post->rows;
    rows->rows = sum_of(rank_rows, reader->team_size);
    TRY(sparse_rows_reserve(rows, rows->rows, count));
    for (int64_t row = 0, i = 0; row < rows->rows; row++) {
        for (; i < count && letters[i].row == row; i++) {
            rows->columns[i] = letters[i].column;
            rows->values[i] = letters[i].value;
        }
        rows->row_start[row + 1] = i;
    }
    *view = sparse_rows_view(rows, post->columns);
    return STAVE_OK;
}

stave_status exchange_rows(exchange *post, const int64_t *rank_rows, batch *view) {
    return post->reader->base.sparse ? exchange_sparse(post, rank_rows, view)
                                     : exchange_dense(post, rank_rows, view);
}

void exchange_close(exchange *post) {
    free(post->picks.fields);
    free(post->picks.place_of);
    free(post->wishes);
    free(post->send_bytes);
    free(post->sent.bytes);
    free(post->received.bytes);
    free(post->first_addressee);
    free(post->addressees);
    sparse_rows_clear(&post->rows);
}
