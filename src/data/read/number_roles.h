// The first pass of any format whose cells are all numbers, such as .npy.
#pragma once

#include "data/table/reader.h"

BEGIN_C

// Fills the metadata by one scan() for each field that has a role. The scan must give dense views
// that do not pick rows. `integers` says that the file stores integers, so that an ID too large for
// float64 is refused and not rounded.
stave_status first_pass_of_numbers(table_reader *reader, int64_t rows, bool integers,
                                   const int64_t roles[ROLES], row_metadata *metadata);

END_C
