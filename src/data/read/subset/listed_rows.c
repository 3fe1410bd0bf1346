// Finds the rows that --only-rows keeps, by the IDs that its file lists.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/read/subset/kept_rows.h"
#include "data/read/subset/list_file.h"
#include "data/table/join/id_index.h"

enum { PLINK_IID_COLUMN = 1 }; // after the family's ID
enum { READINGS = 3 };

typedef struct {
    list_file list;
    table_reader *reader;
    const row_metadata *metadata;
    text_pool word;
} row_search;

// One way to read the list, and what it finds in the table.
typedef struct {
    int64_t first_line, column;
    bool by_family; // the list has family IDs, so a repeated ID is two different people
    word_set ids;
    bool *found;    // by listed ID
    bool *left_out; // by row
    int64_t found_count;
    int64_t repeated;               // a row whose ID an earlier one has too, or -1
    quotation example, repeated_id; // of the table's IDs
} list_reading;

static void reading_clear(list_reading *reading) {
    word_set_clear(&reading->ids);
    free(reading->found);
    free(reading->left_out);
}

// Sets `*column` to that of the first line's cell that is `name`, or #name. Else it leaves it.
static void find_in_header(const list_file *list, const char *name, int64_t *column) {
    const char *at = list->lines[0].begin;
    cell text;
    for (int64_t i = 0; next_cell(&list->form, &at, list->lines[0].end, &text); i++) {
        text = trim_cell(text);
        text.begin += text.begin < text.end && *text.begin == '#';
        if (cell_spells(text, name + (*name == '#'))) *column = i;
    }
}

static stave_status compare_rows(row_search *search, list_reading *reading, id_cursor *cursor) {
    text_pool *id = &search->word;
    reading->repeated = -1;
    for (int64_t row = 0; row < search->metadata->rows; row++) {
        id->size = 0;
        TRY(id_cursor_append(cursor, row, id));
        if (!row) reading->example = quote_text(id->bytes);
        const int32_t listed = join_find_id(&reading->ids, id->bytes);
        reading->left_out[row] = listed < 0;
        if (listed < 0) continue;
        if (reading->found[listed] && reading->repeated < 0) {
            reading->repeated = row;
            reading->repeated_id = quote_text(id->bytes);
        }
        reading->found_count += !reading->found[listed];
        reading->found[listed] = true;
    }
    return STAVE_OK;
}

static stave_status try_reading(row_search *search, list_reading *reading) {
    for (int64_t i = reading->first_line; i < search->list.count; i++) {
        TRY(list_file_word(&search->list, i, reading->column, &search->word));
        if (!*search->word.bytes) // it has only an ID
            TRY(list_file_word(&search->list, i, WHOLE_LINE, &search->word));
        const char *id = search->word.bytes;
        if (*id) TRY(word_set_add(&reading->ids, id, join_id_length(id), NULL));
    }
    TRY(ALLOCATE(reading->found, reading->ids.count));
    TRY(ALLOCATE(reading->left_out, search->metadata->rows));
    const row_ids ids = ids_read(search->reader, search->metadata);
    id_cursor cursor = {.ids = &ids, .path = search->reader->path};
    const stave_status status = compare_rows(search, reading, &cursor);
    id_cursor_clear(&cursor);
    return status;
}

static stave_status accept_reading(const row_search *search, list_reading *reading,
                                   row_filter *filter) {
    const char *path = search->list.path, *table = search->reader->path;
    if (!reading->ids.count) return FAIL(STAVE_ERROR_INPUT, "--only-rows: %s lists no IDs", path);
    int64_t absent = 0;
    while (absent < reading->ids.count && reading->found[absent]) absent++;
    if (!reading->found_count)
        return FAIL(STAVE_ERROR_INPUT,
                    "--only-rows: %s and %s have no ID in common: one has IDs such as %s, and the "
                    "other such as %s; IDs must be spelt alike, leading zeros and letter case too",
                    table, path, reading->example.text,
                    quote_text(word_set_at(&reading->ids, 0, NULL)).text);
    if (reading->by_family && reading->repeated >= 0) {
        char place[PLACE_BYTES];
        reader_locate_row(search->reader, reading->repeated, place, sizeof place);
        return FAIL(STAVE_ERROR_INPUT,
                    "--only-rows: %s repeats the ID %s, and Stave does not tell rows apart by the "
                    "family IDs in %s; give each row an ID of its own",
                    place, reading->repeated_id.text, path);
    }
    if (absent < reading->ids.count)
        comm_warn(search->reader->ranks,
                  "--only-rows: %s lacks %" PRId64 " of the %" PRId64
                  " IDs that %s lists, the first being %s",
                  table, reading->ids.count - reading->found_count, reading->ids.count, path,
                  quote_text(word_set_at(&reading->ids, absent, NULL)).text);
    filter->left_out = reading->left_out;
    reading->left_out = NULL;
    return STAVE_OK;
}

// Without a header, the IDs may instead be in the first column, or all on one line.
static stave_status check_first_column(row_search *search, const list_reading *second,
                                       list_reading *first) {
    *first = (list_reading){.column = 0};
    TRY(try_reading(search, first));
    if (first->found_count < second->found_count ||
        !memcmp(first->left_out, second->left_out, (size_t)search->metadata->rows))
        return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "--only-rows: %s has several columns, so the IDs should be in the second, as in "
                "PLINK, but the first has at least as many of those in %s; list one ID on each "
                "line, or add a header that calls their column IID",
                search->list.path, search->reader->path);
}

// Without a header, a line of several cells is a family's ID and then the row's, as in PLINK. But
// an ID may have a space in it, so whole lines are tried too, and the table's IDs decide.
static stave_status search_rows(row_search *search, const char *id_name,
                                list_reading readings[READINGS], row_filter *filter) {
    const list_file *list = &search->list;
    int64_t named = WHOLE_LINE, family = WHOLE_LINE;
    find_in_header(list, "IID", &named);
    if (id_name) find_in_header(list, id_name, &named);
    find_in_header(list, "FID", &family);
    const bool has_header = named != WHOLE_LINE;
    const bool wide = count_cells(&list->form, &list->lines[0]) > 1;
    readings[0] = (list_reading){.first_line = has_header,
                                 .column = wide ? named : WHOLE_LINE,
                                 .by_family = family != WHOLE_LINE && family != named};
    TRY(try_reading(search, &readings[0]));
    if (has_header || !wide) return accept_reading(search, &readings[0], filter);
    readings[1] = (list_reading){.column = PLINK_IID_COLUMN, .by_family = true};
    TRY(try_reading(search, &readings[1]));
    if (readings[1].found_count < readings[0].found_count)
        return accept_reading(search, &readings[0], filter);
    TRY(check_first_column(search, &readings[1], &readings[2]));
    return accept_reading(search, &readings[1], filter);
}

stave_status filter_unlisted(row_filter *filter, const char *path, table_reader *reader,
                             int64_t id_field, const row_metadata *metadata) {
    row_search search = {.reader = reader, .metadata = metadata};
    list_reading readings[READINGS] = {0};
    const char *id_name =
        reader->names && *reader->names[id_field] ? reader->names[id_field] : NULL;
    stave_status status = list_file_read(&search.list, reader->ranks, path);
    if (!status) status = search_rows(&search, id_name, readings, filter);
    for (int i = 0; i < READINGS; i++) reading_clear(&readings[i]);
    list_file_clear(&search.list);
    free(search.word.bytes);
    return status;
}
