// The small things that every reader needs.
#include "data/table/reader.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/row_ids.h"
#include "data/table/word_set.h"

stave_status pool_append(text_pool *pool, const void *bytes, int64_t size) {
    if (size <= 0) return STAVE_OK;
    TRY(RESERVE(pool->bytes, pool->capacity, pool->size + size));
    memcpy(pool->bytes + pool->size, bytes, (size_t)size);
    pool->size += size;
    return STAVE_OK;
}

stave_status pool_add_text(text_pool *pool, const char *text, int64_t length) {
    TRY(pool_append(pool, text, length));
    return pool_append(pool, "", 1);
}

void labels_clear(table_labels *labels) {
    free(labels->values);
    host_free_texts(labels->words, labels->word_count);
    *labels = (table_labels){0};
}

void row_facts_clear(row_facts *facts) {
    labels_clear(&facts->labels);
    free(facts->weights);
    free(facts->group_start);
    free(facts->margins);
    free(facts->ids.bytes);
    *facts = (row_facts){0};
}

const char *label_fault(double label) {
    return isnan(label) ? "is missing or NaN" : isinf(label) ? "is infinite" : NULL;
}

const char *weight_fault(double weight) {
    if (!isfinite(weight)) return label_fault(weight);
    return weight < 0 ? "is negative" : weight > FLT_MAX ? "is too large for float32" : NULL;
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
    TRY(ALLOCATE(reader->features, reader->fields));
    for (int64_t field = 0; field < reader->fields; field++)
        if (!excluded || !excluded[field])
            reader->features[reader->feature_count++] = (int32_t)field;
    return STAVE_OK;
}

void reader_free(table_reader *reader) {
    if (!reader) return;
    if (reader->ops && reader->ops->close) reader->ops->close(reader);
    host_free_texts(reader->names, reader->fields);
    if (reader->first_row) word_set_clear(reader->first_row);
    free(reader->first_row);
    free(reader->path);
    free(reader->margin_fields);
    free(reader->features);
    free(reader->needed);
    free(reader->dropped);
    free(reader->id_name);
    free(reader->ids.bytes);
    row_ids_forget(reader);
    free(reader->order);
    free((void *)reader->recoded.columns);
    free(reader->categorical);
    free(reader->numeric);
    free(reader->declared);
    free(reader);
}
