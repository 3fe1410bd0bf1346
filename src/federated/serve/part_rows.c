// Reading the columns that a part's splits use from a table into host memory.
#include "federated/serve/part_rows.h"

#include <stdlib.h>

#include "base/memory.h"

enum { BLOCK_CELLS = 1 << 18 }; // that are turned from rows into columns at a time

typedef struct {
    part_rows *rows;
    table *data;
    bool *wanted; // for each of the part's columns
    int64_t wanted_count;
    int32_t *found;        // the table's column for each of the part's, or -1
    int32_t *part_column;  // the reverse, for the columns that this rank scans
    int32_t *scanned;      // those columns of the table, ascending
    int64_t scanned_count; // how many
    float *block;
} column_pass;

static stave_status take_batch(void *context, const batch *view, int64_t first) {
    const column_pass *pass = context;
    const int64_t width = pass->scanned_count, most = divide_up(BLOCK_CELLS, max_i64(width, 1));
    for (int64_t done = 0; width && done < view->rows; done += most) {
        const int64_t rows = min_i64(most, view->rows - done);
        batch_read(view, done, rows, comm_device(pass->data->ranks)->threads, pass->block);
        for (int64_t c = 0; c < width; c++) {
            float *to = pass->rows->values[pass->part_column[pass->scanned[c]]] + first + done;
            for (int64_t r = 0; r < rows; r++) to[r] = pass->block[r * width + c];
        }
    }
    return STAVE_OK;
}

// A column's floats fill whole 64-bit words, so that the ranks can sum them.
static stave_status allocate_columns(column_pass *pass) {
    const table *data = pass->data;
    const int64_t columns = data->columns + data->alignment.absent_columns;
    TRY(ALLOCATE(pass->part_column, columns));
    TRY(ALLOCATE(pass->scanned, columns));
    for (int64_t c = 0; c < columns; c++) pass->part_column[c] = -1;
    for (int32_t c = 0; c < pass->rows->columns; c++) {
        if (!pass->wanted[c]) continue;
        TRY(ALLOCATE(pass->rows->values[c], round_up(data->rows, 2)));
        pass->part_column[pass->found[c]] = c;
    }
    for (int64_t c = 0; c < columns; c++)
        if (pass->part_column[c] >= 0 &&
            (data->layout == STAVE_WHOLE_TABLE || table_holds(data, c)))
            pass->scanned[pass->scanned_count++] = (int32_t)c;
    return ALLOCATE(pass->block, BLOCK_CELLS + pass->scanned_count);
}

static stave_status choose_columns(column_pass *pass, const forest *part, bool all_columns) {
    part_rows *rows = pass->rows;
    rows->rows = pass->data->rows;
    rows->columns = part->columns;
    if (!rows->values) TRY(host_allocate((void *)&rows->values, part->columns, sizeof(float *)));
    TRY(ALLOCATE(pass->wanted, part->columns));
    TRY(ALLOCATE(pass->found, part->columns));
    for (int64_t i = 0; i < part->tree_start[part->trees]; i++)
        if (part->nodes[i].column >= 0 && !part_split_owner(part, &part->nodes[i]))
            pass->wanted[part->nodes[i].column] = true;
    for (int64_t c = 0; c < part->columns; c++) {
        pass->wanted[c] = (pass->wanted[c] || all_columns) && !rows->values[c];
        pass->wanted_count += pass->wanted[c];
    }
    return STAVE_OK;
}

static stave_status read_columns(column_pass *pass, const forest *part, bool all_columns) {
    table *data = pass->data;
    TRY(comm_agree(data->ranks, choose_columns(pass, part, all_columns)));
    if (!pass->wanted_count) return STAVE_OK;
    TRY(table_match_columns(data, MODEL_COLUMNS(part, pass->wanted), pass->found));
    TRY(table_match_categories(data, part->columns, part->categories, pass->found));
    TRY(comm_agree(data->ranks, allocate_columns(pass)));
    const selection cells = {.columns = pass->scanned, .column_count = pass->scanned_count};
    TRY(comm_agree(data->ranks, table_scan(data, &cells, take_batch, pass)));
    // Where each rank holds some columns, the others' are zeros, so a sum of the bits is a copy.
    for (int64_t c = 0; data->layout == STAVE_OWN_COLUMNS && c < part->columns; c++)
        if (pass->wanted[c])
            TRY(comm_sum_host(data->ranks, (int64_t *)(void *)pass->rows->values[c],
                              divide_up(data->rows, 2)));
    return STAVE_OK;
}

stave_status part_rows_read(part_rows *rows, const forest *part, table *data, bool all_columns) {
    column_pass pass = {.rows = rows, .data = data};
    const stave_status status = read_columns(&pass, part, all_columns);
    table_forget_alignment(data);
    free(pass.wanted);
    free(pass.found);
    free(pass.part_column);
    free(pass.scanned);
    free(pass.block);
    return status;
}

void part_rows_free(part_rows *rows) {
    for (int64_t c = 0; rows->values && c < rows->columns; c++) free(rows->values[c]);
    free((void *)rows->values);
    *rows = (part_rows){0};
}
