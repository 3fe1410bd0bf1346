// Reads one record of delimited text.
#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/quote.h"
#include "data/read/text/text.h"
#include "data/table/category/lookup.h"

static bool is_row(const text_reader *reader, const record *line) {
    if (reader->keeps_empty)
        return reader->cells == 1 || !record_is_blank(&reader->form, line, false);
    return !record_is_blank(&reader->form, line, !reader->keeps_separator_lines);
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
    const bool named_row = names && count == reader->cells + 1 && *line->begin == '"';
    if (count > reader->cells)
        return FAIL(STAVE_ERROR_INPUT, "%s; column %" PRId64 " is one too many%s", status_message(),
                    reader->cells,
                    named_row ? "; if the first holds R's row names, save with row.names = FALSE"
                              : "");
    return FAIL(STAVE_ERROR_INPUT, "%s; it ends before column %" PRId64 "%s%s", status_message(),
                count, names ? " " : "", names ? quote_text(names[count]).text : "");
}

static void find_cells(const dialect *form, const record *line, const int64_t *fields,
                       int64_t count, cell *found) {
    const char *at = line->begin;
    for (int64_t k = 0, field = 0; k < count; k++) {
        at = fields[k] < field ? skip_cells(form, line, line->begin, fields[k])
                               : skip_cells(form, line, at, fields[k] - field);
        next_cell(form, &at, line->end, &found[k]);
        field = fields[k] + 1;
    }
}

static stave_status inspect_record(const text_reader *reader, const record *line, text_slot *slot,
                                   record_info *info) {
    const dialect *form = &reader->form;
    TRY(check_width(reader, line));
    for (int role = 0; role < ROLES; role++) {
        if (reader->roles[role] == NO_FIELD) continue;
        const char *at = skip_cells(form, line, line->begin, reader->roles[role]);
        next_cell(form, &at, line->end, &info->roles[role]);
    }
    const field_use *use = &reader->base.use;
    find_cells(form, line, use->margin_fields, use->margin_count, slot->margins);
    find_cells(form, line, use->label_fields, reader_several_labels(&reader->base, reader->roles),
               slot->labels);
    const char *end = line->end;
    while (end > line->begin && is_padding(form, end[-1])) end--;
    info->last_filled = end > line->begin && end[-1] != form->separator;
    return STAVE_OK;
}

static stave_status refuse_cell(const text_reader *reader, int64_t field, cell text,
                                const char *complaint) {
    text = trim_cell(text);
    return FAIL(STAVE_ERROR_INPUT, "%s: %s %s", text_place_field(reader, field).text,
                quote_span(text.begin, text.end).text, complaint);
}

static stave_status note_unseen(const text_reader *reader, int64_t field, cell text,
                                conversion *out) {
    if (!cell_is_utf8(text)) return refuse_cell(reader, field, text, NOT_UTF8);
    out->unseen_field = min_i64(out->unseen_field, field);
    return STAVE_OK;
}

static stave_status look_up_word(const text_reader *reader, int64_t field, cell text,
                                 conversion *out, float *value) {
    TRY(cell_word(&text, &out->slot->scratch));
    const int32_t code = lookup_find_word(&reader->base.categories.lookups[field], text);
    // A known category stays one even if it is spelt like a usual missing value, such as "NA". But
    // a spelling that --missing lists is always missing.
    double number;
    const bool missing = (code < 0 || reader->form.missing) &&
                         cell_value(&reader->form, text, &number) == CELL_MISSING;
    *value = code < 0 || missing ? NAN : (float)code;
    return code < 0 && !missing ? note_unseen(reader, field, text, out) : STAVE_OK;
}

static inline stave_status read_word(const text_reader *reader, int64_t field, cell text,
                                     conversion *out, float *value) {
    cell_cache_entry *entry;
    if (cell_cache_find(out->slot->cache, field, text, &entry)) {
        *value = entry->value;
        return STAVE_OK;
    }
    const stave_status status = look_up_word(reader, field, text, out, value);
    if (entry) entry->value = *value;
    return status;
}

// Any other cell that is not a plain number.
static stave_status read_other_cell(const text_reader *reader, int64_t field, cell text,
                                    conversion *out, double *value) {
    const int column =
        reader->base.categories.kinds ? reader->base.categories.kinds[field] : COLUMN_NUMBERS;
    const cell_kind kind = cell_value(&reader->form, text, value);
    if (kind == CELL_NUMBER || kind == CELL_MISSING) return STAVE_OK;
    if (kind == CELL_WORD && column == COLUMN_NUMBERS_IGNORING_WORDS) return STAVE_OK;
    if (column == COLUMN_CODES) return note_unseen(reader, field, text, out);
    return refuse_cell(reader, field, text, cell_fault(text, kind));
}

static stave_status convert_record(const text_reader *reader, const record *line, conversion *out) {
    const dialect *form = &reader->form;
    const char separator = form->separator, mark = decimal_mark(form);
    const bool plain = allows_plain_cells(form);
    const uint8_t *kinds = reader->base.categories.kinds;
    const bool adjusts =
        reader->base.use.recoded.columns || reader->base.pass_mode.gives_remainders;
    const field_picks picks = *out->picks;
    float *const values = out->dense;
    out->dense += picks.count;
    const char *at = line->begin, *const end = line->end;
    for (int64_t i = 0, field = 0; i < picks.count; i++, field++) {
        if (field != picks.fields[i]) {
            at = skip_cells(form, line, at, picks.fields[i] - field);
            field = picks.fields[i];
        }
        double value = 0;
        const bool words = kinds && kinds[field] == COLUMN_WORDS;
        if (!plain || words || !read_plain_cell(separator, mark, &at, end, &value)) {
            cell text;
            if (!next_untrimmed_cell(form, line, &at, &text))
                return FAIL(STAVE_ERROR_INPUT, ": the file changed while it was being read");
            if (words) {
                TRY(read_word(reader, field, text, out, &values[i]));
                continue;
            }
            double other = 0; // so that `value` stays in a register
            TRY(read_other_cell(reader, field, text, out, &other));
            value = other;
        }
        if (adjusts) value = text_adjust(&reader->base, field, value);
        values[i] = (float)value;
        if (fabs(value) <= 0x1p24) continue;
        if (kinds && lookup_rules_out(&reader->base.categories.lookups[field], value)) value = NAN;
        values[i] = saturate(value);
        if (field < out->merged_field && integer_merges(value)) out->merged_field = field;
    }
    return STAVE_OK;
}

const text_format csv_format = {is_row, inspect_record, convert_record};
