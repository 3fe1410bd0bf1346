// A pass over a text table. In each round every rank converts, in its own blocks, the columns that
// any rank selected, and then sends each rank its columns.
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/text.h"

enum { PIECE_CELLS = 1 << 20 }; // bounds a sparse block's dense form

// Consecutive selected rows of one block, for one thread.
typedef struct {
    int64_t block, first, rows;
    int64_t merged_field;
} piece;

typedef struct {
    pass *cells; // without a sink, the cells are only checked
    bool exchanges;
    bool bad_cell; // the whole team failed while converting
    field_picks picks;
    int32_t *wishes; // each rank's number of fields, then their places among the picks

    int64_t block, next; // the first selected row that no round has taken, and its block
    piece *pieces;       // this rank's, in the round
    int64_t piece_count, first;
    int64_t *rank_rows, *send_bytes, *receive_bytes; // one a rank

    float *converted, *sent, *received;
    int64_t converted_capacity, sent_capacity, received_capacity;
} scan;

static void scan_clear(scan *job) {
    free(job->picks.fields);
    free(job->picks.place_of);
    free(job->wishes);
    free(job->pieces);
    free(job->rank_rows);
    free(job->converted);
    free(job->sent);
    free(job->received);
}

static stave_status gather_wishes(text_reader *reader, scan *job) {
    const int32_t count = (int32_t)job->cells->field_count;
    text_pool wishes = {0};
    stave_status status = pool_append(&wishes, &count, sizeof count);
    if (!status)
        status = pool_append(&wishes, job->cells->fields, count * (int64_t)sizeof(int32_t));
    if (job->exchanges) status = team_join(reader, status, &wishes);
    job->wishes = (void *)wishes.bytes;
    return status;
}

// Picks every field that any rank wishes for.
static stave_status pick_fields(text_reader *reader, scan *job) {
    field_picks *picks = &job->picks;
    const int64_t fields = reader->base.fields;
    const int lists = job->exchanges ? reader->team_size : 1;
    TRY(gather_wishes(reader, job));
    TRY(ALLOCATE(picks->fields, fields));
    TRY(ALLOCATE(picks->place_of, fields));
    int32_t *list = job->wishes;
    for (int r = 0; list && r < lists; r++, list += 1 + list[0])
        for (int32_t i = 1; i <= list[0]; i++) picks->place_of[list[i]] = 1;
    for (int32_t field = 0; field < fields; field++) {
        const bool picked = picks->place_of[field];
        picks->place_of[field] = picked ? (int32_t)picks->count : -1;
        if (picked) picks->fields[picks->count++] = field;
    }
    list = job->wishes;
    for (int r = 0; list && r < lists; r++, list += 1 + list[0])
        for (int32_t i = 1; i <= list[0]; i++) list[i] = picks->place_of[list[i]];
    return STAVE_OK;
}

// Deals the next pieces to the ranks in order. Every rank works out the same deal.
static void deal_round(const text_reader *reader, scan *job) {
    const pass *cells = job->cells;
    const int64_t piece_rows = max_i64(1, PIECE_CELLS / max_i64(1, job->picks.count));
    job->piece_count = 0;
    for (int r = 0; r < reader->team_size; r++) {
        const int64_t first = job->next;
        const int64_t limit = cells->share_rows
                                  ? min_i64(cells->row_count, first + cells->share_rows)
                                  : cells->row_count;
        for (int64_t i = 0; i < reader->slot_count && job->next < limit; i++) {
            int64_t end;
            while ((end = pass_rows_before(cells, reader->blocks[job->block + 1].row)) <= job->next)
                job->block++;
            const int64_t rows = min_i64(piece_rows, min_i64(end, limit) - job->next);
            if (r == reader->team_rank)
                job->pieces[job->piece_count++] = (piece){job->block, job->next, rows, INT64_MAX};
            job->next += rows;
        }
        job->rank_rows[r] = job->next - first;
        if (r == reader->team_rank) job->first = first;
    }
}

static stave_status load_piece(text_reader *reader, void *context, int64_t i) {
    return text_load_block(reader, &reader->slots[i], ((scan *)context)->pieces[i].block);
}

static stave_status convert_piece(text_reader *reader, void *context, int64_t i) {
    const scan *job = context;
    const text_slot *slot = &reader->slots[i];
    piece *part = &job->pieces[i];
    const int64_t *rows = job->cells->rows;
    const char *at = slot->text;
    int64_t row = reader->blocks[part->block].row;
    for (int64_t next = part->first; next < part->first + part->rows;) {
        record line;
        if (!next_record(&reader->form, &at, slot->text + slot->size, &line) || line.fault)
            return bytes_changed(&reader->file);
        if (!reader->format->is_row(reader, &line) || row++ != (rows ? rows[next] : next)) continue;
        float *out = job->converted + (next++ - job->first) * job->picks.count;
        const stave_status status =
            reader->format->convert(reader, &line, &job->picks, out, &part->merged_field);
        if (status) return text_blame(reader, slot, &line, status);
    }
    return STAVE_OK;
}

static stave_status convert_round(text_reader *reader, scan *job) {
    const int64_t cells = job->rank_rows[reader->team_rank] * job->picks.count;
    TRY(RESERVE(job->converted, job->converted_capacity, cells + 1));
    const slot_task task = {load_piece, convert_piece, job};
    TRY(text_run_slots(reader, &task, cells ? job->piece_count : 0));
    for (int64_t i = 0; i < job->piece_count; i++)
        job->cells->merged_field = min_i64(job->cells->merged_field, job->pieces[i].merged_field);
    return STAVE_OK;
}

static batch view_of(const float *values, int64_t rows, int64_t columns) {
    const stave_batch array = {.values = values,
                               .rows = rows,
                               .columns = columns,
                               .row_stride = columns,
                               .column_stride = 1};
    return (batch){.array = array, .rows = rows, .columns = columns};
}

static stave_status exchange_round(text_reader *reader, scan *job, int64_t round_rows) {
    const int64_t rows = job->rank_rows[reader->team_rank], columns = job->cells->field_count;
    batch view = view_of(job->converted, rows, job->picks.count);
    const int32_t *list = job->wishes;
    int64_t filled = 0;
    for (int r = 0; r < reader->team_size; r++, list += 1 + list[0]) {
        view.columns = list[0];
        view.pick_columns = list + 1;
        TRY(RESERVE(job->sent, job->sent_capacity, filled + rows * view.columns + 1));
        batch_read(&view, 0, rows, reader->threads, job->sent + filled);
        filled += rows * view.columns;
        job->send_bytes[r] = rows * view.columns * (int64_t)sizeof(float);
        job->receive_bytes[r] = job->rank_rows[r] * columns * (int64_t)sizeof(float);
    }
    TRY(RESERVE(job->received, job->received_capacity, round_rows * columns + 1));
    return comm_exchange(reader->base.ranks, job->sent, job->send_bytes, job->received,
                         job->receive_bytes);
}

static stave_status run_rounds(text_reader *reader, scan *job) {
    const pass *cells = job->cells;
    job->exchanges = reader->team_size > 1 && !cells->share_rows && cells->sink;
    TRY(pick_fields(reader, job));
    TRY(ALLOCATE(job->pieces, reader->slot_count));
    TRY(ALLOCATE(job->rank_rows, 3 * (int64_t)reader->team_size));
    job->send_bytes = job->rank_rows + reader->team_size;
    job->receive_bytes = job->send_bytes + reader->team_size;
    while (job->next < cells->row_count) {
        const int64_t first = job->next;
        deal_round(reader, job);
        const stave_status status = team_settle(reader, convert_round(reader, job));
        job->bad_cell = status == STAVE_ERROR_INPUT;
        TRY(status);
        batch view = view_of(job->converted, job->rank_rows[reader->team_rank], cells->field_count);
        if (job->exchanges) {
            TRY(exchange_round(reader, job, job->next - first));
            view = view_of(job->received, job->next - first, cells->field_count);
        }
        if (cells->sink)
            TRY(cells->sink(cells->context, &view, job->exchanges ? first : job->first));
    }
    return STAVE_OK;
}

// A pass may see only some rows and columns, which vary with the ranks. So that the message does
// not, this fails with the first bad cell in any column that the job needs.
static stave_status find_first_fault(text_reader *reader, const field_picks *failed) {
    const table_reader *base = &reader->base;
    int32_t *fields;
    TRY(ALLOCATE(fields, base->feature_count));
    pass all = {.fields = fields, .row_count = reader->blocks[reader->block_count].row};
    for (int64_t c = 0; c < base->feature_count; c++) {
        const int32_t field = base->features[c];
        if (!base->needed || base->needed[field] || failed->place_of[field] >= 0)
            fields[all.field_count++] = field;
    }
    scan job = {.cells = &all};
    const stave_status status = run_rounds(reader, &job);
    scan_clear(&job);
    free(fields);
    return status ? status : bytes_changed(&reader->file);
}

stave_status text_scan(table_reader *base, pass *cells) {
    text_reader *reader = (text_reader *)base;
    scan job = {.cells = cells};
    stave_status status = run_rounds(reader, &job);
    if (job.bad_cell) status = find_first_fault(reader, &job.picks);
    if (job.bad_cell && base->shared) status = comm_agree(base->ranks, status);
    scan_clear(&job);
    return status;
}
