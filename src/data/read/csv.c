// Reads one record of delimited text.
#include <inttypes.h>

#include "base/arithmetic.h"
#include "data/quote.h"
#include "data/read/text.h"

static bool is_row(const text_reader *reader, const record *line) {
    return !record_is_blank(&reader->form, line, !reader->keeps_hollow);
}

static bool extra_cells_are_empty(const text_reader *reader, const record *line) {
    cell text;
    const char *at = line->begin;
    for (int64_t field = 0; next_cell(&reader->form, &at, line->end, &text); field++)
        if (field >= reader->cells && text.begin != text.end) return false;
    return true;
}

static stave_status check_width(const text_reader *reader, const record *line) {
    const int64_t count = count_cells(&reader->form, line);
    if (count == reader->cells ||
        (count > reader->cells && reader->extra_empty && extra_cells_are_empty(reader, line)))
        return STAVE_OK;
    char *const *names = reader->base.names;
    status_set_message(": the row has %" PRId64 " cell%s, but the %s has %" PRId64, count,
                       count == 1 ? "" : "s", names ? "header" : "first row", reader->cells);
    if (count > reader->cells)
        return FAIL(STAVE_ERROR_INPUT, "%s; column %" PRId64 " is one too many", status_message(),
                    reader->cells);
    return FAIL(STAVE_ERROR_INPUT, "%s; it ends before column %" PRId64 "%s%s", status_message(),
                count, names ? " " : "", names ? quote_text(names[count]).text : "");
}

// Moves past `count` cells.
static const char *skip_cells(const dialect *form, const record *line, const char *at,
                              int64_t count) {
    if (line->quoted || form->separator == ' ') {
        for (cell text; count > 0 && next_cell(form, &at, line->end, &text);) count--;
        return at;
    }
    const char separator = form->separator;
    for (; count > 0 && at < line->end; at++) count -= *at == separator;
    return count ? line->end + 1 : at;
}

static stave_status survey_record(const text_reader *reader, const record *line, text_pool *scratch,
                                  record_facts *facts) {
    const dialect *form = &reader->form;
    TRY(check_width(reader, line));
    for (int role = 0; role < ROLES; role++) {
        if (reader->roles[role] == NO_FIELD) continue;
        const char *at = skip_cells(form, line, line->begin, reader->roles[role]);
        next_cell(form, &at, line->end, &facts->roles[role]);
    }
    const char *last = line->end - 1;
    while (last > line->begin && is_padding(form, *last)) last--;
    facts->last_filled = *last != form->separator;
    return STAVE_OK;
}

// Any cell that is not a plain number. Columns of categories will branch off here.
static stave_status read_other_cell(const text_reader *reader, const record *line, int64_t field,
                                    const char **at, double *value) {
    cell text;
    if (!next_cell(&reader->form, at, line->end, &text))
        return FAIL(STAVE_ERROR_INPUT, ": the file changed while it was being read");
    const cell_kind kind = cell_value(&reader->form, text, value);
    if (kind == CELL_NUMBER || kind == CELL_MISSING) return STAVE_OK;
    char *const *names = reader->base.names;
    return FAIL(STAVE_ERROR_INPUT, ", column %" PRId64 "%s%s: %s %s", field, names ? " " : "",
                names ? quote_text(names[field]).text : "", quote_span(text.begin, text.end).text,
                cell_complaint(text, kind));
}

static stave_status convert_record(const text_reader *reader, const record *line,
                                   const field_picks *picks, float *out, int64_t *merged) {
    const dialect *form = &reader->form;
    const char separator = form->separator;
    const char mark = form->decimal == ',' ? ',' : '.';
    const bool plain = !form->missing_number_count && mark != separator;
    const char *at = line->begin, *const end = line->end;
    for (int64_t i = 0, field = 0; i < picks->count; i++, field++) {
        if (field != picks->fields[i]) {
            at = skip_cells(form, line, at, picks->fields[i] - field);
            field = picks->fields[i];
        }
        double value = 0;
        const char *after =
            plain && at < end ? read_plain_number(at + (*at == ' '), end, mark, &value) : NULL;
        if (after && (*after == separator || after == end)) {
            at = after + 1;
        } else {
            const char *next = at;
            double other = 0;
            TRY(read_other_cell(reader, line, field, &next, &other));
            at = next;
            value = other;
        }
        out[i] = (float)value;
        if (fabs(value) <= 0x1p24) continue;
        out[i] = saturate(value);
        if (field < *merged && integer_merges(value)) *merged = field;
    }
    return STAVE_OK;
}

const text_format csv_format = {is_row, survey_record, convert_record};
