// What the model file's writer, reader and checksum share. docs/model-format.md describes the file.
#pragma once

#include "base/number.h"
#include "model/forest.h"

#define FORMAT_NAME "stave-model"
enum { FORMAT_VERSION = 1 };

// A tree is one array for each of these, in this order.
typedef enum {
    FIELD_COLUMN,
    FIELD_LEFT,
    FIELD_THRESHOLD,
    FIELD_MISSING_LEFT,
    FIELD_VALUE,
    FIELD_GAIN,
    FIELD_COVER,
    NODE_FIELDS
} node_field;

typedef enum { NUMBER_WHOLE, NUMBER_FLOAT, NUMBER_DOUBLE } number_kind;

typedef struct {
    const char *key;
    number_kind kind;
} field_format;

extern const field_format field_formats[NODE_FIELDS];

// A field as the file holds it: zero where it does not apply to a node of this kind.
double node_field_get(const forest *model, const forest_node *node, node_field field);
// `value` must be within the range of the field's kind.
void node_field_set(forest_node *node, node_field field, double value);

const char *format_objective(objective_kind objective);
bool format_find_objective(const char *name, objective_kind *objective);
// True too of a loss that has none.
bool loss_parameter_is_valid(const forest *model);

// Writes a finite number, and returns its length. Read as a double, and then rounded to its kind,
// the text gives `value` back.
int format_number(double value, number_kind kind, char text[NUMBER_BYTES]);
