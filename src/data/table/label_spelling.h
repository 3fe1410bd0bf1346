// Finds labels that read as one number although they look like different classes, as 007 and 7 do.
//
// Only zeros that could be part of a code count. So 1.1 and 1.10 differ, but 1, +1 and 1.0 do not.
#pragma once

#include "data/table/labelled_rows.h"

BEGIN_C

// Counts the zeros that pad a number's text: leading zeros in the high four bits, and zeros at the
// end of a fraction in the low four. It returns 0 for a text that has neither.
uint8_t label_padding(const char *begin, const char *end);

// Looks for two labels that have the same value but different padding, and writes them to `pair`,
// as in `"007" and "7"`. It writes nothing if there are none, or if there are more distinct values
// than MAX_CLASSES.
stave_status find_merged_labels(const double *values, const uint8_t *paddings, int64_t count,
                                char pair[PLACE_BYTES]);

END_C
