// Quotes, shortens and escapes a user's text for a message.
#include "base/quote.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

// Jansson decides, since it is the library that writes the text into a model file.
bool is_utf8(const char *text, size_t length) {
    json_t *string = json_stringn(text, length);
    const bool valid = string != NULL;
    json_decref(string);
    return valid;
}

quotation quote_span(const char *begin, const char *end) {
    enum { ROOM = QUOTE_BYTES - 16 };
    const bool valid = is_utf8(begin, (size_t)(end - begin));
    quotation result = {"\""};
    size_t size = 1;
    for (; begin < end; begin++) {
        const unsigned char byte = (unsigned char)*begin;
        const bool continues = valid && (byte & 0xc0) == 0x80;
        if (size >= ROOM && !continues) break;
        if (byte < ' ' || byte == 0x7f || (byte > 0x7f && !valid))
            size += (size_t)snprintf(result.text + size, QUOTE_BYTES - size, "\\x%02x", byte);
        else
            result.text[size++] = *begin;
    }
    (void)snprintf(result.text + size, QUOTE_BYTES - size, "%s\"", begin < end ? "..." : "");
    return result;
}

quotation quote_text(const char *text) {
    return quote_span(text, text + strlen(text));
}
