// Reads the values of a JSON or UBJSON document in place. UBJSON (Universal Binary JSON) is the
// format in which XGBoost saves a model by default.
//
// A tree of all the values would take ten times the memory of the text. Instead, the syntax is
// checked once, and a value is then just a range of the document's bytes.
#pragma once

#include "base/status.h"

BEGIN_C

typedef enum {
    SYNTAX_JSON,
    SYNTAX_XGBOOST_JSON, // JSON in which NaN, Infinity and -Infinity are numbers too
    SYNTAX_UBJSON
} doc_syntax;

// The caller sets the first four fields, and zeroes the rest.
typedef struct {
    const char *begin, *end;
    doc_syntax syntax;
    // If the bytes are in a read-only mapping of a file, its start; else NULL. Pages that have been
    // read are then given back to the system, so that little of the file is resident at a time.
    void *mapping;

    int64_t resident; // bytes read since pages were last given back
    char *text;       // the latest result of doc_text()
    int64_t text_capacity;
    bool out_of_memory;
} document;

// A zeroed value is absent. Every function accepts a value of any type, or an absent one.
typedef struct {
    document *doc;
    const char *begin, *end; // without the opening bracket of an array or an object
    char type; // UBJSON's marker, such as '[', '{', 'S' or 'T'; 'H' for JSON's numbers
} doc_value;

// Checks the syntax, and refuses a repeated key. Call doc_close() after a failure too.
stave_status doc_open(document *doc, doc_value *root);
// Returns `status`, unless memory ran out while a string was being read.
stave_status doc_close(document *doc, stave_status status);

// ---- Single values ----

static inline bool doc_is_array(doc_value value) {
    return value.type == '[';
}

static inline bool doc_is_string(doc_value value) {
    return value.type == 'S' || value.type == 'C';
}

static inline bool doc_is_boolean(doc_value value) {
    return value.type == 'T' || value.type == 'F';
}

// NaN if the value is not a number. A number is always finite: a NaN that XGBoost wrote is read as
// 0, and an infinity as 1e39, which is beyond float32's range.
double doc_number(doc_value value);
// The string, or "" if the value is not one. It is valid until the next call for this document.
const char *doc_text(doc_value value);

// ---- Arrays and objects ----

// A position in an array or an object.
typedef struct {
    document *doc;    // NULL at the end
    const char *next; // the first byte that has not been read
    int64_t left;     // how many items remain, or -1 if a closing bracket ends them
    char item_type;   // the type of every item, if a UBJSON container states it once; else 0
} doc_cursor;

// The start of an array. Any other value has no items.
doc_cursor doc_items(doc_value array);
// The next item, which is absent at the end.
doc_value doc_next(doc_cursor *items);
// This reads through the array, so keep the result.
int64_t doc_length(doc_value array);

enum { DOC_INDEXED_KEYS = 20 };

// An object's first keys and values, which are found once so that looking one up is quick.
typedef struct {
    int count; // at most DOC_INDEXED_KEYS
    doc_value keys[DOC_INDEXED_KEYS], values[DOC_INDEXED_KEYS];
    doc_cursor rest;
} doc_object;

// Any other value than an object has no members.
doc_object doc_members(doc_value object);
doc_value doc_get(const doc_object *object, const char *key);

// ---- For this folder's files ----

stave_status doc_check_json(document *doc);
stave_status doc_check_ubjson(const document *doc);

END_C
