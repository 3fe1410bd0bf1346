// Checks that a document is JSON with no repeated key, without keeping its values. Jansson checks
// the escapes and the UTF-8 in strings.
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "model/json/document.h"

enum { MOST_DEPTH = 256, LONGEST_EXCERPT = 20 };

typedef struct {
    document *doc;
    const char *at;
} json_checker;

// The next byte, or 0 at the end.
static char peek(const json_checker *checker) {
    if (checker->at == checker->doc->end) return '\0';
    return *checker->at;
}

static bool accept(json_checker *checker, char c) {
    const bool found = peek(checker) == c;
    checker->at += found;
    return found;
}

static bool accept_word(json_checker *checker, const char *word) {
    const int64_t length = (int64_t)strlen(word);
    if (checker->doc->end - checker->at < length || memcmp(checker->at, word, length) != 0)
        return false;
    checker->at += length;
    return true;
}

static int64_t accept_digits(json_checker *checker) {
    const char *first = checker->at;
    while (peek(checker) >= '0' && peek(checker) <= '9') checker->at++;
    return checker->at - first;
}

static void skip_space(json_checker *checker) {
    for (char c; (c = peek(checker)) == ' ' || c == '\n' || c == '\r' || c == '\t';) checker->at++;
}

static stave_status refuse(const json_checker *checker, const char *reason, const char *detail,
                           int detail_length) {
    long long line = 1, column = 0;
    for (const char *c = checker->doc->begin; c <= checker->at && c < checker->doc->end; c++) {
        line += *c == '\n';
        column = *c == '\n' ? 0 : column + ((*c & 0xc0) != 0x80); // of characters, not bytes
    }
    return FAIL(STAVE_ERROR_INPUT,
                "it is cut short, damaged or not JSON (line %lld, column %lld: %s%s%.*s%s)", line,
                column, reason, detail_length ? " near '" : "", detail_length, detail,
                detail_length ? "'" : "");
}

// Refuses the document, and shows the text at the present position.
static stave_status refuse_here(const json_checker *checker, const char *reason) {
    const int64_t left = checker->doc->end - checker->at;
    if (!left) return refuse(checker, "premature end of input", "", 0);
    int length = 0;
    while (length < min_i64(left, LONGEST_EXCERPT) && (uint8_t)checker->at[length] > ' ' &&
           (uint8_t)checker->at[length] < 0x7f)
        length++;
    return refuse(checker, reason, checker->at, length);
}

static stave_status check_string(json_checker *checker) {
    const char *first = checker->at++, *const end = checker->doc->end;
    bool plain = true;
    for (; checker->at < end && *checker->at != '"'; checker->at++) {
        const uint8_t c = (uint8_t)*checker->at;
        if (c < ' ') return refuse_here(checker, "control character in a string");
        plain &= c < 0x80 && c != '\\';
        checker->at += c == '\\' && checker->at + 1 < end;
    }
    if (!accept(checker, '"')) return refuse_here(checker, "'\"' expected");
    if (plain) return STAVE_OK;
    json_error_t error;
    json_t *string = json_loadb(first, (size_t)(checker->at - first), JSON_DECODE_ANY, &error);
    json_decref(string);
    return string ? STAVE_OK : refuse(checker, error.text, "", 0);
}

static stave_status check_number(json_checker *checker) {
    const json_checker start = *checker;
    (void)accept(checker, '-');
    bool valid = accept(checker, '0') || accept_digits(checker);
    if (!valid && checker->doc->syntax == SYNTAX_XGBOOST_JSON &&
        (accept_word(checker, "NaN") || accept_word(checker, "Infinity")))
        return STAVE_OK;
    if (valid && accept(checker, '.')) valid = accept_digits(checker);
    int64_t exponent_digits = 0;
    if (valid && (accept(checker, 'e') || accept(checker, 'E'))) {
        if (!accept(checker, '+')) (void)accept(checker, '-');
        exponent_digits = accept_digits(checker);
        valid = exponent_digits;
    }
    if (!valid) return refuse_here(peek(checker) ? &start : checker, "invalid token");
    double value = 0; // 200 digits times 1e99 still fit a double
    if (exponent_digits > 2 || checker->at - start.at > 200)
        (void)number_parse(start.at, checker->at, &value);
    return isinf(value) ? refuse_here(&start, "real number overflow") : STAVE_OK;
}

// Checks a key and its colon, and adds the key to `keys`, a Jansson object that serves as a set.
static stave_status check_key(json_checker *checker, json_t *keys) {
    skip_space(checker);
    const json_checker start = *checker;
    if (peek(checker) != '"') return refuse_here(checker, "string or '}' expected");
    TRY(check_string(checker));
    const char *key = doc_text((doc_value){checker->doc, start.at, checker->at, 'S'});
    if (json_object_get(keys, key)) return refuse_here(&start, "duplicate object key");
    if (json_object_set_new_nocheck(keys, key, json_null()))
        return FAIL(STAVE_ERROR_MEMORY, "out of host memory");
    skip_space(checker);
    return accept(checker, ':') ? STAVE_OK : refuse_here(checker, "':' expected");
}

static stave_status check_value(json_checker *checker, int depth);

// Checks what follows an opening bracket. `keys` is NULL for an array.
// NOLINTNEXTLINE(misc-no-recursion): at most MOST_DEPTH deep
static stave_status check_items(json_checker *checker, int depth, json_t *keys) {
    const char closing = keys ? '}' : ']';
    if (depth == MOST_DEPTH) return refuse_here(checker, "maximum parsing depth reached");
    skip_space(checker);
    if (accept(checker, closing)) return STAVE_OK;
    do {
        if (keys) TRY(check_key(checker, keys));
        TRY(check_value(checker, depth + 1));
        skip_space(checker);
    } while (accept(checker, ','));
    if (accept(checker, closing)) return STAVE_OK;
    return refuse_here(checker, keys ? "'}' expected" : "']' expected");
}

// NOLINTNEXTLINE(misc-no-recursion)
static stave_status check_value(json_checker *checker, int depth) {
    skip_space(checker);
    const char first = peek(checker);
    if (first == '"') return check_string(checker);
    if (accept(checker, '[')) return check_items(checker, depth, NULL);
    if (accept(checker, '{')) {
        json_t *keys = json_object();
        if (!keys) return FAIL(STAVE_ERROR_MEMORY, "out of host memory");
        const stave_status status = check_items(checker, depth, keys);
        json_decref(keys);
        return status;
    }
    if (first > '9' && (accept_word(checker, "true") || accept_word(checker, "false") ||
                        accept_word(checker, "null")))
        return STAVE_OK;
    return check_number(checker);
}

stave_status doc_check_json(document *doc) {
    json_checker checker = {doc, doc->begin};
    TRY(check_value(&checker, 0));
    skip_space(&checker);
    return checker.at == doc->end ? STAVE_OK : refuse_here(&checker, "end of file expected");
}
