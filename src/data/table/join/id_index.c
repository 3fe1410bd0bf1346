// Says which spellings of an ID are equal, and refuses IDs that are missing or repeated.
#include "data/table/join/id_index.h"

#include <string.h>

int64_t join_id_length(const char *id) {
    const char *digits = id + (*id == '-'), *point = digits + strspn(digits, "0123456789");
    const bool padded = point > digits && *point == '.' && !point[1 + strspn(point + 1, "0")];
    return padded ? point - id : (int64_t)strlen(id);
}

stave_status join_add_id(table_reader *reader, const char *id, word_set *ids) {
    const int64_t row = ids->count;
    int32_t first;
    TRY(word_set_add(ids, id, join_id_length(id), &first));
    if (*id && first == row) return STAVE_OK;
    if (*id) return join_refuse_duplicate(reader, id, row, first);
    char place[PLACE_BYTES];
    join_locate_row(reader, row, place);
    return FAIL(STAVE_ERROR_INPUT, "%s: the ID is missing", place);
}

int32_t join_find_id(const word_set *ids, const char *id) {
    return word_set_find(ids, id, join_id_length(id));
}

stave_status join_refuse_duplicate(table_reader *reader, const char *id, int64_t row,
                                   int64_t first) {
    char place[PLACE_BYTES], earlier[PLACE_BYTES];
    join_locate_row(reader, row, place);
    join_locate_row(reader, first, earlier);
    const bool has_families = reader->variants || (reader->names && strstr(*reader->names, "FID"));
    return FAIL(STAVE_ERROR_INPUT, "%s: the ID %s is a duplicate of that at %s%s", place,
                quote_text(id).text, earlier,
                has_families ? "; Stave does not tell samples apart by their family IDs, so give "
                               "each an IID of its own, with plink --update-ids"
                             : "");
}

void join_locate_row(table_reader *reader, int64_t row, char place[PLACE_BYTES]) {
    const int64_t *order = reader->order;
    reader_locate_row(reader, order && order[row] >= 0 ? order[row] : row, place, PLACE_BYTES);
}
