// Finds a table's columns and rows in its .bed files, and reads some variants at a time.
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "data/bin/bed/bed.h"
#include "data/table/join/join.h"

enum { WINDOW_BYTES = 16 << 20 }; // or a strip's variants, if they take more

typedef struct {
    table_reader *reader;
    int32_t field;
} file_column;

static file_column locate(const table *source, int64_t column) {
    table_reader *reader = source->reader;
    const int32_t field = reader->use.features[column - source->first_held];
    if (!reader->parts) return (file_column){reader, field};
    const table_part *part = reader_part_of(reader, field);
    return (file_column){part->reader, part->fields[field - part->first]};
}

bool column_is_in_bed(const table *source, int64_t column) {
    if (!source->variants || column >= source->columns) return false;
    if (source->categories && source->categories[column].count) return false;
    const file_column own = locate(source, column);
    return reader_is_plink(own.reader) && own.field >= own.reader->sample_fields;
}

static stave_status open_file(bed_window *window, table_reader *reader) {
    const table_reader *whole = window->source->reader;
    window->file = (plink_reader *)reader;
    window->padded_rows = round_up(window->file->fam.rows, PADDED_ROWS);
    free(window->table_row);
    window->table_row = NULL;
    TRY(ALLOCATE(window->table_row, window->padded_rows));
    for (int64_t own = 0; own < window->padded_rows; own++) window->table_row[own] = NO_MATCH;
    for (int32_t row = 0; row < window->source->rows; row++) {
        int64_t own = whole->order ? whole->order[row] : row;
        if (own != NO_MATCH && reader != whole && reader->order) own = reader->order[own];
        if (own != NO_MATCH) window->table_row[own] = row;
    }
    return STAVE_OK;
}

stave_status bed_window_read(bed_window *window, const int32_t *columns, int64_t count) {
    TRY(interrupt_check());
    table_reader *reader = locate(window->source, columns[0]).reader;
    if ((table_reader *)window->file != reader) TRY(open_file(window, reader));
    const int64_t bytes = window->file->variant_bytes;
    count = min_i64(count, round_up(divide_up(WINDOW_BYTES, bytes), STRIP_COLUMNS));
    TRY(RESERVE(window->fields, window->field_capacity, count));
    for (window->count = 0; window->count < count; window->count++) {
        if (columns[window->count] >= window->source->columns) break;
        const file_column next = locate(window->source, columns[window->count]);
        if (next.reader != reader) break;
        window->fields[window->count] = next.field;
    }
    const int64_t used = window->count * bytes, padding = PADDED_ROWS / CELLS_PER_BYTE;
    TRY(RESERVE(window->codes, window->code_capacity, used + padding));
    memset(window->codes + used, 0, padding);
    return plink_read_packed(window->file, window->fields, window->count, 0, bytes, bytes,
                             window->codes);
}

void bed_window_clear(bed_window *window) {
    free(window->table_row);
    free(window->fields);
    free(window->codes);
}

stave_status bed_mask_rows(const bed_window *window, const bool *chosen, row_mask *mask) {
    if (mask->file == window->file) return STAVE_OK;
    free(mask->low_bits);
    *mask = (row_mask){.file = window->file};
    TRY(ALLOCATE(mask->low_bits, window->padded_rows / WORD_ROWS));
    for (int64_t own = 0; own < window->padded_rows; own++) {
        const int32_t row = window->table_row[own];
        if (row == NO_MATCH || (chosen && !chosen[row])) continue;
        mask->low_bits[own / WORD_ROWS] |= (uint64_t)1 << own % WORD_ROWS * 2;
        mask->rows++;
    }
    return STAVE_OK;
}
