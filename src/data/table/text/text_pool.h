// A buffer of bytes that grows as it is appended to. It often holds strings, one after another.
#pragma once

#include "base/status.h"

BEGIN_C

// It starts zeroed, and its owner frees `bytes`.
typedef struct {
    char *bytes;
    int64_t size, capacity;
} text_pool;

stave_status pool_append(text_pool *pool, const void *bytes, int64_t size);
// Appends the text, and then a zero byte.
stave_status pool_add_text(text_pool *pool, const char *text, int64_t length);
// Appends the text in double quotes, with its own doubled, and no zero byte.
stave_status pool_append_quoted(text_pool *pool, const char *text);

END_C
