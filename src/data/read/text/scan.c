// A pass over a text table. In each round every rank converts, in its own blocks, the columns that
// any rank selected, and then sends each rank its columns.
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/text/exchange.h"

enum { PIECE_CELLS = 1 << 20 }; // bounds the values of a block of short cells

// Consecutive selected rows of one block, for one thread.
typedef struct {
    int64_t block, first, rows;
    int64_t merged_field, unseen_field;
    sparse_rows cells; // of a sparse table
} piece;

typedef struct {
    pass *cells; // without a sink, the cells are only checked
    bool exchanges;
    bool bad_cell; // the whole team failed while converting
    exchange post;

    int64_t block, next; // the first selected row that no round has taken, and its block
    piece *pieces;       // this rank's, in the round
    int64_t piece_count, first;
    int64_t *rank_rows; // one a rank

    float *dense; // this rank's rows of the round
    int64_t dense_capacity;
    sparse_rows sparse;
} scan;

static void scan_clear(const text_reader *reader, scan *job) {
    exchange_close(&job->post);
    for (int64_t i = 0; job->pieces && i < reader->slot_count; i++)
        sparse_rows_clear(&job->pieces[i].cells);
    free(job->pieces);
    free(job->rank_rows);
    free(job->dense);
    sparse_rows_clear(&job->sparse);
}

// Deals the next pieces to the ranks in order. Every rank works out the same deal.
static void deal_round(const text_reader *reader, scan *job) {
    const pass *cells = job->cells;
    const int64_t piece_rows = reader->base.sparse
                                   ? MAX_ROWS
                                   : max_i64(1, PIECE_CELLS / max_i64(1, job->post.picks.count));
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
            if (r == reader->team_rank) {
                piece *part = &job->pieces[job->piece_count++];
                *part = (piece){job->block, job->next, rows, INT64_MAX, INT64_MAX, part->cells};
            }
            job->next += rows;
        }
        job->rank_rows[r] = job->next - first;
        if (r == reader->team_rank) job->first = first;
    }
}

static stave_status load_piece(text_reader *reader, void *context, int64_t i) {
    return text_load_block(reader, &reader->slots[i], ((scan *)context)->pieces[i].block);
}

static stave_status convert_rows(const text_reader *reader, text_slot *slot, const piece *part,
                                 const int64_t *rows, conversion *out) {
    const bool resumes =
        slot->next_offset && slot->next_row <= (rows ? rows[part->first] : part->first);
    const char *at = slot->text + (resumes ? slot->next_offset : 0);
    int64_t row = resumes ? slot->next_row : reader->blocks[part->block].row;
    for (int64_t next = part->first; next < part->first + part->rows;) {
        record line;
        if (!next_record(&reader->form, &at, slot->text + slot->size, &line) || line.fault)
            return bytes_changed(&reader->file);
        if (!reader->format->is_row(reader, &line) || row++ != (rows ? rows[next] : next)) continue;
        next++;
        const stave_status status = reader->format->convert(reader, &line, out);
        if (status) return text_blame(reader, slot, &line, status);
    }
    slot->next_row = row;
    slot->next_offset = at - slot->text;
    return STAVE_OK;
}

static stave_status convert_piece(text_reader *reader, void *context, int64_t i) {
    const scan *job = context;
    piece *part = &job->pieces[i];
    sparse_rows cells = part->cells; // on this thread's stack, away from the others' cache lines
    conversion out = {.picks = &job->post.picks,
                      .sparse = &cells,
                      .slot = &reader->slots[i],
                      .merged_field = INT64_MAX,
                      .unseen_field = INT64_MAX};
    cells.rows = 0;
    if (job->dense) out.dense = job->dense + (part->first - job->first) * out.picks->count;
    stave_status status =
        reader->base.sparse ? sparse_rows_reserve(&cells, part->rows, 0) : STAVE_OK;
    if (!status) status = convert_rows(reader, &reader->slots[i], part, job->cells->rows, &out);
    part->cells = cells;
    part->merged_field = out.merged_field;
    part->unseen_field = out.unseen_field;
    return status;
}

static stave_status join_pieces(scan *job) {
    sparse_rows *all = &job->sparse;
    all->rows = 0;
    TRY(sparse_rows_reserve(all, 0, 0));
    for (int64_t i = 0; i < job->piece_count; i++)
        TRY(sparse_rows_append(all, &job->pieces[i].cells, 0, job->pieces[i].cells.rows));
    return STAVE_OK;
}

// Converts this rank's rows of the round, with a column for each pick.
static stave_status convert_round(text_reader *reader, scan *job, batch *view) {
    const int64_t rows = job->rank_rows[reader->team_rank], columns = job->post.picks.count;
    const bool sparse = reader->base.sparse;
    if (!sparse) TRY(RESERVE(job->dense, job->dense_capacity, rows * columns + 1));
    const slot_task task = {load_piece, convert_piece, job};
    TRY(text_run_slots(reader, &task, sparse || columns ? job->piece_count : 0));
    for (int64_t i = 0; i < job->piece_count; i++) {
        job->cells->merged_field = min_i64(job->cells->merged_field, job->pieces[i].merged_field);
        job->cells->unseen_field = min_i64(job->cells->unseen_field, job->pieces[i].unseen_field);
    }
    if (sparse) TRY(join_pieces(job));
    *view =
        sparse ? sparse_rows_view(&job->sparse, columns) : dense_view(job->dense, rows, columns);
    return STAVE_OK;
}

static stave_status run_rounds(text_reader *reader, scan *job) {
    const pass *cells = job->cells;
    job->exchanges = reader->team_size > 1 && !cells->share_rows && cells->sink;
    TRY(exchange_open(&job->post, reader, cells, job->exchanges));
    if (reader->base.categories.kinds) TRY(text_clear_memos(reader));
    TRY(ALLOCATE(job->pieces, reader->slot_count));
    TRY(ALLOCATE(job->rank_rows, reader->team_size));
    while (job->next < cells->row_count) {
        const int64_t first = job->next;
        deal_round(reader, job);
        batch view = {0};
        const stave_status status = team_settle(reader, convert_round(reader, job, &view));
        job->bad_cell = status == STAVE_ERROR_INPUT;
        TRY(status);
        if (job->exchanges) TRY(exchange_rows(&job->post, job->rank_rows, &view));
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
    TRY(ALLOCATE(fields, base->use.feature_count));
    pass all = {.fields = fields, .row_count = reader->blocks[reader->block_count].row};
    for (int64_t c = 0; c < base->use.feature_count; c++) {
        const int32_t field = base->use.features[c];
        if (!base->use.needed || base->use.needed[field] || failed->place_of[field] >= 0)
            fields[all.field_count++] = field;
    }
    scan job = {.cells = &all};
    const stave_status status = run_rounds(reader, &job);
    scan_clear(reader, &job);
    free(fields);
    return status ? status : bytes_changed(&reader->file);
}

stave_status text_scan(table_reader *base, pass *cells) {
    text_reader *reader = (text_reader *)base;
    scan job = {.cells = cells};
    stave_status status = run_rounds(reader, &job);
    if (job.bad_cell) status = find_first_fault(reader, &job.post.picks);
    if (job.bad_cell && base->shared) status = comm_agree(base->ranks, status);
    scan_clear(reader, &job);
    return status;
}
