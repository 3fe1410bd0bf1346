// Users' text, made fit for a one-line message.
#pragma once

#include "base/portable.h"

BEGIN_C

enum { QUOTE_BYTES = 128 };

typedef struct {
    char text[QUOTE_BYTES];
} quotation;

// In double quotes and cut short, with control characters and bytes that are not UTF-8 escaped.
quotation quote_span(const char *begin, const char *end);
quotation quote_text(const char *text);

bool is_utf8(const char *text, size_t length);

END_C
