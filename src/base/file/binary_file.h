// Reads and writes binary files. Each function writes an item if the file is open for writing, and
// otherwise reads it, so one piece of code defines a format in both directions. Numbers are
// little-endian, and a CRC-32 of everything ends the file.
#pragma once

#include "base/file/output_file.h"

BEGIN_C

typedef struct {
    output_file *out; // NULL when reading
    FILE *in;
    int64_t left; // bytes that are still to be read
    uint32_t checksum;
} binary_file;

stave_status binary_bytes(binary_file *file, void *data, int64_t bytes);
// When reading, these three allocate memory, which the caller frees even after a failure. An array
// that was NULL when written is read as NULL.
stave_status binary_array(binary_file *file, void *pointer, int64_t count, size_t size);
stave_status binary_text(binary_file *file, char **text);
stave_status binary_texts(binary_file *file, char ***texts, int64_t count);
// The start of a file: the text `magic`, and the format's version. Reading accepts any version up
// to `version`. `what` names the kind of file for a message.
stave_status binary_begin(binary_file *file, const char *magic, int64_t version, const char *what);
stave_status binary_end(binary_file *file);
// When reading, fails unless the rest of the file is large enough for `count` items.
stave_status binary_expect(const binary_file *file, int64_t count, size_t size);

#define BINARY(file, item) binary_bytes(file, &(item), sizeof(item))
#define BINARY_ARRAY(file, array, count)                                                           \
    binary_array(file, (void *)&(array), count, sizeof(__typeof__(*(array))))

END_C
