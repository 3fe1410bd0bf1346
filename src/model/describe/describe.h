// Describes a model for `stave inspect`: its summary and importances, or one tree.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "model/format.h"

// A number with six digits, whatever the locale.
typedef struct {
    char text[NUMBER_BYTES];
} numeral;
numeral short_number(double value);

// A column's quoted name, its number, or the party that knows its name.
quotation describe_column(const forest *model, int64_t column);

// A section that a higher layer adds to the summary, before the importances.
typedef struct summary_section {
    stave_status (*print)(FILE *out, const forest *model);
    const char *key;                         // in the JSON form
    json_t *(*to_json)(const forest *model); // returns NULL if memory runs out
} summary_section;

stave_status describe_summary(FILE *out, const forest *model, const summary_section *extra,
                              bool as_json);
stave_status describe_tree(FILE *out, const forest *model, int64_t tree, bool as_graph);
