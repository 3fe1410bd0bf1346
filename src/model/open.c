// Reading a model file into memory, and telling whose format it has.
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/format.h"
#include "model/peers/ubjson.h"

enum { CHUNK_BYTES = 1 << 16 };

// jansson reads numbers with strtod(), which follows the thread's locale.
json_t *format_parse_json(const char *text, size_t size) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), before = uselocale(plain);
    json_error_t error;
    json_t *root = json_loadb(
        text, size, JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    uselocale(before);
    if (plain) freelocale(plain);
    if (!root)
        status_set_message("it is cut short, damaged or not JSON (line %d, column %d: %s)",
                           error.line, error.column, error.text);
    return root;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

// Some editors add a byte-order mark.
static char *first_word(char *text) {
    if (starts_with(text, "\xef\xbb\xbf")) text += 3;
    return text + strspn(text, " \t\r\n");
}

// XGBoost writes words that JSON lacks. A float saturates below 1e39.
static void respell_numbers(char *text) {
    static const char *const spellings[][2] = {{"NaN", "0  "}, {"Infinity", "1e39    "}};
    for (bool quoted = false; *text; text++) {
        quoted ^= *text == '"';
        if (quoted && *text == '\\' && text[1]) text++;
        for (int i = 0; !quoted && i < 2; i++)
            if (*text == *spellings[i][0] && starts_with(text, spellings[i][0]))
                memcpy(text, spellings[i][1], strlen(spellings[i][1]));
    }
}

// In UBJSON, the type of a key's length follows the brace, or else a type or a count of the values.
static bool is_ubjson(const char *text) {
    return text[0] == '{' && text[1] && strchr("iUIlL$#", text[1]);
}

static stave_status parse(char *text, size_t size, forest **model) {
    char *start = first_word(text);
    if (starts_with(start, "tree")) return format_read_lightgbm(start, model);
    if (starts_with(start, "binf"))
        return FAIL(STAVE_ERROR_INPUT,
                    "it is in XGBoost's old binary format; load it in XGBoost 3.0 or earlier, and "
                    "save it under a name that ends in .json or .ubj");
    if (*start == '{' && starts_with(first_word(start + 1), "\"learner\"")) respell_numbers(start);
    json_t *root = is_ubjson(text) ? ubjson_parse(text, size)
                                   : format_parse_json(start, size - (size_t)(start - text));
    if (!root) return STAVE_ERROR_INPUT;
    const bool xgboost = json_object_get(root, "learner") && !json_object_get(root, "format");
    const stave_status status =
        xgboost ? format_read_xgboost(root, model) : format_read_stave(root, model);
    json_decref(root);
    return status;
}

stave_status forest_parse(char *text, size_t size, forest **out) {
    *out = NULL;
    const size_t length = strlen(text);
    if (length < size && starts_with(text + length + 1, CHECKPOINT_MAGIC)) size = length;
    const stave_status status = parse(text, size, out);
    if (!status) return STAVE_OK;
    forest_free(*out);
    *out = NULL;
    return status;
}

// It stops early in a file that is no model, which may be a huge table.
static stave_status read_file(FILE *stream, char **text, int64_t *size) {
    int64_t capacity = 0;
    do {
        TRY(RESERVE(*text, capacity, *size + CHUNK_BYTES + 1));
        *size += (int64_t)fread(*text + *size, 1, CHUNK_BYTES, stream);
        if (ferror(stream)) return FAIL(STAVE_ERROR_IO, "%s", strerror(errno));
        (*text)[*size] = '\0';
        const char *start = first_word(*text);
        if (*start != '{' && !starts_with(start, "tree\n") && !starts_with(start, "tree\r")) break;
    } while (!feof(stream));
    return STAVE_OK;
}

stave_status forest_load(const char *path, forest **out) {
    *out = NULL;
    char *text = NULL;
    int64_t size = 0;
    FILE *stream = fopen(path, "re");
    stave_status status =
        stream ? read_file(stream, &text, &size) : FAIL(STAVE_ERROR_IO, "%s", strerror(errno));
    if (stream) (void)fclose(stream);
    if (!status) status = forest_parse(text, (size_t)size, out);
    free(text);
    return status ? FAIL(status, "cannot load the model %s: %s", path, status_message()) : STAVE_OK;
}
