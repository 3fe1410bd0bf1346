// Makes one table out of the ranks' readers.
#pragma once

#include "data/table/reader.h"
#include "data/table/table.h"

BEGIN_C

// Collective. Makes a table from a reader whose features are set. `status` is this rank's outcome
// so far, so that a failure reaches all ranks. It takes over the reader, even if it fails.
stave_status table_assemble(comm *ranks, stave_status status, table_reader *reader,
                            const char *origin, int64_t rows, table **out);

END_C
