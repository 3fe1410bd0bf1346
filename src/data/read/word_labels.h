// Labels that are words, such as "cat" and "dog".
#pragma once

#include "data/table/labelled_rows.h"
#include "data/table/text/text_pool.h"

BEGIN_C

// Numbers the distinct words of `texts`, which has one a row, in the order of their bytes. An
// empty word is a missing label, and becomes NaN.
stave_status labels_from_words(const text_pool *texts, int64_t rows, table_labels *labels);

END_C
