// Finds the .bim and the .fam of a .bed, and cuts them into cells.
#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/file/output_file.h"
#include "base/memory.h"
#include "data/read/plink/plink.h"
#include "data/table/text/cells.h"

enum { READ_BYTES = 1 << 20 };

// Where the "bed" of x.bed or x.bed.gz starts, in any letter case, or NULL.
static const char *bed_extension(const char *path) {
    const char *end = path + strlen(path);
    if (end - path > 3 && strcasecmp(end - 3, ".gz") == 0) end -= 3;
    return end - path >= 4 && strncasecmp(end - 4, ".bed", 4) == 0 ? end - 3 : NULL;
}

// Writes the path of the file with this extension, gzipped or not, and returns whether it exists.
// If both exist, it takes the one that is compressed as the .bed is.
static bool find_beside(const char *bed_path, const char *extension, char path[PATH_MAX]) {
    const char *bed = bed_extension(bed_path);
    if (!bed) return false;
    char same_case[4] = "";
    for (int i = 0; i < 3; i++)
        same_case[i] =
            (char)(isupper((unsigned char)bed[i]) ? toupper(extension[i]) : extension[i]);
    const char *const endings[] = {bed + 3, ".gz", ""};
    for (int i = 0; i < 3; i++) {
        (void)snprintf(path, PATH_MAX, "%.*s%s%s", (int)(bed - bed_path), bed_path, same_case,
                       endings[i]);
        if (access(path, F_OK) == 0) return true;
    }
    return false;
}

bool plink_has_bim(const char *path) {
    char bim[PATH_MAX];
    return find_beside(path, "bim", bim);
}

bool plink_reads_beside(const char *path, const char *file) {
    char beside[PATH_MAX];
    return (find_beside(path, "bim", beside) && output_file_same(file, beside)) ||
           (find_beside(path, "fam", beside) && output_file_same(file, beside));
}

static stave_status read_whole(byte_file *file, plink_text *out) {
    TRY(bytes_open(file, out->path));
    text_pool *text = &out->text;
    for (int64_t got = READ_BYTES; got == READ_BYTES; text->size += got) {
        TRY(RESERVE(text->bytes, text->capacity, text->size + READ_BYTES));
        TRY(bytes_read(file, text->size, READ_BYTES, text->bytes + text->size, &got));
        if (memchr(text->bytes + text->size, 0, (size_t)got))
            return FAIL(STAVE_ERROR_INPUT, "%s has zero bytes, so it is damaged or is not UTF-8",
                        out->path);
    }
    text->bytes[text->size] = 0;
    return STAVE_OK;
}

// Appends the cells of a line that has been given a terminator.
static stave_status add_cells(plink_text *out, char *line, int64_t *count, int64_t *capacity) {
    char *rest;
    for (char *word = strtok_r(line, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest)) {
        TRY(RESERVE(out->cells, *capacity, *count + 1));
        out->cells[(*count)++] = word;
    }
    return STAVE_OK;
}

// As in PLINK, blank lines and those that start with # are skipped.
static stave_status cut_into_cells(plink_text *out) {
    int64_t count = 0, capacity = 0, line_capacity = 0;
    char *next = out->text.bytes + (skip_byte_order_marks(out->text.bytes) - out->text.bytes);
    for (int64_t number = 1; *next; number++) {
        char *line = next, *end = line + strcspn(line, "\r\n");
        next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != 0);
        *end = 0;
        const int64_t before = count;
        if (*line != '#') TRY(add_cells(out, line, &count, &capacity));
        if (count == before) continue;
        if (!out->rows) out->columns = count;
        if (count - before != out->columns)
            return FAIL(STAVE_ERROR_INPUT,
                        "%s line %" PRId64 " has %" PRId64 " columns, but line %" PRId64
                        " has %" PRId64 "; spaces and tabs separate them",
                        out->path, number, count - before, out->lines[0], out->columns);
        TRY(RESERVE(out->lines, line_capacity, out->rows + 1));
        out->lines[out->rows++] = number;
    }
    return out->rows ? STAVE_OK : FAIL(STAVE_ERROR_INPUT, "%s is empty", out->path);
}

stave_status plink_text_read(const char *bed_path, const char *extension, plink_text *out) {
    char path[PATH_MAX];
    if (!bed_extension(bed_path))
        return FAIL(STAVE_ERROR_INPUT,
                    "%s is a PLINK .bed file, so its name must end in .bed, and its .bim and .fam "
                    "must lie beside it",
                    bed_path);
    if (!find_beside(bed_path, extension, path))
        return FAIL(STAVE_ERROR_IO, "%s needs %s beside it, and there is no such file", bed_path,
                    path);
    TRY(host_copy_text(&out->path, path));
    byte_file file = {0};
    const stave_status status = read_whole(&file, out);
    bytes_close(&file);
    return status ? status : cut_into_cells(out);
}

void plink_text_clear(plink_text *text) {
    free(text->path);
    free(text->text.bytes);
    free((void *)text->cells);
    free(text->lines);
    *text = (plink_text){0};
}
