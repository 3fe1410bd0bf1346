// What is known of a column of genotypes apart from its name, which is the variant's ID.
//
// Readers, tables, shards and models keep a string for each column, in a list like that of the
// names: "CHROMOSOME POSITION A1 A2", as in "1 3197400 A G". The column's values count A1. A column
// that is not a variant has the empty string, and if none is, the list is NULL.
#pragma once

#include "base/memory.h"

BEGIN_C

// Adds a variant's string to a list, and returns it. It takes the length of the three texts, and
// less than NUMBER_BYTES more.
const char *variant_pack(packed_texts *list, const char *chromosome, int64_t position,
                         const char *a1, const char *a2);

// Some bytes of a variant's string.
typedef struct {
    const char *text;
    int length;
} variant_part;

typedef struct {
    variant_part chromosome, a1, a2;
    int64_t position; // 0 or less if it is not known
} variant;

// Returns false if the string does not describe a variant, as the empty one does not.
bool variant_parse(const char *text, variant *out);

static inline bool column_is_variant(char *const *variants, int64_t column) {
    return variants && *variants[column];
}

// PLINK writes a full stop for a variant that has no ID.
static inline bool variant_has_id(const char *name) {
    return name[0] != '.' || name[1];
}

// Orders chromosomes, so that "chr1" equals "1", and "X" equals PLINK's "23".
int chromosome_compare(variant_part a, variant_part b);

typedef enum {
    ALLELES_SAME,
    ALLELES_SWAPPED,
    ALLELES_OTHER_STRAND, // they would be the same or swapped after A<->T and C<->G
    ALLELES_DIFFER,
} allele_relation;

// Letter case is ignored. The letters alone decide, also for A/T and C/G. An allele of "0" or "."
// was not seen in the samples, and stands for any, so long as the other allele is found in both.
allele_relation alleles_compare(const variant *a, const variant *b);
// Whether the alleles do not show which of the two is counted, as with "A A".
bool alleles_are_alike(const variant *of);

// Copies names, and gives each variant one that no other column has. If its ID is "." or is
// repeated, that is CHROMOSOME:POSITION:A1:A2, after the ID and a colon if there is an ID. If that
// is repeated too, # and the column's number follow. Free the list after a failure too.
stave_status variant_unique_names(char *const *names, char *const *variants, int64_t columns,
                                  char ***unique);

END_C
