// Moves row IDs to a temporary file, and reads them back in order.
#include "data/table/row_ids.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file/temporary_file.h"

enum { HELD_BYTES = 8 << 20 };

// It bypasses the FILE's buffer, so that the IDs already written stay readable after a failure.
static bool append_all(id_spill *spill, const text_pool *ids) {
    for (int64_t at = 0, wrote; at < ids->size; at += wrote) {
        wrote = pwrite(fileno(spill->file), ids->bytes + at, (size_t)(ids->size - at),
                       spill->bytes + at);
        if (wrote <= 0) return false;
    }
    spill->bytes += ids->size;
    return true;
}

void row_ids_spill(row_ids *ids, text_pool *pending, const comm *ranks, const char *path) {
    id_spill *spill = &ids->spilled;
    if (pending->size < HELD_BYTES || spill->failed) return;
    if (!spill->file) spill->file = temporary_file_open();
    spill->failed = !spill->file || !append_all(spill, pending);
    if (spill->failed)
        comm_warn(ranks, "%s: its IDs stay in memory, since %s cannot take them: %s", path,
                  temporary_folder(), strerror(errno));
    else
        pending->size = 0;
}

void row_ids_forget(row_ids *ids) {
    if (ids->spilled.file) (void)fclose(ids->spilled.file);
    ids->spilled = (id_spill){.failed = ids->spilled.failed};
}

void row_ids_clear(row_ids *ids) {
    row_ids_forget(ids);
    free(ids->name);
    free(ids->in_memory.bytes);
}

// The spilled IDs come first, and then those that were left in memory.
static stave_status next_id(id_cursor *cursor, const char **id) {
    const row_ids *ids = cursor->ids;
    const id_spill *spill = &ids->spilled;
    if (cursor->at >= spill->bytes) {
        *id = ids->in_memory.bytes + (cursor->at - spill->bytes);
    } else if ((cursor->at || !fseek(spill->file, 0, SEEK_SET)) &&
               getdelim(&cursor->text, &cursor->capacity, '\0', spill->file) > 0) {
        *id = cursor->text;
    } else {
        return FAIL(STAVE_ERROR_IO, "cannot read back the IDs of %s from their temporary file: %s",
                    cursor->path, strerror(errno));
    }
    cursor->at += (int64_t)strlen(*id) + 1;
    cursor->row++;
    return STAVE_OK;
}

stave_status id_cursor_append(id_cursor *cursor, int64_t row, text_pool *out) {
    const char *id = "";
    while (cursor->row <= row) TRY(next_id(cursor, &id));
    return pool_add_text(out, id, (int64_t)strlen(id));
}

void id_cursor_clear(id_cursor *cursor) {
    free(cursor->text);
}
