// Finds labels that read as one number although they look like different classes, as 007 and 7 do.
//
// Only zeros that could be part of a code count. So 1.1 and 1.10 differ, but 1, +1 and 1.0 do not.
#pragma once

#include "data/table/labelled_rows.h"

BEGIN_C

// The zeros that pad a number's text: those in front, and those at the end of a fraction. It is 0
// for a text that has neither.
uint8_t label_padding(const char *begin, const char *end);

// Writes two labels of one value and different padding, as in `"007" and "7"`, or else nothing. It
// gives up where there are more values than there can be classes.
stave_status find_merged_labels(const double *values, const uint8_t *paddings, int64_t count,
                                char pair[PLACE_BYTES]);

END_C
