// Tells, sixteen bytes at a time, that some text has no cell that could be a word.
#include "data/read/cells.h"

enum { LANES = 16, LOOK_BACK = 3 };

typedef signed char bytes __attribute__((vector_size(LANES)));

typedef struct {
    bytes separator, mark;
    bytes usual_missing; // all ones if the usual spellings of a missing value hold
} alphabet;

static inline bytes load(const char *at) {
    bytes loaded;
    memcpy(&loaded, at, sizeof loaded);
    return loaded;
}

static inline bytes digits(bytes text) {
    return (text >= '0') & (text <= '9');
}

static inline bytes borders(const alphabet *known, bytes text) {
    return (text == known->separator) | (text == '\n') | (text == '\r');
}

// Judges each byte from `at` on by its neighbours.
static inline bool all_fit(const alphabet *known, const char *at) {
    const bytes before = load(at - 1), c = load(at), after = load(at + 1);
    const bytes follows_digit = digits(before), leads_digit = digits(after);
    const bytes first = borders(known, before), last = borders(known, after);
    const bytes letter = c | ' ';
    // A mark so soon after another is that of a date, such as 18.02.2024.
    const bytes again = (load(at - 2) == known->mark) | (load(at - LOOK_BACK) == known->mark);
    const bytes number = digits(c) | ((c == known->mark) & (follows_digit | leads_digit) & ~again) |
                         (((c == '-') | (c == '+')) & leads_digit & ~follows_digit) |
                         ((letter == 'e') & follows_digit & ((after == '-') | (after == '+')));
    // NA, NaN and ?.
    const bytes gap =
        ((letter == 'n') & ((first & ((after | ' ') == 'a')) | (last & ((before | ' ') == 'a')))) |
        ((letter == 'a') & ((before | ' ') == 'n') & (last | ((after | ' ') == 'n'))) |
        ((c == '?') & first & last);
    const bytes fit =
        number | borders(known, c) | ((c == ' ') & first) | (gap & known->usual_missing);
    uint64_t halves[2];
    memcpy(halves, &fit, sizeof halves);
    return (halves[0] & halves[1]) == UINT64_MAX;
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
    const bytes zero = {0};
    const alphabet known = {zero + (signed char)form->separator,
                            zero + (signed char)decimal_mark(form), form->missing ? zero : ~zero};
    if (!edge_fits(&known, begin, begin, end)) return false;
    if (end - begin <= LANES) return true;
    const char *at = begin + LANES;
    for (; end - at > LANES; at += LANES)
        if (!all_fit(&known, at)) return false;
    return edge_fits(&known, begin, at, end);
}
