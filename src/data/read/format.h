// The interface that each file format implements. "Adding a reader" in CONTRIBUTING.md has an
// example, and formats.c has the table of formats.
#pragma once

#include "data/read/bytes.h"
#include "data/table/reader.h"

BEGIN_C

enum { FINGERPRINT_BYTES = 4096 }; // of the start of a file, which tell its format

// How a file is to be read.
typedef struct {
    bool shared;         // all ranks read this same file
    bool one_column;     // it holds labels, weights or the like, so an array may have one dimension
    int64_t block_bytes; // of the blocks that text is cut into
} file_use;

typedef struct {
    // Whether a file that starts with these bytes has this format. They are its first 4,096, or all
    // of a shorter file, after inflating any gzip.
    bool (*recognise)(const unsigned char *start, int64_t size);
    // Reads as much as it takes to set the reader's `fields` and `names`, and is not collective.
    // `*reader` has only its ranks, path and `shared`, so this begins with reader_extend(). To keep
    // the file open, it copies `*file` and zeroes the original. The caller frees the reader, after
    // a failure too.
    stave_status (*open)(table_reader **reader, byte_file *file, const stave_options *options,
                         file_use use);
} file_format;

// Replaces the reader with a format's own struct of `size` bytes, whose first member is the reader
// and whose other members are zero.
stave_status reader_extend(table_reader **reader, size_t size, const reader_ops *ops);

END_C
