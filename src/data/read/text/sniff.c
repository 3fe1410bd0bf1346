// Reads the start of a text file, and decides whether it is delimited text or LibSVM.
#include <stdlib.h>

#include "base/memory.h"
#include "base/quote.h"
#include "data/read/text/text.h"

enum { HEAD_BYTES = 1 << 18, AMPLE_BYTES = 1 << 22, AMPLE_LINES = 64, FEWEST_LINES = 3 };

static bool starts_with(const text_pool *head, const char *magic) {
    const size_t length = strlen(magic);
    return head->size >= (int64_t)length && memcmp(head->bytes, magic, length) == 0;
}

static stave_status refuse_other_formats(const char *path, const text_pool *head) {
    static const struct {
        const char *magic, *name;
    } others[] = {
        {"\xff\xfe", "UTF-16 text"},
        {"\xfe\xff", "UTF-16 text"},
        {"PK\x03\x04", "a zip archive, as an .xlsx or .npz file is"},
        {"\xd0\xcf\x11\xe0", "an Excel workbook"},
        {"BZh91AY", "compressed by bzip2"},
        {"\xfd\x37zXZ", "compressed by xz"},
        {"\x28\xb5\x2f\xfd", "compressed by zstd"},
    };
    const char *name =
        memchr(head->bytes, 0, (size_t)min_i64(head->size, 64)) ? "binary, or UTF-16 text" : NULL;
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (starts_with(head, others[i].magic)) name = others[i].name;
    if (!name) return STAVE_OK;
    return FAIL(
        STAVE_ERROR_INPUT,
        "%s is %s; save it as UTF-8 CSV, TSV or LibSVM, plain or gzip, or as Parquet or .npy", path,
        name);
}

// Counts whole lines that are neither empty nor comments, and finds the end of the last line.
static int64_t count_full_lines(const text_pool *head, int64_t *whole_bytes) {
    const dialect form = {.separator = ','};
    const char *at = head->bytes, *const end = at + head->size;
    int64_t count = 0;
    *whole_bytes = 0;
    for (record line; next_record(&form, &at, end, &line) && at < end;) {
        count += line.begin < line.end && *line.begin != '#';
        *whole_bytes = at - head->bytes;
    }
    return count;
}

// Reads enough whole lines to infer the format from. How many depends only on the file.
static stave_status read_head(text_reader *reader, text_pool *head) {
    for (int64_t wanted = HEAD_BYTES;; wanted *= 2) {
        int64_t got, whole_bytes;
        TRY(RESERVE(head->bytes, head->capacity, wanted + 1));
        TRY(bytes_read(&reader->file, head->size, wanted - head->size, head->bytes + head->size,
                       &got));
        head->size += got;
        head->bytes[head->size] = '\0';
        TRY(refuse_other_formats(reader->base.path, head));

        if (head->size < wanted) return STAVE_OK;
        const int64_t lines = count_full_lines(head, &whole_bytes);
        const bool at_limit = wanted > MAX_RECORD_BYTES;
        if (at_limit && !lines)
            return FAIL(STAVE_ERROR_INPUT, "%s: the first line is longer than the limit of 128 MiB",
                        reader->base.path);
        if (at_limit || lines >= (wanted < AMPLE_BYTES ? AMPLE_LINES : FEWEST_LINES)) {
            head->size = whole_bytes;
            head->bytes[head->size] = '\0';
            return STAVE_OK;
        }
    }
}

static stave_status parse_separator(const char *text, char *separator) {
    static const struct {
        const char *name;
        char separator;
    } names[] = {{"tab", '\t'},  {"\\t", '\t'},      {"space", ' '},
                 {"comma", ','}, {"semicolon", ';'}, {"pipe", '|'}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(text, names[i].name) == 0) *separator = names[i].separator;
    if (strlen(text) == 1 && strchr("\t ,;|:!$%&*/=@\\^_~`\x01\x1f", *text)) *separator = *text;
    if (*separator) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "--separator must be tab, space, or one character that cannot be part of a "
                "number, not %s",
                quote_text(text).text);
}

static stave_status recognise(text_reader *reader, const stave_options *options,
                              const text_pool *head) {
    const char *at = skip_byte_order_marks(head->bytes);
    const char *const end = head->bytes + head->size;
    libsvm_traits traits = {0};
    if (!options->separator && options->header != HEADER_YES &&
        libsvm_recognise(at, end, &traits)) {
        if (traits.like_times && reader->rank == 0)
            comm_warn(reader->base.ranks,
                      "%s is read as LibSVM, but its first entries look like times of day; if they "
                      "are a table's cells, pass --separator",
                      reader->base.path);
        reader->labelled = traits.labelled;
        reader->format = &libsvm_format;
        reader->base.open_ended = reader->base.sparse = true;
        reader->form.separator = ' ';
        reader->form.decimal = '.';
    } else {
        reader->format = &csv_format;
        reader->form.quotes = reader->base.has_words = true;
        TRY(csv_sniff(reader, options, &at, end));
    }
    reader->start =
        (text_block){.offset = at - head->bytes, .line = 1 + count_line_breaks(head->bytes, at)};
    return STAVE_OK;
}

stave_status text_sniff(text_reader *reader, const stave_options *options) {
    if (options->separator) TRY(parse_separator(options->separator, &reader->form.separator));
    TRY(dialect_set_missing(&reader->form, options->missing));
    reader->expects_labels = options->label || options->label_file;
    text_pool head = {0};
    stave_status status = read_head(reader, &head);
    if (!status) status = recognise(reader, options, &head);
    free(head.bytes);
    return status;
}
