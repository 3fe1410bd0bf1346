// Reads a file that lists columns or IDs, and splits it into lines.
#include "data/read/subset/list_file.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file/output_file.h"
#include "base/memory.h"
#include "data/read/bytes.h"

enum { READ_BYTES = 1 << 20 };

static stave_status read_text(byte_file *file, text_pool *text) {
    for (int64_t got = READ_BYTES; got == READ_BYTES; text->size += got) {
        TRY(RESERVE(text->bytes, text->capacity, text->size + READ_BYTES + 1));
        TRY(bytes_read(file, text->size, READ_BYTES, text->bytes + text->size, &got));
        if (memchr(text->bytes + text->size, 0, (size_t)got))
            return FAIL(STAVE_ERROR_INPUT,
                        "%s is binary, or UTF-16 text; save the list as UTF-8 text", file->path);
    }
    text->bytes[text->size] = '\0';
    return STAVE_OK;
}

// A space stands for tabs too, because PLINK's files may mix the two.
static char separator_of(const char *text) {
    text += strspn(text, " \t\r\n");
    const size_t length = strcspn(text, "\r\n");
    if (memchr(text, '\t', length)) return ' ';
    return (char)(memchr(text, ',', length) ? ',' : memchr(text, ';', length) ? ';' : ' ');
}

stave_status list_file_read(list_file *list, comm *ranks, const char *pattern) {
    *list = (list_file){0};
    TRY(path_for_rank(pattern, comm_rank(comm_whole(ranks)), &list->path));
    byte_file file = {0};
    stave_status status = bytes_open(&file, list->path);
    if (!status) status = read_text(&file, &list->text);
    bytes_close(&file);
    TRY(status);
    const char *at = skip_byte_order_marks(list->text.bytes);
    list->form = (dialect){.separator = separator_of(at), .quotes = true};
    for (record line; next_record(&list->form, &at, list->text.bytes + list->text.size, &line);) {
        if (line.fault)
            return FAIL(STAVE_ERROR_INPUT, "%s line %" PRId64 ": %s", list->path,
                        1 + count_line_breaks(list->text.bytes, line.begin), line.fault);
        if (record_is_blank(&list->form, &line, true)) continue;
        TRY(RESERVE(list->lines, list->capacity, list->count + 1));
        list->lines[list->count++] = line;
    }
    return list->count ? STAVE_OK : FAIL(STAVE_ERROR_INPUT, "%s is empty", list->path);
}

void list_file_clear(list_file *list) {
    free(list->path);
    free(list->text.bytes);
    free(list->lines);
}

stave_status list_file_word(const list_file *list, int64_t line, int64_t column, text_pool *word) {
    const record *whole = &list->lines[line];
    if (column == WHOLE_LINE && whole->quoted && count_cells(&list->form, whole) == 1) column = 0;
    cell text = {whole->begin, whole->end, false};
    const char *at = whole->begin;
    for (int64_t i = 0; i <= column; i++)
        if (!next_cell(&list->form, &at, whole->end, &text)) text = (cell){at, at, false};
    word->size = 0;
    return pool_add_cell(word, trim_cell(text));
}
