// Quotes a user's text, such as a column's name, so that it fits in a one-line message.
#pragma once

#include "base/portable.h"

BEGIN_C

enum { QUOTE_BYTES = 128 };

typedef struct {
    char text[QUOTE_BYTES];
} quotation;

// Puts the text in double quotes, and shortens it if it is long. Control characters, and bytes that
// are not UTF-8, are escaped.
quotation quote_span(const char *begin, const char *end);
quotation quote_text(const char *text);

bool is_utf8(const char *text, size_t length);

END_C
