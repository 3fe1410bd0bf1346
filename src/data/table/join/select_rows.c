// Looks up the IDs of an open table, and reduces it to chosen rows.
#include "data/table/join/select_rows.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/join/id_index.h"

stave_status table_set_ids(table *data, const char *const *ids, int64_t rows) {
    row_ids *kept = &data->reader->row_ids;
    if (kept->name) return FAIL(STAVE_ERROR_USAGE, "%s has IDs already", data->meta.origin);
    if (rows != data->rows)
        return FAIL(STAVE_ERROR_USAGE, "there are %lld IDs for %lld rows", (long long)rows,
                    (long long)data->rows);
    kept->in_memory.size = 0;
    for (int64_t row = 0; row < rows && comm_rank(data->ranks) == 0; row++) {
        if (!ids[row]) return FAIL(STAVE_ERROR_INPUT, "row %lld: the ID is NULL", (long long)row);
        TRY(pool_add_text(&kept->in_memory, ids[row], (int64_t)strlen(ids[row])));
    }
    return host_copy_text(&kept->name, "id");
}

stave_status table_index_ids(const table *data, word_set *ids) {
    id_cursor cursor = table_id_cursor(data);
    text_pool id = {0};
    stave_status status = STAVE_OK;
    for (int64_t row = 0; !status && row < data->rows; row++) {
        id.size = 0;
        status = id_cursor_append(&cursor, row, &id);
        if (!status) status = join_add_id(data->reader, id.bytes, ids);
    }
    id_cursor_clear(&cursor);
    free(id.bytes);
    return status;
}

void table_drop_labels(table *data) {
    labelled_rows *meta = &data->meta;
    labels_clear(&meta->labels);
    free(meta->weights);
    free(meta->group_start);
    free(meta->margins);
    free(meta->file_row);
    *meta = (labelled_rows){.ranks = meta->ranks, .origin = meta->origin, .rows = meta->rows};
}

// The rows ascend, so each array can be compacted where it is.
static stave_status select_labels(labelled_rows *meta, const int64_t *rows, int64_t count) {
    double *labels = meta->labels.values;
    const int64_t columns = label_columns(&meta->labels);
    for (int64_t i = 0; labels && i < count; i++)
        memmove(labels + i * columns, labels + rows[i] * columns, columns * sizeof *labels);
    for (int64_t i = 0; meta->weights && i < count; i++) meta->weights[i] = meta->weights[rows[i]];
    for (int64_t output = 0; meta->margins && output < meta->margin_outputs; output++)
        for (int64_t i = 0; i < count; i++)
            meta->margins[output * count + i] = meta->margins[output * meta->rows + rows[i]];
    if (meta->group_start) {
        int64_t groups = 0, next = 0;
        for (int64_t group = 0; group < meta->groups; group++) {
            const int64_t start = next;
            while (next < count && rows[next] < meta->group_start[group + 1]) next++;
            if (next > start) meta->group_start[groups++] = start;
        }
        meta->group_start[groups] = count;
        meta->groups = groups;
    }
    return labels && meta->labels.words ? labels_drop_unused_classes(&meta->labels, count)
                                        : STAVE_OK;
}

static stave_status select_ids(table *data, const int64_t *rows, int64_t count) {
    id_cursor cursor = table_id_cursor(data);
    text_pool kept = {0};
    stave_status status = STAVE_OK;
    for (int64_t i = 0; !status && i < count; i++)
        status = id_cursor_append(&cursor, rows[i], &kept);
    id_cursor_clear(&cursor);
    row_ids *ids = &data->reader->row_ids;
    row_ids_forget(ids);
    free(ids->in_memory.bytes);
    ids->in_memory = kept;
    return status;
}

static stave_status select_own_rows(table *data, const int64_t *rows, int64_t count, bool leads) {
    table_reader *reader = data->reader;
    if (leads) {
        TRY(select_labels(&data->meta, rows, count));
        if (table_id_name(data) && comm_rank(data->ranks) == 0) TRY(select_ids(data, rows, count));
    } else {
        table_drop_labels(data);
        row_ids_clear(&reader->row_ids);
        reader->row_ids = (row_ids){0};
    }
    // The ranks' own files may have been joined already.
    int64_t *order;
    TRY(ALLOCATE(order, count));
    data->matched_rows = 0;
    for (int64_t i = 0; i < count; i++) {
        order[i] = rows[i] >= 0 && reader->order ? reader->order[rows[i]] : rows[i];
        data->matched_rows += order[i] >= 0;
    }
    free(reader->order);
    reader->order = order;
    data->rows = data->meta.rows = count;
    free(data->meta.file_row);
    data->meta.file_row = NULL;
    return DUPLICATE(data->meta.file_row, order, count);
}

stave_status table_select_rows(table *data, const int64_t *rows, int64_t count, bool leads) {
    return comm_agree(data->ranks, select_own_rows(data, rows, count, leads));
}
