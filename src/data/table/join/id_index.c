// Says which spellings of an ID are equal, and refuses IDs that are missing or repeated.
#include "data/table/join/id_index.h"

#include <string.h>

// The length of the part that is compared. A program that reads integers as floats writes 17 as
// 17.0, so zeros after a decimal point are left out.
static int64_t key_length(const char *id) {
    const char *digits = id + (*id == '-'), *point = digits + strspn(digits, "0123456789");
    const bool padded = point > digits && *point == '.' && !point[1 + strspn(point + 1, "0")];
    return padded ? point - id : (int64_t)strlen(id);
}

stave_status join_add_id(table_reader *reader, const char *id, word_set *ids) {
    const int64_t row = ids->count;
    int32_t first;
    TRY(word_set_add(ids, id, key_length(id), &first));
    if (*id && first == row) return STAVE_OK;
    char place[PLACE_BYTES], earlier[PLACE_BYTES];
    reader_locate_row(reader, row, place, sizeof place);
    if (!*id) return FAIL(STAVE_ERROR_INPUT, "%s: the ID is missing", place);
    reader_locate_row(reader, first, earlier, sizeof earlier);
    return FAIL(STAVE_ERROR_INPUT, "%s: the ID %s is a duplicate of that at %s", place,
                quote_text(id).text, earlier);
}
