// Decides whether the lines of text that have no values are rows, and warns of them.
#include "data/read/text/empty_lines.h"

#include <inttypes.h>

void empty_lines_note(const text_reader *reader, const text_slot *slot, const record *line,
                      empty_lines *found) {
    const bool blank = record_is_blank(&reader->form, line, false);
    const bool could_be_row =
        reader->base.open_ended ? blank && !reader->labelled : reader->cells == 1 || !blank;
    if (!could_be_row) return;
    if (!found->count++) found->first_line = text_line_at(reader, slot, line->begin);
    found->trailing++;
}

void empty_lines_note_last_row(const text_reader *reader, const text_slot *slot, const record *line,
                               empty_lines *found) {
    found->last_block = slot->block;
    found->rows_end = reader->blocks[slot->block].offset + (line->end - slot->text);
}

void empty_lines_add(empty_lines *all, const empty_lines *next) {
    if (!all->count) all->first_line = next->first_line;
    all->count += next->count;
    all->trailing = next->trailing + (next->rows_end ? 0 : all->trailing);
    if (!next->rows_end) return;
    all->last_block = next->last_block;
    all->rows_end = next->rows_end;
}

static bool has_label_or_id(const text_reader *reader) {
    return reader->roles[ROLE_LABEL] != NO_FIELD || reader->roles[ROLE_ID] != NO_FIELD;
}

static void warn(const text_reader *reader, const empty_lines *all) {
    const table_reader *base = &reader->base;
    const int64_t inner = all->count - all->trailing;
    const char *filler = base->open_ended ? "0:0" : "NA";
    const char *advice = reader->keeps_empty ? "each is read as a row; remove any that is not one"
                         : has_label_or_id(reader) || base->side_file
                             ? "they are skipped; fill in any that is meant as a row"
                             : "they are skipped; write NA in any that is meant as a row";
    if (inner)
        comm_warn(base->ranks,
                  "%s has %" PRId64 " line(s) without values among its rows, the first being line "
                  "%" PRId64 "; %s",
                  base->path, inner, all->first_line, advice);
    // Empty lines below the last label or ID are clearly not rows, so they need no warning, unless
    // another rank's file may have those rows.
    if (all->trailing && !base->side_file && !(base->shared && has_label_or_id(reader)))
        comm_warn(base->ranks,
                  "%s: skipped %" PRId64 " line(s) with only empty cells at the end; to keep a row "
                  "without values, write %s in it",
                  base->path, all->trailing, filler);
}

// Leaves out what follows the last row.
static void end_at_last_row(text_reader *reader, const empty_lines *all) {
    reader->block_count = all->last_block + 1;
    reader->blocks[reader->block_count].offset = all->rows_end;
    for (int64_t i = 0; i < reader->slot_count; i++) reader->slots[i].block = -1;
}

bool empty_lines_decide(text_reader *reader, const empty_lines *all) {
    const table_reader *base = &reader->base;
    if (!all->count) return false;
    reader->keeps_empty = all->count > all->trailing && !reader->expects_labels &&
                          !base->side_file && !has_label_or_id(reader);
    // Every rank reads a side file, each by itself.
    const int rank = base->side_file ? comm_rank(base->ranks) : reader->rank;
    if (rank == 0 && !reader->warned_of_empty) warn(reader, all);
    reader->warned_of_empty = true;
    if (reader->keeps_empty) end_at_last_row(reader, all);
    return reader->keeps_empty;
}
