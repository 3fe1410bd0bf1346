// Checks, sixteen bytes at a time, that some text has only numbers and missing values.
#include "data/table/text/cells.h"
#include "data/table/text/lanes.h"

enum { LOOK_BACK = 3 };

typedef struct {
    lanes separator, mark;
    lanes usual_missing; // all ones if the usual spellings of a missing value hold
} alphabet;

static inline lanes digits(lanes text) {
    return (text >= '0') & (text <= '9');
}

static inline lanes borders(const alphabet *known, lanes text) {
    return (text == known->separator) | (text == '\n') | (text == '\r');
}

// Whether each of the bytes from `at` on fits in a number or a missing value, given its neighbours.
static inline bool all_fit(const alphabet *known, const char *at) {
    const lanes before = load_lanes(at - 1), c = load_lanes(at), after = load_lanes(at + 1);
    const lanes follows_digit = digits(before), leads_digit = digits(after);
    const lanes first = borders(known, before), last = borders(known, after);
    const lanes letter = c | ' ';
    // A mark so soon after another is that of a date, such as 18.02.2024.
    const lanes again =
        (load_lanes(at - 2) == known->mark) | (load_lanes(at - LOOK_BACK) == known->mark);
    const lanes number = digits(c) | ((c == known->mark) & (follows_digit | leads_digit) & ~again) |
                         (((c == '-') | (c == '+')) & leads_digit & ~follows_digit) |
                         ((letter == 'e') & follows_digit & ((after == '-') | (after == '+')));
    // NA, NaN and ?.
    const lanes gap =
        ((letter == 'n') & ((first & ((after | ' ') == 'a')) | (last & ((before | ' ') == 'a')))) |
        ((letter == 'a') & ((before | ' ') == 'n') & (last | ((after | ' ') == 'n'))) |
        ((c == '?') & first & last);
    const lanes fit =
        number | borders(known, c) | ((c == ' ') & first) | (gap & known->usual_missing);
    return !lane_bits(~fit);
}

// The same for up to LANES bytes at an end of the text, which has line breaks all round it.
static bool edge_fits(const alphabet *known, const char *begin, const char *at, const char *end) {
    char padded[LOOK_BACK + LANES + 1];
    memset(padded, '\n', sizeof padded);
    const int64_t back = min_i64(at - begin, LOOK_BACK);
    memcpy(padded + LOOK_BACK - back, at - back, (size_t)(back + min_i64(end - at, LANES + 1)));
    return all_fit(known, padded + LOOK_BACK);
}

bool only_numerals(const dialect *form, const char *begin, const char *end) {
    const lanes zero = {0};
    const alphabet known = {zero + (signed char)form->separator,
                            zero + (signed char)decimal_mark(form), form->missing ? zero : ~zero};
    if (!edge_fits(&known, begin, begin, end)) return false;
    if (end - begin <= LANES) return true;
    const char *at = begin + LANES;
    for (; end - at > LANES; at += LANES)
        if (!all_fit(&known, at)) return false;
    return edge_fits(&known, begin, at, end);
}
