// Finds and decodes the values of a document whose syntax has been checked.
#include "model/json/document.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/number.h"

enum { LEAST_RESIDENT_BYTES = 1 << 16, RESIDENT_FRACTION = 64 };
static const double BEYOND_FLOAT = 1e39;

// Pages that were given back are read from the system's file cache if they are needed again.
static void count_resident(document *doc, int64_t bytes) {
    doc->resident += bytes;
    if (doc->resident < LEAST_RESIDENT_BYTES + (doc->end - doc->begin) / RESIDENT_FRACTION) return;
    doc->resident = 0;
    if (doc->mapping) (void)madvise(doc->mapping, doc->end - (char *)doc->mapping, MADV_DONTNEED);
}

// ---- JSON ----

static bool is_separator(char c) {
    return c == ',' || c == ':' || (unsigned char)c <= ' ';
}

static const char *end_of_string(const char *at, const char *end) {
    for (at++; at < end && *at != '"'; at++) at += *at == '\\';
    return at < end ? at + 1 : end;
}

static const char *end_of_container(const char *at, const char *end) {
    for (int depth = 1; depth && at < end;) {
        const char c = *at;
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        at = c == '"' ? end_of_string(at, end) : at + 1;
    }
    return at;
}

// The first value or key from `at` on. It is absent if a closing bracket comes first.
static doc_value next_in_json(document *doc, const char *at) {
    const char *const end = doc->end;
    while (at < end && is_separator(*at)) at++;
    if (at == end || *at == ']' || *at == '}') return (doc_value){0};
    if (*at == '"') return (doc_value){doc, at, end_of_string(at, end), 'S'};
    if (*at == '[' || *at == '{')
        return (doc_value){doc, at + 1, end_of_container(at + 1, end), *at};
    doc_value word = {doc, at, at, 'H'};
    if (*at == 't') word.type = 'T';
    if (*at == 'f') word.type = 'F';
    if (*at == 'n') word.type = 'Z';
    while (word.end < end && !is_separator(*word.end) && *word.end != ']' && *word.end != '}')
        word.end++;
    return word;
}

// ---- UBJSON ----

// The size of a value of this type, or -1 if it varies.
static int fixed_size(char type) {
    switch (type) {
    case 'S':
    case 'H':
    case '[':
    case '{':
        return -1;
    case 'i':
    case 'U':
    case 'C':
        return 1;
    case 'I':
        return 2;
    case 'l':
    case 'd':
        return 4;
    case 'L':
    case 'D':
        return 8;
    default:
        return 0;
    }
}

static uint64_t big_endian(const char *at, int bytes) {
    uint64_t bits = 0;
    for (int i = 0; i < bytes; i++) bits = bits << 8 | (uint8_t)at[i];
    return bits;
}

static int64_t read_integer(const char *at, char type) {
    const uint64_t bits = big_endian(at, fixed_size(type));
    return type == 'i'   ? (int8_t)bits
           : type == 'I' ? (int16_t)bits
           : type == 'l' ? (int32_t)bits
                         : (int64_t)bits;
}

// 'N' is padding, which may come before any marker.
static const char *skip_padding(const char *at) {
    while (*at == 'N') at++;
    return at;
}

static int64_t read_count(const char **at) {
    const char *marker = skip_padding(*at);
    *at = marker + 1 + fixed_size(*marker);
    return max_i64(0, read_integer(marker + 1, *marker));
}

// Reads the type and the count with which a container may begin.
static doc_cursor enter_ubjson(doc_value container) {
    doc_cursor items = {container.doc, skip_padding(container.begin), .left = -1};
    if (*items.next == '$') {
        items.item_type = items.next[1];
        items.next = skip_padding(items.next + 2);
    }
    if (*items.next != '#') return items;
    items.next++;
    items.left = read_count(&items.next);
    if (items.item_type == 'N') items.left = 0;
    return items;
}

static doc_value next_member(doc_cursor *members, doc_value *key);

// The value whose marker, `type`, comes just before `at`.
// NOLINTNEXTLINE(misc-no-recursion): doc_check_ubjson() limits the depth
static doc_value ubjson_value(document *doc, const char *at, char type) {
    doc_value value = {doc, at, at, type}, key;
    if (fixed_size(type) >= 0) {
        value.end += fixed_size(type);
    } else if (type == 'S' || type == 'H') {
        const int64_t length = read_count(&value.begin);
        value.end = value.begin + length;
    } else {
        doc_cursor items = enter_ubjson(value);
        if (type == '[' && items.item_type && fixed_size(items.item_type) >= 0)
            items.next += items.left * fixed_size(items.item_type);
        else
            while (next_member(&items, type == '{' ? &key : NULL).type) continue;
        value.end = items.next;
    }
    return value;
}

// NOLINTNEXTLINE(misc-no-recursion)
static doc_value next_in_ubjson(doc_cursor *items, doc_value *key) {
    if (!items->left) return (doc_value){0};
    if (items->left > 0) {
        items->left--;
    } else if (*(items->next = skip_padding(items->next)) == (key ? '}' : ']')) {
        items->next++;
        return (doc_value){0};
    }
    if (key) *key = ubjson_value(items->doc, items->next, 'S');
    const char *at = key ? key->end : items->next;
    if (items->item_type) return ubjson_value(items->doc, at, items->item_type);
    at = skip_padding(at);
    return ubjson_value(items->doc, at + 1, *at);
}

// ---- Either syntax ----

// `key` is NULL in an array.
// NOLINTNEXTLINE(misc-no-recursion)
static doc_value next_member(doc_cursor *members, doc_value *key) {
    document *doc = members->doc;
    doc_value value = {0};
    if (!doc) return value;
    if (doc->syntax == SYNTAX_UBJSON)
        value = next_in_ubjson(members, key);
    else if (!key || (*key = next_in_json(doc, members->next)).type)
        value = next_in_json(doc, key ? key->end : members->next);
    if (!value.type) {
        members->doc = NULL;
        return value;
    }
    count_resident(doc, value.end - members->next);
    members->next = value.end;
    return value;
}

static doc_cursor enter(doc_value container, char type) {
    if (container.type != type) return (doc_cursor){0};
    if (container.doc->syntax == SYNTAX_UBJSON) return enter_ubjson(container);
    return (doc_cursor){container.doc, container.begin, .left = -1};
}

doc_cursor doc_items(doc_value array) {
    return enter(array, '[');
}

doc_value doc_next(doc_cursor *items) {
    return next_member(items, NULL);
}

int64_t doc_length(doc_value array) {
    doc_cursor items = doc_items(array);
    int64_t length = 0;
    if (items.left >= 0) return items.left;
    while (doc_next(&items).type) length++;
    return length;
}

doc_object doc_members(doc_value object) {
    doc_object found = {.rest = enter(object, '{')};
    for (; found.count < DOC_INDEXED_KEYS; found.count++) {
        found.values[found.count] = next_member(&found.rest, &found.keys[found.count]);
        if (!found.values[found.count].type) break;
    }
    return found;
}

doc_value doc_get(const doc_object *object, const char *key) {
    for (int i = 0; i < object->count; i++)
        if (strcmp(doc_text(object->keys[i]), key) == 0) return object->values[i];
    doc_cursor rest = object->rest;
    doc_value name, value;
    while ((value = next_member(&rest, &name)).type && strcmp(doc_text(name), key) != 0) continue;
    return value;
}

double doc_number(doc_value value) {
    union {
        uint64_t bits;
        float single;
        double full;
    } number = {0};
    switch (value.type) {
    case 'H':
        (void)number_parse(value.begin, value.end, &number.full);
        break;
    case 'd':
        number.bits = big_endian(value.begin, 4);
        number.full = number.single;
        break;
    case 'D':
        number.bits = big_endian(value.begin, 8);
        break;
    default:
        return value.type && strchr("iUIlL", value.type)
                   ? (double)read_integer(value.begin, value.type)
                   : NAN;
    }
    if (isinf(number.full)) return copysign(BEYOND_FLOAT, number.full);
    return isnan(number.full) ? 0 : number.full;
}

static const char *keep_text(document *doc, const char *text, int64_t length) {
    if (!text || RESERVE(doc->text, doc->text_capacity, length + 1)) {
        doc->out_of_memory = true;
        return "";
    }
    memcpy(doc->text, text, (size_t)length);
    doc->text[length] = '\0';
    return doc->text;
}

const char *doc_text(doc_value value) {
    if (!doc_is_string(value)) return "";
    const int64_t length = value.end - value.begin;
    if (value.doc->syntax == SYNTAX_UBJSON) return keep_text(value.doc, value.begin, length);
    if (!memchr(value.begin, '\\', (size_t)length))
        return keep_text(value.doc, value.begin + 1, length - 2);
    json_t *string = json_loadb(value.begin, (size_t)length, JSON_DECODE_ANY, NULL);
    const char *text =
        keep_text(value.doc, json_string_value(string), (int64_t)json_string_length(string));
    json_decref(string);
    return text;
}

stave_status doc_open(document *doc, doc_value *root) {
    const bool binary = doc->syntax == SYNTAX_UBJSON;
    TRY(binary ? doc_check_ubjson(doc) : doc_check_json(doc));
    *root = binary ? ubjson_value(doc, doc->begin + 1, *doc->begin) : next_in_json(doc, doc->begin);
    count_resident(doc, doc->end - doc->begin);
    return STAVE_OK;
}

stave_status doc_close(document *doc, stave_status status) {
    free(doc->text);
    doc->text = NULL;
    return doc->out_of_memory ? FAIL(STAVE_ERROR_MEMORY, "out of host memory") : status;
}
