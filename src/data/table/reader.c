// Helpers that all readers share, and freeing a reader.
#include "data/table/reader.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/row_ids.h"
#include "data/table/word_set.h"
#include <inttypes.h>

void row_metadata_clear(row_metadata *metadata) {
    labels_clear(&metadata->labels);
    labels_clear(&metadata->folds);
    free(metadata->weights);
    free(metadata->group_start);
    free(metadata->margins);
    free(metadata->ids.bytes);
    *metadata = (row_metadata){0};
}

int64_t pass_rows_before(const pass *cells, int64_t row) {
    if (!cells->rows) return row;
    int64_t low = 0, high = cells->row_count;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (cells->rows[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

stave_status reader_set_features(table_reader *reader, const bool *excluded) {
    TRY(ALLOCATE(reader->use.features, reader->fields));
    for (int64_t field = 0; field < reader->fields; field++)
        if (!excluded || !excluded[field])
            reader->use.features[reader->use.feature_count++] = (int32_t)field;
    return STAVE_OK;
}

stave_status reader_name_labels(const table_reader *reader, const int64_t roles[ROLES],
                                table_labels *labels) {
    labels->several = reader_several_labels(reader, roles);
    if (!labels->several || !reader->names) return STAVE_OK;
    TRY(ALLOCATE(labels->names, labels->several));
    for (int64_t k = 0; k < labels->several; k++)
        TRY(host_copy_text(&labels->names[k], reader->names[reader->use.label_fields[k]]));
    return STAVE_OK;
}

void reader_free(table_reader *reader) {
    if (!reader) return;
    if (reader->ops && reader->ops->close) reader->ops->close(reader);
    host_free_texts(reader->names, reader->fields);
    host_free_texts(reader->variants, reader->fields);
    if (reader->first_row) word_set_clear(reader->first_row);
    free(reader->first_row);
    free(reader->path);
    free(reader->use.margin_fields);
    free(reader->use.label_fields);
    free(reader->use.features);
    free(reader->use.needed);
    free(reader->use.dropped);
    row_ids_clear(&reader->row_ids);
    free(reader->order);
    free((void *)reader->use.recoded.columns);
    free(reader->categories.categorical_option);
    free(reader->categories.numeric_option);
    free(reader->categories.declared);
    free(reader);
}

const table_part *reader_part_of(const table_reader *reader, int64_t field) {
    const table_part *part = reader->parts;
    while (field >= part->first + part->count) part++;
    return part;
}

void reader_locate_row(table_reader *reader, int64_t row, char *text, size_t bytes) {
    if (reader->parts) { // its rows are the first file's
        reader = reader->parts[0].reader;
        if (reader->order) row = reader->order[row];
    }
    const int64_t line = reader->ops->line_of ? reader->ops->line_of(reader, row) : 0;
    if (reader->ops->locate_row)
        reader->ops->locate_row(reader, row, text, bytes);
    else if (line)
        (void)snprintf(text, bytes, "%s line %" PRId64, reader->path, line);
    else if (reader->path)
        (void)snprintf(text, bytes, "%s row %" PRId64, reader->path, row);
    else
        (void)snprintf(text, bytes, "row %" PRId64, row);
}

void reader_spill_ids(table_reader *reader, text_pool *ids) {
    if (reader->shared && !reader->is_part)
        row_ids_spill(&reader->row_ids, ids, reader->ranks, reader->path);
}
