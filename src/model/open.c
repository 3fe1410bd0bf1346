// Opens a model file, recognises its format by its content, and calls that format's reader.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "model/format.h"

enum { CHUNK_BYTES = 1 << 16 };

static bool starts_with(const char *text, const char *end, const char *start) {
    return (size_t)(end - text) >= strlen(start) && memcmp(text, start, strlen(start)) == 0;
}

// Skips white space, and the byte-order mark that some editors add.
static const char *first_word(const char *text, const char *end) {
    if (starts_with(text, end, "\xef\xbb\xbf")) text += 3;
    while (text < end && *text && strchr(" \t\r\n", *text)) text++;
    return text;
}

// Only the first chunk is read of a file that fails this test, since it may be a huge table.
static bool may_be_model(const char *text, const char *end) {
    text = first_word(text, end);
    return starts_with(text, end, "{") || starts_with(text, end, "tree\n") ||
           starts_with(text, end, "tree\r");
}

static doc_syntax syntax_of(const char *text, const char *end) {
    // In UBJSON, the brace is followed by the type of a key's length, or by '$' or '#'.
    if (end - text > 1 && text[0] == '{' && text[1] && strchr("iUIlL$#", text[1]))
        return SYNTAX_UBJSON;
    text = first_word(text, end);
    const bool xgboost =
        starts_with(text, end, "{") && starts_with(first_word(text + 1, end), end, "\"learner\"");
    return xgboost ? SYNTAX_XGBOOST_JSON : SYNTAX_JSON;
}

static stave_status parse_lightgbm(const char *text, const char *end, void *mapping,
                                   forest **model) {
    char *copy = strndup(text, (size_t)(end - text));
    if (!copy) return FAIL(STAVE_ERROR_MEMORY, "out of host memory");
    if (mapping) (void)madvise(mapping, end - (char *)mapping, MADV_DONTNEED);
    const stave_status status = format_read_lightgbm(copy, model);
    free(copy);
    return status;
}

static stave_status parse_document(document *doc, forest **model) {
    doc_value whole;
    TRY(doc_open(doc, &whole));
    const doc_object root = doc_members(whole);
    const bool xgboost = doc_get(&root, "learner").type && !doc_get(&root, "format").type;
    return xgboost ? format_read_xgboost(&root, model) : format_read_stave(&root, model);
}

// `mapping` is `text` if that is a mapped file, and otherwise NULL.
static stave_status parse(const char *text, size_t size, void *mapping, forest **model) {
    const char *end = text + size, *zero = memchr(text, 0, size);
    if (zero && starts_with(zero + 1, end, CHECKPOINT_MAGIC)) end = zero;
    const char *start = first_word(text, end);
    if (starts_with(start, end, "binf"))
        return FAIL(STAVE_ERROR_INPUT,
                    "it is in XGBoost's old binary format; load it in XGBoost 3.0 or earlier, and "
                    "save it under a name that ends in .json or .ubj");
    document doc = {.begin = start, .end = end, .syntax = syntax_of(text, end), .mapping = mapping};
    const stave_status status = starts_with(start, end, "tree")
                                    ? parse_lightgbm(start, end, mapping, model)
                                    : doc_close(&doc, parse_document(&doc, model));
    if (status) {
        forest_free(*model);
        *model = NULL;
    } else {
        forest_trim(*model);
    }
    return status;
}

stave_status forest_parse(const char *text, size_t size, forest **out) {
    *out = NULL;
    return parse(text, size, NULL, out);
}

static stave_status read_whole_stream(FILE *stream, char **text, int64_t *size) {
    int64_t capacity = 0;
    do {
        TRY(RESERVE(*text, capacity, *size + CHUNK_BYTES));
        *size += (int64_t)fread(*text + *size, 1, CHUNK_BYTES, stream);
        if (ferror(stream)) return FAIL(STAVE_ERROR_IO, "%s", strerror(errno));
    } while (!feof(stream) && may_be_model(*text, *text + *size));
    return STAVE_OK;
}

// A regular file is mapped, so that it need not stay in memory beside the model. Anything else,
// such as a pipe, is read whole.
static stave_status load_stream(FILE *stream, forest **model) {
    struct stat info;
    char *text = !fstat(fileno(stream), &info) && S_ISREG(info.st_mode)
                     ? mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, fileno(stream), 0)
                     : MAP_FAILED;
    stave_status status;
    if (text != MAP_FAILED) {
        const int64_t head = min_i64(info.st_size, CHUNK_BYTES);
        status = parse(text, may_be_model(text, text + head) ? info.st_size : head, text, model);
        (void)munmap(text, (size_t)info.st_size);
        return status;
    }
    int64_t size = 0;
    text = NULL;
    status = read_whole_stream(stream, &text, &size);
    if (!status) status = parse(text, (size_t)size, NULL, model);
    free(text);
    return status;
}

stave_status forest_load(const char *path, forest **out) {
    *out = NULL;
    FILE *stream = fopen(path, "re");
    const stave_status status =
        stream ? load_stream(stream, out) : FAIL(STAVE_ERROR_IO, "%s", strerror(errno));
    if (stream) (void)fclose(stream);
    return status ? FAIL(status, "cannot load the model %s: %s", path, status_message()) : STAVE_OK;
}
