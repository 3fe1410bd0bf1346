// The first pass over a text table: checks each record's form, counts the rows of each block, and
// reads the labels, weights, IDs, queries and margins.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/quote.h"
#include "data/read/queries.h"
#include "data/read/text/empty_lines.h"
#include "data/read/text/suspicious_rows.h"
#include "data/read/word_labels.h"
#include "data/table/label_spelling.h"

enum {
    LIST_LABELS,
    LIST_PADDINGS,
    LIST_WORDS,
    LIST_WEIGHTS,
    LIST_IDS,
    LIST_QUERIES,
    LIST_MARGINS,
    LISTS
};

// What the first pass found in one block, or in all the blocks so far.
typedef struct {
    int64_t rows, fields, last_filled, plain;
    int64_t last_query;      // its offset in the list
    int64_t first_word_line; // or 0
    quotation first_word;
    suspicious_rows suspicious;
    empty_lines empty;
    text_pool lists[LISTS]; // between ranks, the contents follow the struct
} block_summary;

typedef struct {
    bool as_words;       // labels are kept as text
    int64_t first_block; // this rank's, in the round
    block_summary *of_slot, all;
} first_pass_state;

static stave_status refuse(const char *what, cell text, const char *fault) {
    if (text.begin == text.end) return FAIL(STAVE_ERROR_INPUT, ": the %s is missing", what);
    return FAIL(STAVE_ERROR_INPUT, ": the %s %s %s", what, quote_span(text.begin, text.end).text,
                fault);
}

static stave_status note_label(const text_reader *reader, const text_slot *slot, cell text,
                               bool as_words, block_summary *found) {
    double value;
    const cell_kind kind = cell_value(&reader->form, text, &value);
    text = trim_cell(text);
    if (kind == CELL_AMBIGUOUS) return refuse("label", text, cell_fault(text, kind));
    if (kind == CELL_NUMBER && label_fault(value)) return refuse("label", text, label_fault(value));
    if (kind == CELL_WORD && !found->first_word_line) {
        found->first_word_line = text_line_at(reader, slot, text.begin);
        found->first_word = quote_span(text.begin, text.end);
    }
    if (kind == CELL_WORD && !cell_is_utf8(text)) return refuse("label", text, NOT_UTF8);
    if (kind == CELL_MISSING) text.end = text.begin;
    if (as_words) return pool_add_cell(&found->lists[LIST_WORDS], text);
    const uint8_t padding = label_padding(text.begin, text.end);
    TRY(pool_append(&found->lists[LIST_PADDINGS], &padding, sizeof padding));
    return pool_append(&found->lists[LIST_LABELS], &value, sizeof value);
}

static stave_status read_number(const text_reader *reader, const char *what, cell text,
                                const char *(*fault_of)(double), double *value) {
    const cell_kind kind = cell_value(&reader->form, text, value);
    if (kind == CELL_WORD) return refuse(what, text, "is not a number");
    if (kind == CELL_AMBIGUOUS) return refuse(what, text, cell_fault(text, kind));
    return kind == CELL_NUMBER && fault_of(*value) ? refuse(what, text, fault_of(*value))
                                                   : STAVE_OK;
}

static stave_status note_weight(const text_reader *reader, cell text, block_summary *found) {
    double value;
    TRY(read_number(reader, "weight", text, weight_fault, &value));
    const float weight = (float)value;
    return pool_append(&found->lists[LIST_WEIGHTS], &weight, sizeof weight);
}

static stave_status note_margin(const text_reader *reader, cell text, block_summary *found) {
    double value;
    TRY(read_number(reader, "margin", text, label_fault, &value));
    return pool_append(&found->lists[LIST_MARGINS], &value, sizeof value);
}

static stave_status note_label_column(const text_reader *reader, const text_slot *slot, int64_t k,
                                      block_summary *found) {
    double value;
    if (read_number(reader, "label", slot->labels[k], no_fault, &value))
        return FAIL(STAVE_ERROR_INPUT, "%s%s; labels of several columns must be numbers",
                    text_place_field(reader, reader->base.use.label_fields[k]).text,
                    status_message());
    return pool_append(&found->lists[LIST_LABELS], &value, sizeof value);
}

static stave_status note_query(const text_reader *reader, text_slot *slot, cell text,
                               block_summary *found) {
    double value;
    if (!reader->base.open_ended && cell_value(&reader->form, text, &value) == CELL_MISSING)
        return refuse("query", text, "is missing");
    TRY(cell_word(&text, &slot->scratch));
    return queries_add_row(&found->lists[LIST_QUERIES], &found->last_query, text.begin,
                           text.end - text.begin);
}

static stave_status note_record(const text_reader *reader, text_slot *slot, const record *line,
                                bool as_words, block_summary *found) {
    if (line->fault) return FAIL(STAVE_ERROR_INPUT, ": %s", line->fault);
    if (!reader->format->is_row(reader, line)) {
        empty_lines_note(reader, slot, line, &found->empty);
        return STAVE_OK;
    }
    record_info info = {0};
    TRY(reader->format->inspect(reader, line, slot, &info));
    found->rows++;
    found->empty.trailing = 0;
    suspicious_note_row(reader, slot, line, &found->suspicious);
    found->fields = max_i64(found->fields, info.fields);
    found->last_filled |= info.last_filled;
    const cell *roles = info.roles;
    const int64_t several = reader_several_labels(&reader->base, reader->roles);
    for (int64_t k = 0; k < several; k++) TRY(note_label_column(reader, slot, k, found));
    if (roles[ROLE_LABEL].begin && !several)
        TRY(note_label(reader, slot, roles[ROLE_LABEL], as_words, found));
    if (roles[ROLE_WEIGHT].begin) TRY(note_weight(reader, roles[ROLE_WEIGHT], found));
    if (roles[ROLE_GROUP].begin) TRY(note_query(reader, slot, roles[ROLE_GROUP], found));
    for (int64_t k = 0; k < reader->base.use.margin_count; k++)
        TRY(note_margin(reader, slot->margins[k], found));
    return roles[ROLE_ID].begin ? pool_add_cell(&found->lists[LIST_IDS], roles[ROLE_ID]) : STAVE_OK;
}

static stave_status load_block(text_reader *reader, void *context, int64_t i) {
    return text_load_block(reader, &reader->slots[i],
                           ((first_pass_state *)context)->first_block + i);
}

static stave_status inspect_block(text_reader *reader, void *context, int64_t i) {
    const first_pass_state *state = context;
    text_slot *slot = &reader->slots[i];
    block_summary found = {0}; // on this thread's stack, away from the others' cache lines
    for (int list = 0; list < LISTS; list++) {
        found.lists[list] = state->of_slot[i].lists[list];
        found.lists[list].size = 0;
    }
    found.plain =
        reader->base.has_words && only_numerals(&reader->form, slot->text, slot->text + slot->size);
    stave_status status =
        slot->margins ? STAVE_OK : ALLOCATE(slot->margins, reader->base.use.margin_count);
    const int64_t several = reader_several_labels(&reader->base, reader->roles);
    if (!status && several && !slot->labels) status = ALLOCATE(slot->labels, several);
    record line, last_row = {0};
    const char *at = slot->text;
    while (!status && next_record(&reader->form, &at, slot->text + slot->size, &line)) {
        const int64_t before = found.rows;
        status = text_add_location(reader, slot, &line,
                                   note_record(reader, slot, &line, state->as_words, &found));
        if (found.rows > before) last_row = line;
    }
    if (found.rows) suspicious_note_footer(reader, slot, &last_row, &found.suspicious);
    if (found.rows) empty_lines_note_last_row(reader, slot, &last_row, &found.empty);
    state->of_slot[i] = found;
    return status;
}

static stave_status pack(const block_summary *found, text_pool *message) {
    TRY(pool_append(message, found, sizeof *found));
    for (int list = 0; list < LISTS; list++)
        TRY(pool_append(message, found->lists[list].bytes, found->lists[list].size));
    return STAVE_OK;
}

// Adds the next block's summary, and moves `*at` past them.
static stave_status unpack(text_reader *reader, int64_t block, const char **at,
                           block_summary *all) {
    block_summary found;
    memcpy(&found, *at, sizeof found);
    *at += sizeof found;
    for (int list = 0; list < LISTS; list++) {
        if (list != LIST_IDS || reader_keeps_role(&reader->base, ROLE_ID))
            TRY(pool_append(&all->lists[list], *at, found.lists[list].size));
        *at += found.lists[list].size;
    }
    all->rows += found.rows;
    reader->blocks[block].plain = found.plain;
    reader->blocks[block + 1].row = all->rows;
    all->fields = max_i64(all->fields, found.fields);
    all->last_filled |= found.last_filled;
    if (found.rows) suspicious_add(&all->suspicious, &found.suspicious);
    empty_lines_add(&all->empty, &found.empty);
    if (!all->first_word_line) {
        all->first_word_line = found.first_word_line;
        all->first_word = found.first_word;
    }
    if (all->rows <= MAX_ROWS) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT, "%s has more rows than the limit of %" PRId64, reader->base.path,
                MAX_ROWS);
}

static stave_status inspect_round(text_reader *reader, first_pass_state *state, int64_t block) {
    state->first_block = block + reader->rank * reader->slot_count;
    const int64_t count =
        clamp_i64(reader->block_count - state->first_block, 0, reader->slot_count);
    const slot_task task = {load_block, inspect_block, state};
    stave_status status = text_run_slots(reader, &task, count);
    text_pool message = {0};
    for (int64_t i = 0; !status && i < count; i++) status = pack(&state->of_slot[i], &message);
    status = text_allgather(reader, status, &message);
    for (const char *at = message.bytes; !status && at && at < message.bytes + message.size;)
        status = unpack(reader, block++, &at, &state->all);
    free(message.bytes);
    reader_spill_ids(&reader->base, &state->all.lists[LIST_IDS]);
    return status;
}

static void clear_summary(block_summary *found) {
    for (int list = 0; list < LISTS; list++) free(found->lists[list].bytes);
    *found = (block_summary){0};
}

static void start_again(text_reader *reader, first_pass_state *state) {
    clear_summary(&state->all);
    row_ids_forget(&reader->base.row_ids);
}

static stave_status inspect_all_blocks(text_reader *reader, first_pass_state *state) {
    for (int64_t block = 0; block < reader->block_count;) {
        TRY(inspect_round(reader, state, block));
        block += reader->rank_count * reader->slot_count;
        // If any label is a word, all are read as words.
        if (state->all.first_word_line && !state->as_words) {
            start_again(reader, state);
            state->as_words = true;
            block = 0;
        }
    }
    return STAVE_OK;
}

static void *take(text_pool *list) {
    void *bytes = list->bytes;
    *list = (text_pool){0};
    return bytes;
}

static stave_status finish_first_pass(text_reader *reader, block_summary *all,
                                      row_metadata *metadata) {
    table_reader *base = &reader->base;
    metadata->rows = all->rows;
    metadata->ids = all->lists[LIST_IDS];
    take(&all->lists[LIST_IDS]);
    metadata->weights = take(&all->lists[LIST_WEIGHTS]);
    metadata->labels.values = take(&all->lists[LIST_LABELS]);
    metadata->margins = take(&all->lists[LIST_MARGINS]);
    metadata->margin_outputs = base->use.margin_count;
    TRY(queries_find_starts(base, &all->lists[LIST_QUERIES], metadata));
    if (base->open_ended) base->fields = all->fields;
    base->empty_last_field = base->shared && !base->is_part && !base->open_ended && !base->names &&
                             !all->last_filled && all->rows && reader->cells > 1;
    if (reader->rank == 0 && !reader->warned) suspicious_warn(reader, &all->suspicious);
    reader->warned = true;
    const text_pool *paddings = &all->lists[LIST_PADDINGS];
    if (!all->first_word_line)
        return find_merged_labels(metadata->labels.values, (const uint8_t *)paddings->bytes,
                                  paddings->size, metadata->labels.merged_pair);
    (void)snprintf(metadata->labels.first_word_place, PLACE_BYTES, "%s at %s line %" PRId64,
                   all->first_word.text, base->path, all->first_word_line);
    return labels_from_words(&all->lists[LIST_WORDS], all->rows, &metadata->labels);
}

stave_status text_first_pass(table_reader *base, const int64_t roles[ROLES],
                             row_metadata *metadata) {
    text_reader *reader = (text_reader *)base;
    memcpy(reader->roles, roles, sizeof reader->roles);
    // One rank's few columns may well all be missing in a row, which the other ranks still have.
    reader->keeps_separator_lines = (!base->shared || base->is_part) && !base->use.margin_count;
    for (int role = 0; role < ROLES; role++)
        reader->keeps_separator_lines &= roles[role] == NO_FIELD;
    reader->keeps_empty = false;
    TRY(text_index(reader));
    TRY(reader_name_labels(base, roles, &metadata->labels));
    first_pass_state state = {0};
    TRY(ALLOCATE(state.of_slot, reader->slot_count));
    stave_status status = inspect_all_blocks(reader, &state);
    if (!status && empty_lines_decide(reader, &state.all.empty)) {
        start_again(reader, &state);
        status = inspect_all_blocks(reader, &state);
    }
    if (!status) status = finish_first_pass(reader, &state.all, metadata);
    for (int64_t i = 0; i < reader->slot_count; i++) clear_summary(&state.of_slot[i]);
    clear_summary(&state.all);
    free(state.of_slot);
    return status;
}
