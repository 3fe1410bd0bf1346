// Reads a --config file: key = value lines, as in LightGBM's config files, or a JSON object.
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/parse/setting_list.h"

enum { MAX_CONFIG_BYTES = 16 << 20 };

#define BLANKS " \t"
#define BREAKS "\r\n"

typedef struct {
    setting_list *list;
    const char *at, *end; // `*end` is the text's only NUL byte
    int line;
} cursor;

static void advance(cursor *text, size_t bytes) {
    for (const char *end = text->at + bytes; text->at < end; text->at++)
        text->line += text->at[0] == '\n' || (text->at[0] == '\r' && text->at[1] != '\n');
}

// Skips blanks and line breaks, and returns the next character.
static char skip_space(cursor *text) {
    advance(text, strspn(text->at, BLANKS BREAKS));
    return *text->at;
}

// ---- key = value lines ----

static size_t trimmed(const char *text, size_t length) {
    while (length && strchr(BLANKS, text[length - 1])) length--;
    return length;
}

// A quoted value is kept exactly. An unquoted value ends at a # comment. A setting whose value is
// empty is skipped.
static void read_line(const cursor *text) {
    const char *name = text->at;
    const size_t name_length = strcspn(name, "=#" BREAKS);
    if (name[name_length] != '=' || !name_length) {
        usage_error(text->list, text->line, "expected key = value, not \"%.*s\"",
                    (int)(name_length > 100 ? 100 : name_length), name);
        return;
    }
    const char *value = name + name_length + 1;
    value += strspn(value, BLANKS);
    size_t length = trimmed(value, strcspn(value, "#" BREAKS));
    if (*value == '"' || *value == '\'') {
        const char stops[] = {*value++, '\r', '\n', '\0'};
        length = strcspn(value, stops);
        const char *rest = value + length + (value[length] == stops[0]);
        if (rest == value + length || !strchr("#" BREAKS, rest[strspn(rest, BLANKS)]))
            usage_error(text->list, text->line, "quotes must go round the whole value");
    }
    if (length)
        setting_list_add(text->list, text->line, name, trimmed(name, name_length), value, length);
}

static void read_lines(cursor *text) {
    while (skip_space(text) && !text->list->error[0]) {
        if (*text->at != '#') read_line(text);
        advance(text, strcspn(text->at, BREAKS));
    }
}

// ---- JSON ----

// Parses one JSON value. Jansson does not record the line of a value, and messages need it, so the
// outer object's keys and values are parsed one at a time.
static json_t *read_json(cursor *text) {
    skip_space(text);
    if (!strncmp(text->at, "NaN", 3)) { // how Python writes XGBoost's default for "missing"
        advance(text, 3);
        return json_null();
    }
    json_error_t error;
    json_t *value =
        json_loadb(text->at, (size_t)(text->end - text->at),
                   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);
    if (value)
        advance(text, (size_t)error.position);
    else
        usage_error(text->list, text->line + (error.line > 0 ? error.line - 1 : 0), "bad JSON: %s",
                    error.text);
    return value;
}

static void write_plain(const json_t *value, FILE *out) {
    if (json_is_string(value))
        (void)fputs(json_string_value(value), out);
    else
        (void)json_dumpf(value, out, JSON_ENCODE_ANY | JSON_COMPACT);
}

// Writes a name, in double quotes if it contains one of the `special` characters and is not already
// quoted.
static void write_name(const char *name, const char *special, FILE *out) {
    const bool quoted = name[0] == '"' && name[1] && name[strlen(name) - 1] == '"';
    const bool quotes = !quoted && strpbrk(name, special);
    if (quotes) (void)fputc('"', out);
    for (; *name; name++) {
        if (quotes && *name == '"') (void)fputc('"', out);
        (void)fputc(*name, out);
    }
    if (quotes) (void)fputc('"', out);
}

static void write_list(const json_t *list, const char *special, FILE *out) {
    if (!json_is_array(list)) write_plain(list, out);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (i) (void)fputc(',', out);
        if (json_is_string(item))
            write_name(json_string_value(item), special, out);
        else
            write_plain(item, out);
    }
}

static bool lists_columns(const char *name) {
    const stave_option *option;
    return !stave_option_find(name, &option) && strcmp(option->argument, "COLUMNS") == 0;
}

// Writes a JSON value in the command line's syntax: a list as a,b; a list of lists as [a,b],[c];
// and an object as a:1,b:2.
static void write_as_option(const char *name, json_t *value, FILE *out) {
    const char *key, *separator = "";
    json_t *item;
    size_t index;
    if (json_is_object(value)) {
        json_object_foreach(value, key, item) {
            (void)fputs(separator, out);
            write_name(key, ",\"", out);
            (void)fputc(':', out);
            write_plain(item, out);
            separator = ",";
        }
    } else if (json_is_array(json_array_get(value, 0))) {
        json_array_foreach(value, index, item) {
            (void)fputs(index ? ",[" : "[", out);
            write_list(item, ",\"[])", out);
            (void)fputc(']', out);
        }
    } else { // a single name needs no quotes, because the whole value is first tried as a name
        write_list(value, json_array_size(value) > 1 && lists_columns(name) ? ",\"" : "", out);
    }
}

// Adds one setting. A number keeps its exact spelling. A null or an empty value is skipped.
static void read_value(cursor *text, const char *name, int line) {
    skip_space(text);
    const char *start = text->at;
    json_t *value = read_json(text);
    char *spelt = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&spelt, &length);
    if (out && json_is_number(value))
        (void)fwrite(start, 1, (size_t)(text->at - start), out);
    else if (out && value && !json_is_null(value))
        write_as_option(name, value, out);
    if (!out || fclose(out)) usage_error(text->list, line, "out of host memory for the options");
    if (length) setting_list_add(text->list, line, name, strlen(name), spelt, length);
    free(spelt);
    json_decref(value);
}

static bool skip_if_next(cursor *text, char mark) {
    if (skip_space(text) != mark) return false;
    advance(text, 1);
    return true;
}

static void read_object(cursor *text) {
    skip_if_next(text, '{');
    while (skip_space(text) != '}' && !text->list->error[0]) {
        json_t *key = read_json(text);
        if (json_is_string(key) && skip_if_next(text, ':'))
            read_value(text, json_string_value(key), text->line);
        else
            usage_error(text->list, text->line, "bad JSON: expected \"key\": value");
        json_decref(key);
        if (!skip_if_next(text, ',')) break;
    }
    if (!skip_if_next(text, '}')) usage_error(text->list, text->line, "bad JSON: expected , or }");
    if (skip_space(text)) usage_error(text->list, text->line, "bad JSON: text follows the object");
}

// ---- The file ----

static void read_text(setting_list *list, const char *bytes, size_t size) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (size > MAX_CONFIG_BYTES || strlen(bytes) != size) {
        usage_error(list, 0, "--config %.500s is %s", list->file,
                    size > MAX_CONFIG_BYTES ? "over 16 MiB, which is the limit"
                                            : "not UTF-8 text; if it is UTF-16, save it as UTF-8");
        return;
    }
    cursor text = {list, bytes, bytes + size, 1};
    if (!strncmp(bytes, byte_order_mark, 3)) text.at += 3;
    if (skip_space(&text) == '{')
        read_object(&text);
    else
        read_lines(&text);
}

void setting_list_read_file(setting_list *list) {
    char *bytes = calloc(MAX_CONFIG_BYTES + 2, 1);
    FILE *file = bytes ? fopen(list->file, "rb") : NULL;
    const size_t size = file ? fread(bytes, 1, MAX_CONFIG_BYTES + 1, file) : 0;
    if (!file || ferror(file))
        usage_error(list, 0, "cannot read --config %.500s: %s", list->file, strerror(errno));
    else
        read_text(list, bytes, size);
    if (file) (void)fclose(file);
    free(bytes);
}
