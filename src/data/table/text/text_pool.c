// Appends to a growing buffer of bytes.
#include "data/table/text/text_pool.h"

#include <string.h>

#include "base/memory.h"

stave_status pool_append(text_pool *pool, const void *bytes, int64_t size) {
    if (size <= 0) return STAVE_OK;
    TRY(RESERVE(pool->bytes, pool->capacity, pool->size + size));
    memcpy(pool->bytes + pool->size, bytes, (size_t)size);
    pool->size += size;
    return STAVE_OK;
}

stave_status pool_add_text(text_pool *pool, const char *text, int64_t length) {
    TRY(pool_append(pool, text, length));
    return pool_append(pool, "", 1);
}

stave_status pool_append_quoted(text_pool *pool, const char *text) {
    TRY(pool_append(pool, "\"", 1));
    for (; *text; text++) TRY(pool_append(pool, *text == '"' ? "\"\"" : text, 1 + (*text == '"')));
    return pool_append(pool, "\"", 1);
}
