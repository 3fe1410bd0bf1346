// Counts and collects the words in some columns of delimited text.
#include "data/read/csv/count_categories.h"

#include <stdlib.h>

#include "base/memory.h"

// In a table wider than this, a missing value alone does not make each thread allocate a column's
// counts.
enum { MANY_COLUMNS = 4096 };

typedef struct {
    const word_counting *counting;
    int64_t first_block;    // this rank's, in the round
    column_counts **counts; // [slots][count]
} count_round;

// One thread's place in its block.
typedef struct {
    const text_reader *reader;
    const word_counting *counting;
    column_counts **counts;
    text_slot *slot;
    int64_t row;
    bool usable;
} cursor;

static stave_status collect(const cursor *at, int64_t field, cell word, column_counts *column) {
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
    if (!at->counts[place]) {
        if (at->counting->quick && at->counting->count > MANY_COLUMNS && !word) return STAVE_OK;
        TRY(ALLOCATE(at->counts[place], 1));
    }
    column_counts *column = at->counts[place];
    column->zero_weight_words += word && !at->usable;
    if (!at->usable) return STAVE_OK;
    *repeatable = word || missing;
    column->missing += missing;
    column->numbers += !word && !missing;
    column->inexact += *kind == CELL_AMBIGUOUS || integer_merges(value);
    if (word && !column->words++) {
        column->first_row = at->row;
        column->first_word = quote_span(text.begin, text.end);
    }
    const bool kept = word || (!missing && at->counting->keeps_numbers[place]);
    return kept ? collect(at, at->counting->fields[place], text, column) : STAVE_OK;
}

static inline stave_status count_cell(const cursor *at, int64_t place, cell text) {
    cell_cache_entry *entry = NULL;
    if (at->usable && cell_cache_find(at->slot->cache, place, text, &entry)) {
        const bool word = entry->value == CELL_WORD;
        at->counts[place]->words += word;
        at->counts[place]->missing += !word;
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
    const word_counting *counting = at->counting;
    const char separator = form->separator, mark = decimal_mark(form);
    const bool skips_numbers = counting->quick && mark != separator;
    const char *next = line->begin;
    for (int64_t i = 0, field = 0; i < counting->count; i++, field++) {
        if (field != counting->fields[i]) {
            next = skip_cells(form, line, next, counting->fields[i] - field);
            field = counting->fields[i];
        }
        double value;
        if (skips_numbers && read_plain_cell(separator, mark, &next, line->end, &value)) continue;
        cell text;
        if (!next_untrimmed_cell(form, line, &next, &text)) return bytes_changed(&at->reader->file);
        TRY(count_cell(at, i, text));
    }
    return STAVE_OK;
}

static bool skips_block(const text_reader *reader, const count_round *round, int64_t i) {
    return round->counting->quick && reader->blocks[round->first_block + i].plain;
}

static stave_status load_block(text_reader *reader, void *context, int64_t i) {
    const count_round *round = context;
    if (skips_block(reader, round, i)) return STAVE_OK;
    return text_load_block(reader, &reader->slots[i], round->first_block + i);
}

static stave_status count_block(text_reader *reader, void *context, int64_t i) {
    const count_round *round = context;
    if (skips_block(reader, round, i)) return STAVE_OK;
    const word_counting *counting = round->counting;
    text_slot *slot = &reader->slots[i];
    const text_block *block = &reader->blocks[slot->block];
    cursor at = {reader, counting, round->counts + i * counting->count, slot, block->row, true};
    record line;
    for (const char *next = slot->text;
         at.row < block[1].row &&
         next_record(&reader->form, &next, slot->text + slot->size, &line);) {
        if (!reader->format->is_row(reader, &line)) continue;
        at.usable = !counting->weights || counting->weights[at.row] > 0;
        if (!counting->quick || !only_numerals(&reader->form, line.begin, line.end))
            TRY(text_add_location(reader, slot, &line, count_record(&at, &line)));
        at.row++;
    }
    return STAVE_OK;
}

static void free_counts(column_counts **counts, int64_t count) {
    for (int64_t i = 0; counts && i < count; i++) {
        if (counts[i]) word_set_clear(&counts[i]->seen);
        free(counts[i]);
    }
    free(counts);
}

static stave_status pack(column_counts *const *counts, int64_t count, text_pool *message) {
    for (int64_t place = 0; place < count; place++) {
        if (!counts[place]) continue;
        TRY(pool_append(message, &place, sizeof place));
        TRY(pool_append(message, counts[place], sizeof(column_counts)));
        TRY(word_set_pack(&counts[place]->seen, message));
    }
    return STAVE_OK;
}

static stave_status add_packed(const text_pool *message, column_counts **counts) {
    for (const char *at = message->bytes; at && at < message->bytes + message->size;) {
        int64_t place;
        column_counts part;
        memcpy(&place, at, sizeof place);
        memcpy(&part, at + sizeof place, sizeof part);
        at += sizeof place + sizeof part;
        if (!counts[place]) TRY(ALLOCATE(counts[place], 1));
        column_counts *all = counts[place];
        if (part.words && (!all->words || part.first_row < all->first_row)) {
            all->first_row = part.first_row;
            all->first_word = part.first_word;
        }
        all->words += part.words;
        all->numbers += part.numbers;
        all->missing += part.missing;
        all->inexact += part.inexact;
        all->zero_weight_words += part.zero_weight_words;
        TRY(word_set_unpack(&all->seen, &at));
    }
    return STAVE_OK;
}

// Collective. Adds up the threads' counts, and then the ranks'.
static stave_status add_up(text_reader *reader, const count_round *round, word_counting *counting) {
    text_pool message = {0};
    stave_status status = STAVE_OK;
    for (int64_t i = 1; !status && i < reader->slot_count; i++) {
        status = pack(round->counts + i * counting->count, counting->count, &message);
        if (!status) status = add_packed(&message, round->counts);
        message.size = 0;
    }
    if (!status) status = pack(round->counts, counting->count, &message);
    status = text_allgather(reader, status, &message);
    if (!status) status = add_packed(&message, counting->counts);
    free(message.bytes);
    return status;
}

stave_status count_words(text_reader *reader, word_counting *counting) {
    count_round round = {.counting = counting};
    const slot_task task = {load_block, count_block, &round};
    const int64_t slots = reader->slot_count;
    stave_status status = ALLOCATE(counting->counts, counting->count);
    if (!status) status = ALLOCATE(round.counts, slots * counting->count);
    if (!status) status = text_clear_caches(reader);
    status = text_agree(reader, status);
    for (int64_t block = 0; !status && block < reader->block_count;
         block += reader->rank_count * slots) {
        round.first_block = block + reader->rank * slots;
        const int64_t count = clamp_i64(reader->block_count - round.first_block, 0, slots);
        status = text_agree(reader, text_run_slots(reader, &task, count));
    }
    if (!status && round.counts) status = add_up(reader, &round, counting);
    free_counts(round.counts, slots * counting->count);
    return status;
}

void word_counting_clear(word_counting *counting) {
    free_counts(counting->counts, counting->count);
    counting->counts = NULL;
}
