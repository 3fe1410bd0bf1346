// Describing a model for people: its summary and importances, or one tree.
#pragma once

#include <stdio.h>

#include "model/format.h"

// A number with six digits, whatever the locale.
typedef struct {
    char text[NUMBER_BYTES];
} numeral;
numeral short_number(double value);

// A column's quoted name, its number, or the party that knows its name.
quotation describe_column(const forest *model, int64_t column);

stave_status describe_summary(FILE *out, const forest *model, bool as_json);
stave_status describe_tree(FILE *out, const forest *model, int64_t tree, bool as_graph);
