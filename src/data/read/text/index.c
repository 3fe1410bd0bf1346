// Cuts a text file into blocks of whole records, with no rank reading all of a plain file.
//
// Whether a line break ends a record depends on all the quotes before it. So a chunk of bytes is
// scanned once for each state that it could start in, and the summaries are then chained.
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/text/text.h"

typedef enum { AT_CELL_START, IN_PLAIN_CELL, IN_QUOTES, AFTER_QUOTE, STATES } quote_state;

// The outcome of some text, for one starting state.
typedef struct {
    int64_t state; // at the end
    int64_t cut;   // where the first record in it starts, or -1
    int64_t lines; // before the cut
} quote_scan;

typedef struct {
    quote_scan from[STATES];
    int64_t size, lines, starts_with_lf, ends_with_cr;
} chunk;

// The position after the first line break, or NULL. A CR at the very end may be half of a CRLF.
static const char *after_line_break(const char *at, const char *end) {
    while (at < end && *at != '\n' && *at != '\r') at++;
    if (at == end || (*at == '\r' && at + 1 == end)) return NULL;
    return at + 1 + (*at == '\r' && at[1] == '\n');
}

// Moves `*at` from an opening quote to the end of a simple line (see skip_simple_line()). Any other
// line is tried only once.
static bool skips_line(const dialect *form, const char *quote, const char *end,
                       const char **untried, const char **at) {
    if (quote < *untried) return false;
    const char *stop = skip_simple_line(form, end, &(record){.begin = quote});
    if (stop > quote && stop < end) {
        *at = stop;
        return true;
    }
    const char *next_line = after_line_break(quote, end);
    *untried = next_line ? next_line : end;
    return false;
}

// Jumps from quote to quote. It sets `*cut` at the first record's start, unless that is set.
static quote_state track_quotes(const dialect *form, const char *at, const char *end,
                                quote_state state, const char **cut) {
    const char *untried = at;
    while (at < end) {
        if (state == AFTER_QUOTE) {
            state = *at == '"' ? IN_QUOTES : IN_PLAIN_CELL;
            at += *at == '"';
            continue;
        }
        const char *quote = form->quotes ? memchr(at, '"', (size_t)(end - at)) : NULL;
        if (state == IN_QUOTES) {
            if (!quote) break;
            state = AFTER_QUOTE;
        } else {
            if (!*cut) *cut = after_line_break(at, quote ? quote + 1 : end);
            const bool opens = opens_cell(form, at, quote ? quote : end, state == AT_CELL_START);
            if (!quote) return opens ? AT_CELL_START : IN_PLAIN_CELL;
            if (opens && skips_line(form, quote, end, &untried, &at)) {
                state = IN_PLAIN_CELL;
                continue;
            }
            state = opens ? IN_QUOTES : IN_PLAIN_CELL;
        }
        at = quote + 1;
    }
    return state;
}

static void summarise(const dialect *form, const char *text, int64_t size, chunk *out) {
    const char *const end = text + size, *const second_line = after_line_break(text, end);
    const char *const middle = second_line ? second_line : end;
    *out = (chunk){.size = size,
                   .lines = count_line_breaks(text, end),
                   .starts_with_lf = size && text[0] == '\n',
                   .ends_with_cr = size && end[-1] == '\r'};
    // Only two states can follow a line break, so most of the text is scanned just twice.
    const char *later_cut[STATES] = {NULL};
    int64_t last_state[STATES] = {-1, -1, -1, -1};
    for (int start = 0; start < STATES; start++) {
        const char *cut = NULL;
        const quote_state state = track_quotes(form, text, middle, (quote_state)start, &cut);
        if (last_state[state] < 0)
            last_state[state] = track_quotes(form, middle, end, state, &later_cut[state]);
        if (!cut) cut = later_cut[state];
        out->from[start] = (quote_scan){last_state[state], cut ? cut - text : -1,
                                        cut ? count_line_breaks(text, cut) : 0};
    }
}

typedef struct {
    int64_t offset; // of this rank's first chunk in the round
    chunk *chunks;  // one a slot
} index_round;

static stave_status load_chunk(text_reader *reader, void *context, int64_t i) {
    text_slot *slot = &reader->slots[i];
    slot->block = -1;
    TRY(RESERVE(slot->text, slot->capacity, reader->block_bytes + 1));
    return bytes_read(&reader->file, ((index_round *)context)->offset + i * reader->block_bytes,
                      reader->block_bytes, slot->text, &slot->size);
}

static stave_status scan_chunk(text_reader *reader, void *context, int64_t i) {
    const text_slot *slot = &reader->slots[i];
    summarise(&reader->form, slot->text, slot->size, &((index_round *)context)->chunks[i]);
    return STAVE_OK;
}

// How far the chain of chunks has come.
typedef struct {
    int64_t offset, line, state;
    bool after_cr, done;
} chain;

static stave_status start_block(text_reader *reader, int64_t offset, int64_t line) {
    TRY(RESERVE(reader->blocks, reader->block_capacity, reader->block_count + 2));
    reader->blocks[++reader->block_count] = (text_block){.offset = offset, .line = line};
    return STAVE_OK;
}

static stave_status link_chunk(text_reader *reader, chain *so_far, const chunk *next) {
    const quote_scan *outcome = &next->from[so_far->state];
    so_far->line -= so_far->after_cr && next->starts_with_lf;
    if (outcome->cut >= 0)
        TRY(start_block(reader, so_far->offset + outcome->cut, so_far->line + outcome->lines));
    so_far->offset += next->size;
    so_far->line += next->lines;
    so_far->state = outcome->state;
    so_far->after_cr = next->ends_with_cr;
    // The rest is not read after a record that is too long, which the first pass then refuses.
    const int64_t open_bytes = so_far->offset - reader->blocks[reader->block_count].offset;
    so_far->done =
        next->size < reader->block_bytes || open_bytes > MAX_RECORD_BYTES + 2 * reader->block_bytes;
    return so_far->done ? start_block(reader, so_far->offset, so_far->line) : STAVE_OK;
}

static stave_status index_a_round(text_reader *reader, chain *so_far) {
    const int64_t slots = reader->slot_count;
    index_round round = {so_far->offset + reader->rank * slots * reader->block_bytes, NULL};
    const slot_task task = {load_chunk, scan_chunk, &round};
    stave_status status = ALLOCATE(round.chunks, slots);
    if (!status) status = text_run_slots(reader, &task, slots);
    const int64_t bytes = slots * (int64_t)sizeof(chunk);
    text_pool all = {(char *)round.chunks, bytes, bytes};
    status = text_allgather(reader, status, &all);
    for (int64_t i = 0; !status && !so_far->done && i < slots * reader->rank_count; i++)
        status = link_chunk(reader, so_far, (const chunk *)(void *)all.bytes + i);
    free(all.bytes);
    return status;
}

stave_status text_index(text_reader *reader) {
    if (reader->block_count) return STAVE_OK;
    TRY(RESERVE(reader->blocks, reader->block_capacity, 1));
    reader->blocks[0] = reader->start;
    chain so_far = {reader->start.offset, reader->start.line, AT_CELL_START, false, false};
    while (!so_far.done) TRY(index_a_round(reader, &so_far));
    return STAVE_OK;
}
