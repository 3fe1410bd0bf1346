// Finds the rows that draw a warning, during the survey.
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

// Another column's decimals vouch for one that has three places throughout, but not for one of 950
// and 1.200. Where commas separate cells too, those "decimals" may be lists, and vouch for nothing.
stave_status doubts_watch_columns(text_reader *reader, const sampled_record *rows, int64_t count) {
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
    const bool vouched = form->decimal && form->separator != ',';
    for (int32_t c = 0; c < reader->cells; c++)
        if (evidence[c] == HAS_WHOLE_NUMBERS || (!evidence[c] && !vouched))
            reader->watched[reader->watched_count++] = c;
    free(evidence);
    return STAVE_OK;
}

// Spares most records a walk through their cells. The loop has no branch, so it uses vectors.
static bool has_three_places(const record *line, char mark) {
    uint8_t found = 0;
    const char *const at = line->begin;
    for (int64_t i = 0; i < line->end - at - 3; i++)
        found |=
            (at[i] == mark) & ((uint8_t)(at[i + 3] - '0') < 10) & ((uint8_t)(at[i + 4] - '0') > 9);
    return found;
}

static bool may_group_thousands(const text_reader *reader, const record *line, doubt *found) {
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
        if (!next_rough_cell(form, line, &at, &text)) break;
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

void doubts_note_row(const text_reader *reader, const text_slot *slot, const record *line,
                     doubts *found) {
    doubt *const of = found->of;
    if (!of[DOUBT_MARK].line && may_group_thousands(reader, line, &of[DOUBT_MARK]))
        of[DOUBT_MARK].line = text_line_at(reader, slot, line->begin);
    if (!of[DOUBT_QUOTE].line && joins_rows(reader, line))
        of[DOUBT_QUOTE].line = text_line_at(reader, slot, line->begin);
    if (!of[DOUBT_HEADER].line && repeats_header(reader, line))
        of[DOUBT_HEADER].line = text_line_at(reader, slot, line->begin);
}

// As a spreadsheet saves "Source: ONS" below a table.
static bool is_note(const text_reader *reader, const record *line) {
    const char *at = line->begin;
    cell text;
    if (reader->cells < 3 || !next_cell(&reader->form, &at, line->end, &text)) return false;
    const record rest = {.begin = at, .end = line->end};
    return holds(text.begin, text.end, ' ') && record_is_blank(&reader->form, &rest, true);
}

void doubts_note_footer(const text_reader *reader, const text_slot *slot, const record *line,
                        doubts *found) {
    if (record_names_total(&reader->form, line) || is_note(reader, line))
        found->of[DOUBT_FOOTER].line = text_line_at(reader, slot, line->begin);
}

void doubts_add(doubts *all, const doubts *next) {
    for (int kind = 0; kind < DOUBT_KINDS; kind++)
        if (!all->of[kind].line || kind == DOUBT_FOOTER) all->of[kind] = next->of[kind];
}

void doubts_warn(const text_reader *reader, const doubts *all) {
    static const char *const complaints[] = {
        [DOUBT_QUOTE] =
            "opens a quote that makes one cell of lines that look like rows; if it is a "
            "stray one, remove it, or save the table with its quotes doubled",
        [DOUBT_HEADER] = "repeats the header, but is read as a row like the others; if it is not "
                         "one, remove it",
        [DOUBT_FOOTER] = "seems to hold totals or a note, but is read as a row like the others; if "
                         "it is not one, remove it"};
    const table_reader *base = &reader->base;
    const doubt *mark = &all->of[DOUBT_MARK];
    if (mark->line)
        comm_warn(base->ranks,
                  "%s line %" PRId64 "%s: the mark in %s is taken as decimal, but could group "
                  "thousands; if so, save the table without thousands separators",
                  base->path, mark->line, text_place_field(reader, mark->field).text,
                  mark->cell.text);
    for (int kind = DOUBT_QUOTE; kind < DOUBT_KINDS; kind++)
        if (all->of[kind].line)
            comm_warn(base->ranks, "%s line %" PRId64 " %s", base->path, all->of[kind].line,
                      complaints[kind]);
}
