// Finds where queries start, from the query that each row names.
#pragma once

#include "data/table/reader.h"

BEGIN_C

// Adds a row to a list of runs, each a count of rows and a name. `last` is the offset of the latest
// run. Lists of consecutive rows may be joined end to end.
stave_status queries_add_row(text_pool *runs, int64_t *last, const char *name, int64_t length);
// Sets the metadata's queries from the runs, unless every name is empty. It refuses a query whose
// rows are not adjacent.
stave_status queries_find_starts(table_reader *reader, const text_pool *runs,
                                 row_metadata *metadata);

END_C
