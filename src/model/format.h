// What the model file's writer, reader and checksum share. docs/model-format.md describes the file.
#pragma once

#include "base/file/output_file.h"
#include "base/number.h"
#include "model/forest.h"
#include "model/json/document.h"

#define FORMAT_NAME "stave-model"
enum { FORMAT_VERSION = 2 }; // the highest
// A part of a model trained between organisations has a format name, and versions, of its own.
#define PART_FORMAT_NAME "stave-part"
enum { PART_FORMAT_VERSION = 1 };

// A file has the lowest version that can hold its model.
static inline int format_version(const forest *model) {
    if (model->part.kind) return PART_FORMAT_VERSION;
    if (model->variants || model->separate.names || is_survival(model->objective)) return 2;
    return model->trained_with_margins || model->sorts_values || model->codes ? 2 : 1;
}

// A tree is one array for each of these, in this order.
typedef enum {
    FIELD_COLUMN,
    FIELD_LEFT,
    FIELD_THRESHOLD,
    FIELD_MISSING_LEFT,
    FIELD_VALUE,
    FIELD_GAIN,
    FIELD_COVER,
    FIELD_NUMBER, // only under another library's rules
    FIELD_SPLIT,  // only in the label holder's part
    FIELD_DEPTH,  // only in a feature party's part
    NODE_FIELDS
} node_field;

typedef enum { NUMBER_WHOLE, NUMBER_FLOAT, NUMBER_DOUBLE } number_kind;

typedef struct {
    const char *key;
    number_kind kind;
} field_format;

extern const field_format field_formats[NODE_FIELDS];
extern const char *const rules_names[]; // by library_rules

// Whether the trees of this model's file have the field.
static inline bool format_has_field(const forest *model, int field) {
    if (model->part.kind == PART_FEATURE_PARTY)
        return field == FIELD_COLUMN || field == FIELD_THRESHOLD || field == FIELD_MISSING_LEFT ||
               field == FIELD_DEPTH;
    if (field == FIELD_SPLIT) return model->part.kind == PART_HOLDER;
    return field < FIELD_NUMBER || (field == FIELD_NUMBER && model->rules != RULES_STAVE);
}

static inline number_kind format_kind(const forest *model, int field) {
    const bool exact = field == FIELD_THRESHOLD && model->rules != RULES_STAVE;
    return exact ? NUMBER_DOUBLE : field_formats[field].kind;
}

// Each reads one format. The caller frees the model, even after a failure.
stave_status format_read_stave(const doc_object *root, forest **model);
stave_status format_read_xgboost(const doc_object *root, forest **model);
stave_status format_read_lightgbm(char *text, forest **model); // it changes the text

// These write JSON. A failed write is kept by the file, and reported when it is closed.
void put(output_file *file, const char *text);
// Writes a number, after a comma unless `index`, its position in an array, is 0.
void put_number(output_file *file, int64_t index, double value, number_kind kind);
void put_quantiles(output_file *file, const forest *model);
stave_status put_texts(output_file *file, char *const *texts, int64_t count);

// A field as the file holds it: zero where it does not apply to a node of this kind.
double node_field_get(const forest *model, const forest_node *node, node_field field);
// `value` must be within the range of the field's kind.
void node_field_set(forest_node *node, node_field field, double value);

bool format_find_objective(const char *name, objective_kind *kind);
// This is also true if the loss has no parameter.
bool loss_parameter_is_valid(const forest *model);

// Writes a finite number, and returns its length. Read as a double, and then rounded to its kind,
// the text gives `value` back.
int format_number(double value, number_kind kind, char text[NUMBER_BYTES]);
