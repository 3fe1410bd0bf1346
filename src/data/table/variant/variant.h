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

END_C
