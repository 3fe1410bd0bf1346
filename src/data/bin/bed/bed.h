// Bins the variants of a PLINK .bed from its own 2-bit codes, without making floats of them.
//
// The cuts and bins are exactly those that the general passes would give. Nothing here is
// collective.
#pragma once

#include "data/bin/binning.h"
#include "data/read/plink/plink.h"

BEGIN_C

// Whether a column that this rank can read is a variant of a .bed, and is not categorical.
bool column_is_in_bed(const table *source, int64_t column);

// As cut_from_sample() and then, if the stream finds rare values, cut_from_all_rows(). There must
// be a bin for each of a genotype's values.
stave_status bed_find_cuts(value_stream *input, const drawn_rows *sample, const int32_t *columns,
                           int64_t count, found_cuts *found);

// Fills strips [first, end) of the shard's `two_bit`, and sets its `any_missing` if a cell is
// missing. `columns` has the table's column for each 2-bit one. In these strips, each is in a .bed
// or absent.
stave_status bed_fill_strips(const table *source, const int32_t *columns, int64_t first,
                             int64_t end, shard *data);

// ---- For the files of this folder ----

enum { GENOTYPE_VALUES = 3 };

// The codes of 64 of a variant's rows, at any address.
typedef uint64_t code_vector __attribute__((vector_size(16), aligned(1), may_alias));
enum { WORD_ROWS = 32, VECTOR_ROWS = 64 };
#define LOW_BITS 0x5555555555555555U // of each code

// Row numbers, masks and codes may be read up to a multiple of this many rows.
enum { PADDED_ROWS = 768 };

// Some whole variants of one file. It starts zeroed but for `source`.
typedef struct {
    const table *source;
    plink_reader *file;
    int64_t padded_rows;
    int32_t *table_row; // for each of the file's padded rows, or NO_MATCH
    int64_t count;
    int32_t *fields;
    uint8_t *codes; // [count][file->variant_bytes]
    int64_t field_capacity, code_capacity;
} bed_window;

// Reads the first of `count` columns, and as many of the next as are in its file and fit.
stave_status bed_window_read(bed_window *window, const int32_t *columns, int64_t count);
void bed_window_clear(bed_window *window);

static inline const code_vector *bed_variant(const bed_window *window, int64_t index) {
    return (const code_vector *)(window->codes + index * window->file->variant_bytes);
}

// Some of the table's rows, in the layout of a file's variants. It starts zeroed.
typedef struct {
    const plink_reader *file;
    uint64_t *low_bits; // the low bit of each of those rows' codes; the owner frees it
    int64_t rows;       // how many of them the file has
} row_mask;

// Makes a mask fit the window's file. `chosen` has an item for each of the table's rows, or is NULL
// for all of them.
stave_status bed_mask_rows(const bed_window *window, const bool *chosen, row_mask *mask);

END_C
