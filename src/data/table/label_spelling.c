// Finds labels that read as one number although they look like different classes, as 007 and 7 do.
#include "data/table/label_spelling.h"

#include <stdio.h>

#include "data/table/text/cells.h"
#include "data/table/word_set.h"

enum { MOST_ZEROS = 15 }; // each of a padding's two counts has half of its byte

uint8_t label_padding(const char *begin, const char *end) {
    begin += begin < end && (*begin == '-' || *begin == '+');
    int64_t leading = 0, trailing = 0;
    while (begin + leading + 1 < end && begin[leading] == '0' && is_digit(begin[leading + 1]))
        leading++;
    const char *at = end;
    while (at > begin && at[-1] == '0') at--;
    if (at < end && at > begin && is_digit(at[-1])) {
        trailing = end - at;
        while (at > begin && is_digit(at[-1])) at--;
        if (at == begin || (at[-1] != '.' && at[-1] != ',')) trailing = 0;
    }
    return (uint8_t)(min_i64(leading, MOST_ZEROS) << 4 | min_i64(trailing, MOST_ZEROS));
}

static quotation spell(double value, uint8_t padding) {
    static const char zeros[MOST_ZEROS + 1] = "000000000000000";
    char digits[NUMBER_BYTES];
    if (fabs(value) < 0x1p53 && value == floor(value))
        number_format_whole((int64_t)fabs(value), digits);
    else
        number_format(fabs(value), digits);
    quotation label;
    (void)snprintf(label.text, sizeof label.text, "\"%s%.*s%s%.*s\"", value < 0 ? "-" : "",
                   padding >> 4, zeros, digits, padding & MOST_ZEROS, zeros);
    return label;
}

// `first` gets the padding with which each value in `seen` first came.
static stave_status search(const double *values, const uint8_t *paddings, int64_t count,
                           word_set *seen, uint8_t *first, char pair[PLACE_BYTES]) {
    for (int64_t i = 0; i < count && seen->count <= MAX_CLASSES; i++) {
        if (isnan(values[i])) continue;
        const int64_t before = seen->count;
        int32_t number;
        TRY(word_set_add(seen, &values[i], sizeof *values, &number));
        if (seen->count > before) first[number] = paddings[i];
        if (first[number] == paddings[i]) continue;
        (void)snprintf(pair, PLACE_BYTES, "%s and %s", spell(values[i], first[number]).text,
                       spell(values[i], paddings[i]).text);
        break;
    }
    return STAVE_OK;
}

stave_status find_merged_labels(const double *values, const uint8_t *paddings, int64_t count,
                                char pair[PLACE_BYTES]) {
    uint8_t padded = 0, first[MAX_CLASSES + 1] = {0};
    for (int64_t i = 0; i < count; i++) padded |= paddings[i];
    if (!padded) return STAVE_OK;
    word_set seen = {0};
    const stave_status status = search(values, paddings, count, &seen, first, pair);
    word_set_clear(&seen);
    return status;
}
