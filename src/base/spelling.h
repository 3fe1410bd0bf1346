// Matches a typed word against lists of spellings, and finds the nearest one to suggest.
//
// A list is words separated by single spaces. Letter case is ignored, and "_" matches "-".
#pragma once

#include "base/portable.h"

BEGIN_C

bool spelling_listed(const char *word, const char *list);

// It starts zeroed, and `text` stays NULL until a spelling is near enough to suggest.
typedef struct {
    const char *text; // within a list, so not terminated
    int length, distance;
} nearest_spelling;

// Updates `nearest` if the list holds a spelling that is nearer to `word`.
void spelling_consider(const char *word, const char *list, nearest_spelling *nearest);

END_C
