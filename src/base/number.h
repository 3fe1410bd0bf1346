// Converts numbers to and from text, exactly, and in the same way under every locale.
#pragma once

#include "base/portable.h"

BEGIN_C

enum { NUMBER_BYTES = 32 }; // room for any formatted number, with its terminator

// Reads the number that starts at `begin`, to the nearest double, and returns its end, or NULL if
// none starts there. A sign, "inf" and "nan" are read; overflow gives an infinity, underflow zero.
const char *number_parse(const char *begin, const char *end, double *value);

// Writes the shortest text that reads back as `value`, with a terminator, and returns its length.
int number_format(double value, char text[NUMBER_BYTES]);
int number_format_float(float value, char text[NUMBER_BYTES]);
int number_format_whole(int64_t value, char text[NUMBER_BYTES]);
// Writes six significant digits, for text that people read.
int number_format_short(double value, char text[NUMBER_BYTES]);

END_C
