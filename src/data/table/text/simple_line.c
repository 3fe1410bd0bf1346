// Finds the end of a simple line, 64 bytes at a time. A line is simple if it has no quotes, or has
// them only round whole cells, as programs write them.
#include "data/table/text/cells.h"
#include "data/table/text/lanes.h"

enum { WINDOW = 64 };

// A bit for each byte of a window, with the first byte's lowest.
typedef struct {
    uint64_t stops, quotes, separators;
} byte_masks;

static inline byte_masks classify_window(const char *at, char separator) {
    byte_masks found = {0};
#pragma GCC unroll 4
    for (int i = 0; i < WINDOW; i += LANES) {
        const lanes text = load_lanes(at + i);
        found.stops |= lane_bits((text == '\n') | (text == '\r') | (text == 0)) << i;
        found.quotes |= lane_bits(text == '"') << i;
        found.separators |= lane_bits(text == (signed char)separator) << i;
    }
    return found;
}

// The same for a window that reaches `end`, from which on it has zeros.
static byte_masks classify_last_window(const char *at, const char *end, char separator) {
    char padded[WINDOW] = {0};
    memcpy(padded, at, (size_t)(end - at));
    return classify_window(padded, separator);
}

// Each bit becomes the parity of the bits up to it.
static inline uint64_t running_parity(uint64_t bits) {
#pragma GCC unroll 6
    for (int shift = 1; shift < WINDOW; shift *= 2) bits ^= bits << shift;
    return bits;
}

const char *skip_simple_line(const dialect *form, const char *end, record *line) {
    uint64_t was_inside = 0, may_open = 1; // as a window starts
    uint64_t any_quotes = 0;
    int64_t hidden = 0;
    for (const char *at = line->begin;; at += WINDOW) {
        const byte_masks found = end - at >= WINDOW
                                     ? classify_window(at, form->separator)
                                     : classify_last_window(at, end, form->separator);
        const uint64_t in_line = (found.stops - 1) & ~found.stops;
        const uint64_t quotes = form->quotes ? found.quotes & in_line : 0;
        const uint64_t leads = found.separators | quotes;
        if (quotes | was_inside) {
            // An opening quote is inside and a closing one is not. A doubled one closes and opens.
            const uint64_t inside = running_parity(quotes) ^ (0 - was_inside);
            if (quotes & inside & ~(leads << 1 | may_open)) return line->begin;
            if (found.separators & inside)
                hidden += __builtin_popcountll(found.separators & inside);
            was_inside = inside >> (WINDOW - 1);
            any_quotes |= quotes;
        }
        may_open = leads >> (WINDOW - 1);
        if (!found.stops) continue;
        if (was_inside) return line->begin;
        line->quoted = any_quotes;
        line->hidden = hidden;
        return at + __builtin_ctzll(found.stops);
    }
}
