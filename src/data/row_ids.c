// Spilling IDs to a temporary file, and reading them back in order.
#include "data/row_ids.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HELD_BYTES = 8 << 20 };

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static stave_status cannot_keep(const table_reader *reader) {
    return FAIL(STAVE_ERROR_IO, "cannot keep the IDs of %s in %s: %s; TMPDIR names another folder",
                reader->path, temporary_folder(), strerror(errno));
}

// The file has no name, so that nothing is left of it however the process ends.
static stave_status open_spill(table_reader *reader) {
    char name[PATH_MAX];
    (void)snprintf(name, sizeof name, "%s/stave-ids-XXXXXX", temporary_folder());
    const int descriptor = mkostemp(name, O_CLOEXEC);
    if (descriptor < 0) return cannot_keep(reader);
    unlink(name);
    reader->spilled_ids = fdopen(descriptor, "w+");
    const stave_status status = reader->spilled_ids ? STAVE_OK : cannot_keep(reader);
    if (status) close(descriptor);
    return status;
}

stave_status row_ids_spill(table_reader *reader, text_pool *ids) {
    if (!reader->shared || ids->size < HELD_BYTES) return STAVE_OK;
    const size_t bytes = (size_t)ids->size;
    ids->size = 0;
    if (comm_rank(reader->ranks) != 0) return STAVE_OK;
    if (!reader->spilled_ids) TRY(open_spill(reader));
    if (fwrite(ids->bytes, 1, bytes, reader->spilled_ids) != bytes || fflush(reader->spilled_ids))
        return cannot_keep(reader);
    return STAVE_OK;
}

void row_ids_forget(table_reader *reader) {
    if (reader->spilled_ids) (void)fclose(reader->spilled_ids);
    reader->spilled_ids = NULL;
}

// The spilled IDs come first, and then those that were left in memory.
static stave_status next_id(id_cursor *cursor, const char **id) {
    const table_reader *reader = cursor->data->reader;
    FILE *file = reader->spilled_ids;
    if (file && !cursor->row && fseek(file, 0, SEEK_SET)) return cannot_keep(reader);
    cursor->row++;
    if (file && !cursor->held_at) {
        const bool read = getdelim(&cursor->text, &cursor->capacity, '\0', file) > 0;
        *id = cursor->text;
        if (read) return STAVE_OK;
        if (!feof(file)) return cannot_keep(reader);
    }
    *id = reader->ids.bytes + cursor->held_at;
    cursor->held_at += (int64_t)strlen(*id) + 1;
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
