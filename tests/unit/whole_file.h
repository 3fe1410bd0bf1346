// Reading and writing a small file at once.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

// The file's text, valid until the next call.
static inline const char *file_text(const char *path) {
    static char text[1 << 20];
    FILE *file = fopen(path, "r");
    ck_assert_msg(file, "cannot open %s", path);
    const size_t bytes = fread(text, 1, sizeof text - 1, file);
    ck_assert_int_eq(fclose(file), 0);
    ck_assert_uint_lt(bytes, sizeof text - 1);
    text[bytes] = '\0';
    return text;
}

static inline void put_file_bytes(const char *path, const char *data, size_t bytes) {
    (void)remove(path); // some file systems flush a file that is truncated and written again
    FILE *file = fopen(path, "w");
    ck_assert_msg(file, "cannot create %s", path);
    const size_t written = fwrite(data, 1, bytes, file);
    ck_assert_int_eq(fclose(file), 0);
    ck_assert_uint_eq(written, bytes);
}

static inline void put_file_text(const char *path, const char *text) {
    put_file_bytes(path, text, strlen(text));
}
