// Splits text into records, and records into cells.
#include "data/table/text/cells.h"

bool opens_cell(const dialect *form, const char *begin, const char *at, bool at_start) {
    const char *const quote = at;
    while (at > begin && is_padding(form, at[-1])) at--;
    if (form->separator == ' ' && at < quote) return true;
    if (at == begin) return at_start;
    return at[-1] == form->separator || at[-1] == '\n' || at[-1] == '\r';
}

// In runs short enough for a one-byte counter, which lets the loop use whole vectors.
static int64_t count_byte(const char *begin, const char *end, char byte) {
    enum { RUN = 240 };
    int64_t count = 0;
    while (begin < end) {
        const int64_t length = min_i64(end - begin, RUN);
        uint8_t found = 0;
        for (int64_t i = 0; i < length; i++) found += begin[i] == byte;
        count += found;
        begin += length;
    }
    return count;
}

int64_t count_line_breaks(const char *begin, const char *end) {
    int64_t count = count_byte(begin, end, '\n');
    for (const char *at = begin; (at = memchr(at, '\r', (size_t)(end - at)));)
        count += ++at == end || *at != '\n';
    return count;
}

// The quote that closes a cell whose text starts at `at`, or `end`.
static const char *closing_quote(const char *at, const char *end) {
    while ((at = memchr(at, '"', (size_t)(end - at)))) {
        if (at + 1 == end || at[1] != '"') return at;
        at += 2;
    }
    return end;
}

// Moves past the quoted cell that opens at `quote`.
static const char *pass_quoted(const dialect *form, const char *quote, const char *end,
                               record *line) {
    line->quoted = true;
    // Most cells are short, with no separator, zero byte or quote within.
    const char *close = quote + 1;
    while (*close != '"' && *close != form->separator && *close) close++;
    const bool simple = close < end && close[0] == '"' && close[1] != '"';
    if (!simple) {
        close = closing_quote(quote + 1, end);
        line->hidden += count_byte(quote, close, form->separator);
    }
    if (close == end) {
        line->fault = "a quote is opened and never closed";
        return end;
    }
    const char *after = close + 1;
    while (is_padding(form, *after) && *after != form->separator) after++;
    const bool ends_cell =
        after == end || *after == form->separator || *after == '\n' || *after == '\r';
    // A stray quote would otherwise silently join all the rows up to the next quote.
    if (!ends_cell && count_line_breaks(quote, close))
        line->fault = "a quote is opened, and closed in the middle of a cell on a later line";
    if (!simple && memchr(quote, 0, (size_t)(close - quote)))
        line->fault =
            "a zero byte is not text; the file may be damaged, or saved as UTF-16 and not UTF-8";
    return close + 1;
}

bool next_record(const dialect *form, const char **at, const char *end, record *out) {
    if (*at >= end) return false;
    *out = (record){.begin = *at};
    const char *p = skip_simple_line(form, end, out);
    while (*p != '\n' && *p != '\r') {
        if (form->quotes && p[0] == form->separator && p[1] == '"')
            p++; // one quoted cell often follows another
        else
            p += strcspn(p, form->quotes ? "\n\r\"" : "\n\r");
        if (p >= end || *p == '\n' || *p == '\r') break;
        if (!*p)
            out->fault = "a zero byte is not text; the file may be damaged, or saved as UTF-16 and "
                         "not UTF-8";
        p = *p && opens_cell(form, out->begin, p, true) ? pass_quoted(form, p, end, out) : p + 1;
    }
    out->end = p;
    if (p - out->begin > MAX_RECORD_BYTES)
        out->fault = out->quoted ? "a quote is not closed within 128 MiB, the limit for a line"
                                 : "the line is longer than the limit of 128 MiB";
    *at = p >= end ? end : p + 1 + (*p == '\r' && p[1] == '\n');
    if (form->separator == ' ')
        while (out->end > out->begin && is_padding(form, out->end[-1])) out->end--;
    return true;
}

bool record_is_blank(const dialect *form, const record *line, bool or_separators) {
    for (const char *at = line->begin; at < line->end; at++)
        if (!is_padding(form, *at) && !(or_separators && *at == form->separator)) return false;
    return true;
}

int64_t count_cells(const dialect *form, const record *line) {
    if (form->separator != ' ')
        return 1 + count_byte(line->begin, line->end, form->separator) - line->hidden;
    int64_t count = 0;
    cell text;
    for (const char *at = line->begin; next_cell(form, &at, line->end, &text);) count++;
    return count;
}

bool next_cell(const dialect *form, const char **at, const char *end, cell *out) {
    const char *p = *at;
    if (p > end) return false;
    while (p < end && is_padding(form, *p)) p++;
    const char *const begin = p, *close = NULL;
    if (form->quotes && p < end && *p == '"') p = close = closing_quote(p + 1, end);
    if (form->separator == ' ')
        while (p < end && !is_padding(form, *p)) p++;
    else
        while (p < end && *p != form->separator) p++;
    *at = p + 1;
    while (p > begin && is_padding(form, p[-1])) p--;
    *out = close && close + 1 == p ? (cell){begin + 1, close, true} : (cell){begin, p, false};
    return true;
}

const char *skip_cells(const dialect *form, const record *line, const char *at, int64_t count) {
    if (line->hidden || form->separator == ' ') {
        for (cell text; count > 0 && next_cell(form, &at, line->end, &text);) count--;
        return at;
    }
    const char separator = form->separator;
    enum { RUN = 32 };
    for (; count > RUN / 4 && line->end - at > RUN; at += RUN) {
        uint8_t found = 0;
        for (int i = 0; i < RUN; i++) found += at[i] == separator;
        if (found >= count) break;
        count -= found;
    }
    for (; count > 0 && at < line->end; at++) count -= *at == separator;
    return count ? line->end + 1 : at;
}

// The length of the space, or no-break space, that starts at `at`, or 0.
static int space_at(const char *at, const char *end) {
    if (at < end && (*at == ' ' || *at == '\t')) return 1;
    return end - at >= 2 && at[0] == '\xc2' && at[1] == '\xa0' ? 2 : 0;
}

void trim_spaces(cell *text) {
    for (int length; (length = space_at(text->begin, text->end));) text->begin += length;
    while (text->end > text->begin) {
        if (space_at(text->end - 1, text->end))
            text->end--;
        else if (text->end - text->begin >= 2 && space_at(text->end - 2, text->end) == 2)
            text->end -= 2;
        else
            break;
    }
}

stave_status pool_add_cell(text_pool *pool, cell text) {
    const char *quote;
    while (text.quoted && text.begin < text.end &&
           (quote = memchr(text.begin, '"', (size_t)(text.end - text.begin)))) {
        TRY(pool_append(pool, text.begin, quote + 1 - text.begin));
        text.begin = quote + 2;
    }
    return pool_add_text(pool, text.begin, text.end - text.begin);
}

stave_status unquote_cell(cell *text, text_pool *scratch) {
    if (!memchr(text->begin, '"', (size_t)(text->end - text->begin))) return STAVE_OK;
    scratch->size = 0;
    TRY(pool_add_cell(scratch, *text));
    *text = (cell){scratch->bytes, scratch->bytes + scratch->size - 1, false};
    return STAVE_OK;
}

bool cell_is_utf8(cell text) {
    unsigned char bits = 0;
    for (const char *at = text.begin; at < text.end; at++) bits |= *at;
    return bits <= 0x7f || is_utf8(text.begin, (size_t)(text.end - text.begin));
}
