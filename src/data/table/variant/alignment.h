// Makes a table's genotypes count the same alleles as a model's do.
#pragma once

#include "data/table/table.h"

BEGIN_C

// Keeps the value of --max-absent-variants, for a table that has just been opened.
void table_limit_absent_variants(table *data, const stave_options *options);

// Not collective, but every rank reaches the same result. Sets `found` for the model's variants,
// and reports those that are swapped, absent or do not match. Both must have variants.
stave_status table_align(table *data, const model_columns *model, int32_t *found);

// For training a model further. Makes every value missing in the columns that are not among the
// model's `found`, so that no tree can split on them. It fails if one of those is not a variant.
stave_status table_hide_other_variants(table *data, int64_t columns, const int32_t *found);

// Warns, once, if only one of the two has variants.
void table_warn_of_unchecked_alleles(table *data, const model_columns *model);

END_C
