// Finds suspicious rows during the first pass, and warns of them.
#include "data/read/text/suspicious_rows.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"

enum { SHOWS_MARK = 1, HAS_WHOLE_NUMBERS = 2 };

static bool holds(const char *begin, const char *end, char byte) {
    return memchr(begin, byte, (size_t)(end - begin)) != NULL;
}

static uint8_t evidence_of(const dialect *form, cell text) {
    if (holds(text.begin, text.end, decimal_mark(form)))
        return cell_decimal_mark(text) ? SHOWS_MARK : 0;
    double value;
    return cell_value(form, text, &value) == CELL_NUMBER && fabs(value) >= 1 ? HAS_WHOLE_NUMBERS
                                                                             : 0;
}

// Suppose that a column has cells such as 1.200. If it also has whole numbers, such as 950, it is
// always watched. If not, it is watched only when no other column proves the decimal mark. Where
// commas also separate cells, a quoted "1,5" may be a list, and so proves nothing.
stave_status suspicious_watch_columns(text_reader *reader, const sampled_record *rows,
                                      int64_t count) {
    const dialect *form = &reader->form;
    if (form->separator == ',' && form->decimal != ',') return STAVE_OK;
    uint8_t *evidence;
    TRY(ALLOCATE(reader->watched, reader->cells));
    TRY(ALLOCATE(evidence, reader->cells));
    for (const sampled_record *row = rows; row < rows + count; row++) {
        const char *at = row->line.begin;
        cell text;
        for (int64_t c = 0; c < reader->cells && next_cell(form, &at, row->line.end, &text); c++)
            if (!(evidence[c] & SHOWS_MARK)) evidence[c] |= evidence_of(form, text);
    }
    const bool mark_is_proven = form->decimal && form->separator != ',';
    for (int32_t c = 0; c < reader->cells; c++)
        if (evidence[c] == HAS_WHOLE_NUMBERS || (!evidence[c] && !mark_is_proven))
            reader->watched[reader->watched_count++] = c;
    free(evidence);
    return STAVE_OK;
}

// A quick test for a mark followed by three digits, which saves reading most records' cells. The
// loop has no branch, so the compiler vectorises it.
static bool has_three_places(const record *line, char mark) {
    uint8_t found = 0;
    const char *const at = line->begin;
    for (int64_t i = 0; i < line->end - at - 3; i++)
        found |=
            (at[i] == mark) & ((uint8_t)(at[i + 3] - '0') < 10) & ((uint8_t)(at[i + 4] - '0') > 9);
    return found;
}

static bool may_group_thousands(const text_reader *reader, const record *line,
                                suspicious_row *found) {
    const dialect *form = &reader->form;
    const char mark = decimal_mark(form);
    if (!reader->watched_count || !has_three_places(line, mark)) return false;
    const char *at = line->begin;
    cell text;
    for (int64_t i = 0, field = 0; i < reader->watched_count; i++, field++) {
        if (field != reader->watched[i]) {
            at = skip_cells(form, line, at, reader->watched[i] - field);
            field = reader->watched[i];
        }
        if (!next_untrimmed_cell(form, line, &at, &text)) break;
        text = trim_cell(text);
        double value;
        if (text.end - text.begin < 5 || text.end[-4] != mark || !has_digit_groups(text, mark) ||
            cell_value(form, text, &value) != CELL_NUMBER)
            continue;
        found->field = field;
        found->cell = quote_span(text.begin, text.end);
        return true;
    }
    return false;
}

// Whether it spans lines that, but for the quotes, would each be a row.
static bool joins_rows(const text_reader *reader, const record *line) {
    if (!line->quoted || reader->cells < 2) return false;
    const dialect bare = {.separator = reader->form.separator};
    const char *at = line->begin;
    int64_t rows = 0;
    for (record part; next_record(&bare, &at, line->end, &part);) {
        if (record_is_blank(&bare, &part, false)) continue;
        if (!rows++ && at == line->end) return false;
        const int64_t cells = count_cells(&bare, &part);
        if (cells < reader->cells || (cells > reader->cells && !reader->extra_empty)) return false;
    }
    return rows > 1;
}

static bool repeats_header(const text_reader *reader, const record *line) {
    const text_pool *header = &reader->header;
    const char *begin = skip_byte_order_marks(line->begin);
    return header->size && line->end - begin == header->size &&
           memcmp(begin, header->bytes, (size_t)header->size) == 0;
}

void suspicious_note_row(const text_reader *reader, const text_slot *slot, const record *line,
                         suspicious_rows *found) {
    suspicious_row *const of = found->of;
    if (!of[SUSPICIOUS_MARK].line && may_group_thousands(reader, line, &of[SUSPICIOUS_MARK]))
        of[SUSPICIOUS_MARK].line = text_line_at(reader, slot, line->begin);
    if (!of[SUSPICIOUS_QUOTE].line && joins_rows(reader, line))
        of[SUSPICIOUS_QUOTE].line = text_line_at(reader, slot, line->begin);
    if (!of[SUSPICIOUS_HEADER].line && repeats_header(reader, line))
        of[SUSPICIOUS_HEADER].line = text_line_at(reader, slot, line->begin);
}

// Whether the record is a note below the table, such as "Source: ONS" followed by empty cells.
static bool is_note(const text_reader *reader, const record *line) {
    const char *at = line->begin;
    cell text;
    if (reader->cells < 3 || !next_cell(&reader->form, &at, line->end, &text)) return false;
    const record rest = {.begin = at, .end = line->end};
    return holds(text.begin, text.end, ' ') && record_is_blank(&reader->form, &rest, true);
}

void suspicious_note_footer(const text_reader *reader, const text_slot *slot, const record *line,
                            suspicious_rows *found) {
    if (record_names_total(&reader->form, line) || is_note(reader, line))
        found->of[SUSPICIOUS_FOOTER].line = text_line_at(reader, slot, line->begin);
}

void suspicious_add(suspicious_rows *all, const suspicious_rows *next) {
    for (int kind = 0; kind < SUSPICIOUS_KINDS; kind++)
        if (!all->of[kind].line || kind == SUSPICIOUS_FOOTER) all->of[kind] = next->of[kind];
}

void suspicious_warn(const text_reader *reader, const suspicious_rows *all) {
    static const char *const complaints[] = {
        [SUSPICIOUS_QUOTE] = "opens a quote that makes one cell of lines that look like rows, "
                             "because it closes only on a later line; if the quote is a mistake, "
                             "remove it, or save the table with its quotes doubled",
        [SUSPICIOUS_HEADER] =
            "repeats the header, but is read as a row like the others; if it is not "
            "one, remove it",
        [SUSPICIOUS_FOOTER] =
            "seems to hold totals or a note, but is read as a row like the others; if "
            "it is not one, remove it"};
    const table_reader *base = &reader->base;
    const suspicious_row *mark = &all->of[SUSPICIOUS_MARK];
    if (mark->line)
        comm_warn(base->ranks,
                  "%s line %" PRId64
                  "%s: the mark in %s is taken as decimal, but could group thousands (1.200 may "
                  "mean 1200); if so, save the table without thousands separators",
                  base->path, mark->line, text_place_field(reader, mark->field).text,
                  mark->cell.text);
    for (int kind = SUSPICIOUS_QUOTE; kind < SUSPICIOUS_KINDS; kind++)
        if (all->of[kind].line)
            comm_warn(base->ranks, "%s line %" PRId64 " %s", base->path, all->of[kind].line,
                      complaints[kind]);
}
