// What `stave inspect` adds for a part of a model trained between organisations.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "model/forest.h"

// Prints whose part it is, the training's tag, and in the holder's part each party's share.
void part_print(FILE *out, const forest *model);
// The same as a JSON object, or NULL if memory ran out.
json_t *part_to_json(const forest *model);
