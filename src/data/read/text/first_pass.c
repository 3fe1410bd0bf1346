// The opening pass over a text table: checks each record's form, counts the rows of each block, and
// reads the labels, weights, IDs, queries and margins.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/quote.h"
#include "data/read/queries.h"
#include "data/read/text/empty_lines.h"
#include "data/read/text/suspicious_rows.h"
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

// Of one block, or of all so far.
typedef struct {
    int64_t rows, fields, last_filled, plain;
    int64_t last_query;      // its place in the list
    int64_t first_word_line; // or 0
    quotation first_word;
    doubts doubted;
    empty_lines empty;
    text_pool lists[LISTS]; // between ranks, the contents follow the struct
} findings;

typedef struct {
    bool as_words;       // labels are kept as text
    int64_t first_block; // this rank's, in the round
    findings *of_slot, all;
} survey;

static stave_status refuse(const char *what, cell text, const char *fault) {
    if (text.begin == text.end) return FAIL(STAVE_ERROR_INPUT, ": the %s is missing", what);
    return FAIL(STAVE_ERROR_INPUT, ": the %s %s %s", what, quote_span(text.begin, text.end).text,
                fault);
}

static stave_status note_label(const text_reader *reader, const text_slot *slot, cell text,
                               bool as_words, findings *found) {
    double value;
    const cell_kind kind = cell_value(&reader->form, text, &value);
    text = trim_cell(text);
    if (kind == CELL_AMBIGUOUS) return refuse("label", text, cell_complaint(text, kind));
    if (kind != CELL_WORD && label_fault(value)) return refuse("label", text, label_fault(value));
    if (kind == CELL_WORD && !found->first_word_line) {
        found->first_word_line = text_line_at(reader, slot, text.begin);
        found->first_word = quote_span(text.begin, text.end);
    }
    if (kind == CELL_WORD && !cell_is_utf8(text)) return refuse("label", text, NOT_UTF8);
    if (as_words) return pool_add_cell(&found->lists[LIST_WORDS], text);
    const uint8_t padding = label_padding(text.begin, text.end);
    TRY(pool_append(&found->lists[LIST_PADDINGS], &padding, sizeof padding));
    return pool_append(&found->lists[LIST_LABELS], &value, sizeof value);
}

static stave_status read_number(const text_reader *reader, const char *what, cell text,
                                const char *(*fault_of)(double), double *value) {
    const cell_kind kind = cell_value(&reader->form, text, value);
    if (kind == CELL_WORD) return refuse(what, text, "is not a number");
    if (kind == CELL_AMBIGUOUS) return refuse(what, text, cell_complaint(text, kind));
    return fault_of(*value) ? refuse(what, text, fault_of(*value)) : STAVE_OK;
}

static stave_status note_weight(const text_reader *reader, cell text, findings *found) {
    double value;
    TRY(read_number(reader, "weight", text, weight_fault, &value));
    const float weight = (float)value;
    return pool_append(&found->lists[LIST_WEIGHTS], &weight, sizeof weight);
}

static stave_status note_margin(const text_reader *reader, cell text, findings *found) {
    double value;
    TRY(read_number(reader, "margin", text, label_fault, &value));
    return pool_append(&found->lists[LIST_MARGINS], &value, sizeof value);
}

static stave_status note_query(const text_reader *reader, text_slot *slot, cell text,
                               findings *found) {
    double value;
    if (!reader->base.open_ended && cell_value(&reader->form, text, &value) == CELL_MISSING)
        return refuse("query", text, "is missing");
    TRY(cell_word(&text, &slot->scratch));
    return queries_add_row(&found->lists[LIST_QUERIES], &found->last_query, text.begin,
                           text.end - text.begin);
}

static stave_status note_record(const text_reader *reader, text_slot *slot, const record *line,
                                bool as_words, findings *found) {
    if (line->fault) return FAIL(STAVE_ERROR_INPUT, ": %s", line->fault);
    if (!reader->format->is_row(reader, line)) {
        empty_lines_note(reader, slot, line, &found->empty);
        return STAVE_OK;
    }
    record_facts facts = {0};
    TRY(reader->format->survey(reader, line, slot, &facts));
    found->rows++;
    found->empty.trailing = 0;
    doubts_note_row(reader, slot, line, &found->doubted);
    found->fields = max_i64(found->fields, facts.fields);
    found->last_filled |= facts.last_filled;
    const cell *roles = facts.roles;
    if (roles[ROLE_LABEL].begin) TRY(note_label(reader, slot, roles[ROLE_LABEL], as_words, found));
    if (roles[ROLE_WEIGHT].begin) TRY(note_weight(reader, roles[ROLE_WEIGHT], found));
    if (roles[ROLE_GROUP].begin) TRY(note_query(reader, slot, roles[ROLE_GROUP], found));
    for (int64_t k = 0; k < reader->base.use.margin_count; k++)
        TRY(note_margin(reader, slot->margins[k], found));
    return roles[ROLE_ID].begin ? pool_add_cell(&found->lists[LIST_IDS], roles[ROLE_ID]) : STAVE_OK;
}

static stave_status load_block(text_reader *reader, void *context, int64_t i) {
    return text_load_block(reader, &reader->slots[i], ((survey *)context)->first_block + i);
}

static stave_status survey_block(text_reader *reader, void *context, int64_t i) {
    const survey *job = context;
    text_slot *slot = &reader->slots[i];
    findings found = {0}; // on this thread's stack, away from the others' cache lines
    for (int list = 0; list < LISTS; list++) {
        found.lists[list] = job->of_slot[i].lists[list];
        found.lists[list].size = 0;
    }
    found.plain =
        reader->base.has_words && only_numerals(&reader->form, slot->text, slot->text + slot->size);
    stave_status status =
        slot->margins ? STAVE_OK : ALLOCATE(slot->margins, reader->base.use.margin_count);
    record line, last_row = {0};
    const char *at = slot->text;
    while (!status && next_record(&reader->form, &at, slot->text + slot->size, &line)) {
        const int64_t before = found.rows;
        status = text_blame(reader, slot, &line,
                            note_record(reader, slot, &line, job->as_words, &found));
        if (found.rows > before) last_row = line;
    }
    if (found.rows) doubts_note_footer(reader, slot, &last_row, &found.doubted);
    if (found.rows) empty_lines_note_last_row(reader, slot, &last_row, &found.empty);
    job->of_slot[i] = found;
    return status;
}

static stave_status pack(const findings *found, text_pool *message) {
    TRY(pool_append(message, found, sizeof *found));
    for (int list = 0; list < LISTS; list++)
        TRY(pool_append(message, found->lists[list].bytes, found->lists[list].size));
    return STAVE_OK;
}

// Adds the next block's findings, and moves `*at` past them.
static stave_status unpack(text_reader *reader, int64_t block, const char **at, findings *all) {
    findings found;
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
    if (found.rows) doubts_add(&all->doubted, &found.doubted);
    empty_lines_add(&all->empty, &found.empty);
    if (!all->first_word_line) {
        all->first_word_line = found.first_word_line;
        all->first_word = found.first_word;
    }
    if (all->rows <= MAX_ROWS) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT, "%s has more rows than the limit of %" PRId64, reader->base.path,
                MAX_ROWS);
}

static stave_status survey_round(text_reader *reader, survey *job, int64_t block) {
    job->first_block = block + reader->team_rank * reader->slot_count;
    const int64_t count = clamp_i64(reader->block_count - job->first_block, 0, reader->slot_count);
    const slot_task task = {load_block, survey_block, job};
    stave_status status = text_run_slots(reader, &task, count);
    text_pool message = {0};
    for (int64_t i = 0; !status && i < count; i++) status = pack(&job->of_slot[i], &message);
    status = team_join(reader, status, &message);
    for (const char *at = message.bytes; !status && at && at < message.bytes + message.size;)
        status = unpack(reader, block++, &at, &job->all);
    free(message.bytes);
    reader_spill_ids(&reader->base, &job->all.lists[LIST_IDS]);
    return status;
}

static void clear_findings(findings *found) {
    for (int list = 0; list < LISTS; list++) free(found->lists[list].bytes);
    *found = (findings){0};
}

static void forget_findings(text_reader *reader, survey *job) {
    clear_findings(&job->all);
    row_ids_forget(&reader->base.row_ids);
}

static stave_status survey_blocks(text_reader *reader, survey *job) {
    for (int64_t block = 0; block < reader->block_count;) {
        TRY(survey_round(reader, job, block));
        block += reader->team_size * reader->slot_count;
        if (job->all.first_word_line && !job->as_words) { // one word makes words of all labels
            forget_findings(reader, job);
            job->as_words = true;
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

static stave_status conclude(text_reader *reader, findings *all, row_facts *facts) {
    table_reader *base = &reader->base;
    facts->rows = all->rows;
    facts->ids = all->lists[LIST_IDS];
    take(&all->lists[LIST_IDS]);
    facts->weights = take(&all->lists[LIST_WEIGHTS]);
    facts->labels.values = take(&all->lists[LIST_LABELS]);
    facts->margins = take(&all->lists[LIST_MARGINS]);
    facts->margin_outputs = base->use.margin_count;
    TRY(queries_find_starts(base, &all->lists[LIST_QUERIES], facts));
    if (base->open_ended) base->fields = all->fields;
    base->spare_last = base->shared && !base->open_ended && !base->names && !all->last_filled &&
                       all->rows && reader->cells > 1;
    if (reader->team_rank == 0 && !reader->warned) doubts_warn(reader, &all->doubted);
    reader->warned = true;
    const text_pool *paddings = &all->lists[LIST_PADDINGS];
    if (!all->first_word_line)
        return find_merged_labels(facts->labels.values, (const uint8_t *)paddings->bytes,
                                  paddings->size, facts->labels.merged_pair);
    (void)snprintf(facts->labels.first_word_place, PLACE_BYTES, "%s at %s line %" PRId64,
                   all->first_word.text, base->path, all->first_word_line);
    return labels_from_words(&all->lists[LIST_WORDS], all->rows, &facts->labels);
}

stave_status text_survey(table_reader *base, const int64_t roles[ROLES], row_facts *facts) {
    text_reader *reader = (text_reader *)base;
    memcpy(reader->roles, roles, sizeof reader->roles);
    // One rank's few columns may well all be missing in a row, which the other ranks still have.
    reader->keeps_hollow = !base->shared && !base->use.margin_count;
    for (int role = 0; role < ROLES; role++) reader->keeps_hollow &= roles[role] == NO_FIELD;
    reader->keeps_empty = false;
    TRY(text_index(reader));
    survey job = {0};
    TRY(ALLOCATE(job.of_slot, reader->slot_count));
    stave_status status = survey_blocks(reader, &job);
    if (!status && empty_lines_settle(reader, &job.all.empty)) {
        forget_findings(reader, &job);
        status = survey_blocks(reader, &job);
    }
    if (!status) status = conclude(reader, &job.all, facts);
    for (int64_t i = 0; i < reader->slot_count; i++) clear_findings(&job.of_slot[i]);
    clear_findings(&job.all);
    free(job.of_slot);
    return status;
}
