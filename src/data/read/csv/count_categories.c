// Counts and collects the words in some columns of delimited text.
#include "data/read/csv/count_categories.h"

#include <stdlib.h>

#include "base/memory.h"

// In a table wider than this, a gap alone does not earn a column a tally on every thread.
enum { MANY_COLUMNS = 4096 };

typedef struct {
    const census *job;
    int64_t first_block; // this rank's, in the round
    tally **tallies;     // [slots][count]
} walk;

// One thread's place in its block.
typedef struct {
    const text_reader *reader;
    const census *job;
    tally **tallies;
    text_slot *slot;
    int64_t row;
    bool usable;
} cursor;

static stave_status collect(const cursor *at, int64_t field, cell word, tally *column) {
    if (column->seen.count > MAX_CATEGORIES) return STAVE_OK;
    if (!cell_is_utf8(word))
        return FAIL(STAVE_ERROR_INPUT, "%s: %s " NOT_UTF8, text_place_field(at->reader, field).text,
                    quote_span(word.begin, word.end).text);
    return word_set_add(&column->seen, word.begin, word.end - word.begin, NULL);
}

// `*repeatable` is set if the same text again would only add one to `words` or `missing`.
static stave_status count_new_cell(const cursor *at, int64_t place, cell text, cell_kind *kind,
                                   bool *repeatable) {
    TRY(cell_word(&text, &at->slot->scratch));
    double value;
    *kind = cell_value(&at->reader->form, text, &value);
    const bool word = *kind == CELL_WORD, missing = *kind == CELL_MISSING;
    if (!at->tallies[place]) {
        if (at->job->quick && at->job->count > MANY_COLUMNS && !word) return STAVE_OK;
        TRY(ALLOCATE(at->tallies[place], 1));
    }
    tally *column = at->tallies[place];
    column->waste += word && !at->usable;
    if (!at->usable) return STAVE_OK;
    *repeatable = word || missing;
    column->missing += missing;
    column->numbers += !word && !missing;
    column->inexact += *kind == CELL_AMBIGUOUS || integer_merges(value);
    if (word && !column->words++) {
        column->first_row = at->row;
        column->first_word = quote_span(text.begin, text.end);
    }
    const bool kept = word || (!missing && at->job->keeps_numbers[place]);
    return kept ? collect(at, at->job->fields[place], text, column) : STAVE_OK;
}

static inline stave_status count_cell(const cursor *at, int64_t place, cell text) {
    memo_entry *entry = NULL;
    if (at->usable && memo_find(at->slot->memo, place, text, &entry)) {
        const bool word = entry->value == CELL_WORD;
        at->tallies[place]->words += word;
        at->tallies[place]->missing += !word;
        return STAVE_OK;
    }
    cell_kind kind = CELL_NUMBER;
    bool repeatable = false;
    const stave_status status = count_new_cell(at, place, text, &kind, &repeatable);
    if (entry) entry->value = kind;
    if (entry && !repeatable) entry->tag = 0;
    return status;
}

static stave_status count_record(const cursor *at, const record *line) {
    const dialect *form = &at->reader->form;
    const census *job = at->job;
    const char separator = form->separator, mark = decimal_mark(form);
    const bool skips_numbers = job->quick && mark != separator;
    const char *next = line->begin;
    for (int64_t i = 0, field = 0; i < job->count; i++, field++) {
        if (field != job->fields[i]) {
            next = skip_cells(form, line, next, job->fields[i] - field);
            field = job->fields[i];
        }
        double value;
        if (skips_numbers && read_plain_cell(separator, mark, &next, line->end, &value)) continue;
        cell text;
        if (!next_rough_cell(form, line, &next, &text)) return bytes_changed(&at->reader->file);
        TRY(count_cell(at, i, text));
    }
    return STAVE_OK;
}

static bool passes_over(const text_reader *reader, const walk *round, int64_t i) {
    return round->job->quick && reader->blocks[round->first_block + i].plain;
}

static stave_status load_block(text_reader *reader, void *context, int64_t i) {
    const walk *round = context;
    if (passes_over(reader, round, i)) return STAVE_OK;
    return text_load_block(reader, &reader->slots[i], round->first_block + i);
}

static stave_status count_block(text_reader *reader, void *context, int64_t i) {
    const walk *round = context;
    if (passes_over(reader, round, i)) return STAVE_OK;
    const census *job = round->job;
    text_slot *slot = &reader->slots[i];
    const text_block *block = &reader->blocks[slot->block];
    cursor at = {reader, job, round->tallies + i * job->count, slot, block->row, true};
    record line;
    for (const char *next = slot->text;
         at.row < block[1].row &&
         next_record(&reader->form, &next, slot->text + slot->size, &line);) {
        if (!reader->format->is_row(reader, &line)) continue;
        at.usable = !job->weights || job->weights[at.row] > 0;
        if (!job->quick || !only_numerals(&reader->form, line.begin, line.end))
            TRY(text_blame(reader, slot, &line, count_record(&at, &line)));
        at.row++;
    }
    return STAVE_OK;
}

static void free_tallies(tally **tallies, int64_t count) {
    for (int64_t i = 0; tallies && i < count; i++) {
        if (tallies[i]) word_set_clear(&tallies[i]->seen);
        free(tallies[i]);
    }
    free(tallies);
}

static stave_status pack(tally *const *tallies, int64_t count, text_pool *message) {
    for (int64_t place = 0; place < count; place++) {
        if (!tallies[place]) continue;
        TRY(pool_append(message, &place, sizeof place));
        TRY(pool_append(message, tallies[place], sizeof(tally)));
        TRY(word_set_pack(&tallies[place]->seen, message));
    }
    return STAVE_OK;
}

static stave_status add_packed(const text_pool *message, tally **tallies) {
    for (const char *at = message->bytes; at && at < message->bytes + message->size;) {
        int64_t place;
        tally part;
        memcpy(&place, at, sizeof place);
        memcpy(&part, at + sizeof place, sizeof part);
        at += sizeof place + sizeof part;
        if (!tallies[place]) TRY(ALLOCATE(tallies[place], 1));
        tally *all = tallies[place];
        if (part.words && (!all->words || part.first_row < all->first_row)) {
            all->first_row = part.first_row;
            all->first_word = part.first_word;
        }
        all->words += part.words;
        all->numbers += part.numbers;
        all->missing += part.missing;
        all->inexact += part.inexact;
        all->waste += part.waste;
        TRY(word_set_unpack(&all->seen, &at));
    }
    return STAVE_OK;
}

// Collective. Adds up the threads' tallies, and then the ranks'.
static stave_status add_up(text_reader *reader, const walk *round, census *job) {
    text_pool message = {0};
    stave_status status = STAVE_OK;
    for (int64_t i = 1; !status && i < reader->slot_count; i++) {
        status = pack(round->tallies + i * job->count, job->count, &message);
        if (!status) status = add_packed(&message, round->tallies);
        message.size = 0;
    }
    if (!status) status = pack(round->tallies, job->count, &message);
    status = team_join(reader, status, &message);
    if (!status) status = add_packed(&message, job->tallies);
    free(message.bytes);
    return status;
}

stave_status census_take(text_reader *reader, census *job) {
    walk round = {.job = job};
    const slot_task task = {load_block, count_block, &round};
    const int64_t slots = reader->slot_count;
    stave_status status = ALLOCATE(job->tallies, job->count);
    if (!status) status = ALLOCATE(round.tallies, slots * job->count);
    if (!status) status = text_clear_memos(reader);
    status = team_settle(reader, status);
    for (int64_t block = 0; !status && block < reader->block_count;
         block += reader->team_size * slots) {
        round.first_block = block + reader->team_rank * slots;
        const int64_t count = clamp_i64(reader->block_count - round.first_block, 0, slots);
        status = team_settle(reader, text_run_slots(reader, &task, count));
    }
    if (!status && round.tallies) status = add_up(reader, &round, job);
    free_tallies(round.tallies, slots * job->count);
    return status;
}

void census_clear(census *job) {
    free_tallies(job->tallies, job->count);
    job->tallies = NULL;
}
