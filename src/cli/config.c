// Reads a file of options: key = value lines as LightGBM keeps them, or a JSON object.
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/setting_list.h"

enum { MOST_BYTES = 16 << 20 };

#define BLANKS " \t"
#define BREAKS "\r\n"

typedef struct {
    setting_list *list;
    const char *at, *end; // the text ends in a terminator, and holds no other
    int line;
} cursor;

static void advance(cursor *text, size_t bytes) {
    for (const char *end = text->at + bytes; text->at < end; text->at++)
        text->line += text->at[0] == '\n' || (text->at[0] == '\r' && text->at[1] != '\n');
}

// Returns the character that it stops at.
static char skip_space(cursor *text) {
    advance(text, strspn(text->at, BLANKS BREAKS));
    return *text->at;
}

// ---- Lines ----

static size_t trimmed(const char *text, size_t length) {
    while (length && strchr(BLANKS, text[length - 1])) length--;
    return length;
}

// A value in quotes is kept as it is. Any other ends at a comment, and is left out if it is empty.
static void read_line(const cursor *text) {
    const char *name = text->at;
    const size_t name_length = strcspn(name, "=#" BREAKS);
    if (name[name_length] != '=' || !name_length) {
        complain(text->list, text->line, "expected key = value, not \"%.*s\"",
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
            complain(text->list, text->line, "quotes must go round the whole value");
    }
    if (length)
        setting_list_add(text->list, text->line, name, trimmed(name, name_length), value, length);
}

static void read_lines(cursor *text) {
    while (skip_space(text) && !text->list->complaint[0]) {
        if (*text->at != '#') read_line(text);
        advance(text, strcspn(text->at, BREAKS));
    }
}

// ---- JSON ----

// Jansson keeps no line with a value, so it is given the object's keys and values one by one.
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
        complain(text->list, text->line + (error.line > 0 ? error.line - 1 : 0), "bad JSON: %s",
                 error.text);
    return value;
}

static void write_plain(const json_t *value, FILE *out) {
    if (json_is_string(value))
        (void)fputs(json_string_value(value), out);
    else
        (void)json_dumpf(value, out, JSON_ENCODE_ANY | JSON_COMPACT);
}

// In double quotes if it holds one of `marks`, unless it comes in such quotes already.
static void write_name(const char *name, const char *marks, FILE *out) {
    const bool quoted = name[0] == '"' && name[1] && name[strlen(name) - 1] == '"';
    const bool quotes = !quoted && strpbrk(name, marks);
    if (quotes) (void)fputc('"', out);
    for (; *name; name++) {
        if (quotes && *name == '"') (void)fputc('"', out);
        (void)fputc(*name, out);
    }
    if (quotes) (void)fputc('"', out);
}

static void write_list(const json_t *list, const char *marks, FILE *out) {
    if (!json_is_array(list)) write_plain(list, out);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (i) (void)fputc(',', out);
        if (json_is_string(item))
            write_name(json_string_value(item), marks, out);
        else
            write_plain(item, out);
    }
}

static bool lists_columns(const char *name) {
    const stave_option *option;
    return !stave_option_find(name, &option) && strcmp(option->argument, "COLUMNS") == 0;
}

// As it would be typed: a list as a,b; a list of lists as [a,b],[c]; an object as a:1,b:2.
static void write_typed(const char *name, json_t *value, FILE *out) {
    const char *key, *joint = "";
    json_t *item;
    size_t index;
    if (json_is_object(value)) {
        json_object_foreach(value, key, item) {
            (void)fputs(joint, out);
            write_name(key, ",\"", out);
            (void)fputc(':', out);
            write_plain(item, out);
            joint = ",";
        }
    } else if (json_is_array(json_array_get(value, 0))) {
        json_array_foreach(value, index, item) {
            (void)fputs(index ? ",[" : "[", out);
            write_list(item, ",\"[])", out);
            (void)fputc(']', out);
        }
    } else { // an option's whole text is tried as one name, so a single name needs no quotes
        write_list(value, json_array_size(value) > 1 && lists_columns(name) ? ",\"" : "", out);
    }
}

// A number stays as it was written. A null or an empty value is left out.
static void read_value(cursor *text, const char *name, int line) {
    skip_space(text);
    const char *start = text->at;
    json_t *value = read_json(text);
    char *typed = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&typed, &length);
    if (out && json_is_number(value))
        (void)fwrite(start, 1, (size_t)(text->at - start), out);
    else if (out && value && !json_is_null(value))
        write_typed(name, value, out);
    if (!out || fclose(out)) complain(text->list, line, "out of host memory for the options");
    if (length) setting_list_add(text->list, line, name, strlen(name), typed, length);
    free(typed);
    json_decref(value);
}

static bool take_mark(cursor *text, char mark) {
    if (skip_space(text) != mark) return false;
    advance(text, 1);
    return true;
}

static void read_object(cursor *text) {
    take_mark(text, '{');
    while (skip_space(text) != '}' && !text->list->complaint[0]) {
        json_t *key = read_json(text);
        if (json_is_string(key) && take_mark(text, ':'))
            read_value(text, json_string_value(key), text->line);
        else
            complain(text->list, text->line, "bad JSON: expected \"key\": value");
        json_decref(key);
        if (!take_mark(text, ',')) break;
    }
    if (!take_mark(text, '}')) complain(text->list, text->line, "bad JSON: expected , or }");
    if (skip_space(text)) complain(text->list, text->line, "bad JSON: text follows the object");
}

// ---- The file ----

static void read_text(setting_list *list, const char *bytes, size_t size) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (size > MOST_BYTES || strlen(bytes) != size) {
        complain(list, 0, "--config %.500s is %s", list->file,
                 size > MOST_BYTES ? "over 16 MiB" : "not UTF-8 text; it may be UTF-16");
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
    char *bytes = calloc(MOST_BYTES + 2, 1);
    FILE *file = bytes ? fopen(list->file, "rb") : NULL;
    const size_t size = file ? fread(bytes, 1, MOST_BYTES + 1, file) : 0;
    if (!file || ferror(file))
        complain(list, 0, "cannot read --config %.500s: %s", list->file, strerror(errno));
    else
        read_text(list, bytes, size);
    if (file) (void)fclose(file);
    free(bytes);
}
