// Finds each of a model's variants among a table's, and compares their alleles.
#pragma once

#include "data/table/variant/variant.h"

BEGIN_C

// The columns of a model or a table. It owns nothing.
typedef struct {
    int64_t columns;
    char *const *names, *const *variants;
} variant_list;

// What became of one of the model's columns.
typedef enum {
    NOT_A_VARIANT,
    VARIANT_SAME,
    VARIANT_SWAPPED,
    VARIANT_UNCHECKED, // it is found, but its two alleles are alike, so a swap would not show
    // For the rest, no column is found.
    VARIANT_ABSENT,
    VARIANT_OTHER_STRAND,
    VARIANT_MISMATCHED, // its alleles differ, or several of the table's variants fit equally well
    VARIANT_OUTCOMES,
} variant_outcome;

// Sets a variant_outcome for each of the model's columns, and in `found` the table's column for
// each variant that is found. No column is found twice. Variants are paired in three steps:
// 1. by ID, chromosome and position;
// 2. by ID alone, since positions change between builds of a genome;
// 3. by chromosome and position, if the ID is "." in the model or in the table.
stave_status pair_variants(variant_list model, variant_list table, uint8_t *outcomes,
                           int32_t *found);

END_C
