// Opens and closes the text reader, and runs its work on threads and ranks.
#include "data/read/text/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "data/read/format.h"

BEGIN_UNPADDED
typedef struct {
    stave_status status;
    char message[MESSAGE_BYTES];
} failure_report;
END_UNPADDED

stave_status text_agree(text_reader *reader, stave_status status) {
    if (reader->rank_count == 1) return status;
    failure_report failure = {status, ""};
    if (status) (void)snprintf(failure.message, MESSAGE_BYTES, "%s", status_message());
    int64_t lowest = status ? reader->rank : INT64_MAX;
    TRY(comm_min_host(reader->base.ranks, &lowest, 1));
    if (lowest == INT64_MAX) return status;
    TRY(comm_broadcast(reader->base.ranks, UNPADDED(&failure), sizeof failure, (int)lowest));
    return FAIL(failure.status, "%s", failure.message);
}

stave_status text_allgather(text_reader *reader, stave_status status, text_pool *bytes) {
    if (reader->rank_count == 1) return status;
    int64_t *sizes = NULL;
    void *all = NULL;
    if (!status) status = ALLOCATE(sizes, reader->rank_count);
    status = text_agree(reader, status);
    if (!status)
        status = comm_allgather_sized(reader->base.ranks, bytes->bytes, bytes->size, &all, sizes);
    free(bytes->bytes);
    *bytes = (text_pool){.bytes = all};
    for (int r = 0; !status && sizes && r < reader->rank_count; r++) bytes->size += sizes[r];
    bytes->capacity = bytes->size;
    free(sizes);
    return status;
}

// A message belongs to its thread, so the slot keeps a copy.
static void keep_outcome(text_slot *slot, stave_status status) {
    slot->status = status;
    if (status) (void)snprintf(slot->message, MESSAGE_BYTES, "%s", status_message());
}

typedef struct {
    text_reader *reader;
    const slot_task *task;
    bool loaded;
} slot_loop;

static void work_on_slots(void *context, loop_range range) {
    const slot_loop loop = *(slot_loop *)context;
    const slot_task *task = loop.task;
    for (int64_t i = range.begin; i < range.end; i++) {
        text_slot *slot = &loop.reader->slots[i];
        if (!loop.loaded) keep_outcome(slot, task->load(loop.reader, task->context, i));
        if (!slot->status) keep_outcome(slot, task->work(loop.reader, task->context, i));
    }
}

stave_status text_run_slots(text_reader *reader, const slot_task *task, int64_t count) {
    TRY(interrupt_check());
    const bool in_order = reader->file.gzip != NULL;
    for (int64_t i = 0; in_order && i < count; i++)
        keep_outcome(&reader->slots[i], task->load(reader, task->context, i));
    parallel_for(reader->threads, count, 1, work_on_slots, &(slot_loop){reader, task, in_order});
    TRY(bytes_check(&reader->file)); // first, as a changed file would explain any other error
    for (int64_t i = 0; i < count; i++)
        if (reader->slots[i].status)
            return FAIL(reader->slots[i].status, "%s", reader->slots[i].message);
    return STAVE_OK;
}

stave_status text_clear_caches(text_reader *reader) {
    for (int64_t i = 0; i < reader->slot_count; i++) {
        free(reader->slots[i].cache);
        TRY(ALLOCATE(reader->slots[i].cache, CELL_CACHE_ENTRIES));
    }
    return STAVE_OK;
}

stave_status text_load_block(text_reader *reader, text_slot *slot, int64_t block) {
    if (slot->block == block) return STAVE_OK;
    const int64_t offset = reader->blocks[block].offset;
    slot->block = -1;
    slot->size = reader->blocks[block + 1].offset - offset;
    TRY(RESERVE(slot->text, slot->capacity, slot->size + 1 + CELL_CACHE_BYTES));
    // A block that is converted in several chunks must not send gzip back to the start.
    const text_slot *twin = NULL;
    for (int64_t i = 0; reader->file.gzip && i < reader->slot_count; i++)
        if (reader->slots[i].block == block) twin = &reader->slots[i];
    if (twin)
        memcpy(slot->text, twin->text, (size_t)slot->size);
    else
        TRY(bytes_read_again(&reader->file, offset, slot->size, slot->text));
    memset(slot->text + slot->size, 0, 1 + CELL_CACHE_BYTES);
    slot->block = block;
    slot->next_row = slot->next_offset = 0;
    return STAVE_OK;
}

int64_t text_line_at(const text_reader *reader, const text_slot *slot, const char *at) {
    return reader->blocks[slot->block].line + count_line_breaks(slot->text, at);
}

field_place text_place_field(const text_reader *reader, int64_t field) {
    char *const *names = reader->base.names;
    field_place place;
    (void)snprintf(place.text, sizeof place.text, ", column %" PRId64 "%s%s", field,
                   names ? " " : "", names ? quote_text(names[field]).text : "");
    return place;
}

stave_status text_add_location(const text_reader *reader, const text_slot *slot, const record *line,
                               stave_status status) {
    if (status != STAVE_ERROR_INPUT) return status;
    return FAIL(status, "%s line %" PRId64 "%s", reader->base.path,
                text_line_at(reader, slot, line->begin), status_message());
}

static int64_t line_of_row(table_reader *base, int64_t row) {
    text_reader *reader = (text_reader *)base;
    int64_t block = 0, line = 0;
    while (block < reader->block_count && reader->blocks[block + 1].row <= row) block++;
    text_slot slot = {.block = -1};
    if (block < reader->block_count && !text_load_block(reader, &slot, block)) {
        int64_t next = reader->blocks[block].row;
        record found;
        const char *at = slot.text;
        while (!line && next_record(&reader->form, &at, slot.text + slot.size, &found))
            if (reader->format->is_row(reader, &found) && next++ == row)
                line = text_line_at(reader, &slot, found.begin);
    }
    free(slot.text);
    return line;
}

static void close_text(table_reader *base) {
    text_reader *reader = (text_reader *)base;
    for (int64_t i = 0; reader->slots && i < reader->slot_count; i++) {
        free(reader->slots[i].text);
        free(reader->slots[i].scratch.bytes);
        free(reader->slots[i].cache);
        free(reader->slots[i].margins);
        free(reader->slots[i].labels);
    }
    free(reader->slots);
    free(reader->blocks);
    free(reader->header.bytes);
    free(reader->watched);
    free(reader->kept);
    dialect_clear(&reader->form);
    bytes_close(&reader->file);
}

static const reader_ops text_ops = {.name = "text",
                                    .first_pass = text_first_pass,
                                    .scan = text_scan,
                                    .find_words = text_find_words,
                                    .line_of = line_of_row,
                                    .transposes = true,
                                    .close = close_text};

static stave_status open_text(table_reader **out, byte_file *file, const stave_options *options,
                              file_use use) {
    TRY(reader_extend(out, sizeof(text_reader), &text_ops));
    text_reader *reader = (text_reader *)*out;
    reader->file = *file;
    *file = (byte_file){0};
    reader->block_bytes = use.block_bytes;
    const comm *ranks = reader->base.ranks;
    reader->rank_count = reader->base.shared ? comm_size(ranks) : 1;
    reader->rank = reader->base.shared ? comm_rank(ranks) : 0;
    reader->threads = comm_device(ranks)->threads;
    int64_t slots = reader->threads;
    for (int r = 0; reader->base.shared && r < reader->rank_count; r++)
        slots = max_i64(slots, comm_describe(ranks, r)->threads);
    TRY(ALLOCATE(reader->slots, slots));
    reader->slot_count = slots;
    for (int64_t i = 0; i < slots; i++) reader->slots[i].block = -1;
    return text_sniff(reader, options);
}

// Text has no signature. A file that is not text either is refused when it is opened.
static bool is_text(const unsigned char *start, int64_t size) {
    return true;
}

const file_format text_file_format = {is_text, open_text};
