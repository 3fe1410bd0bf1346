// `stave serve`: a feature party that answers label holders until it is stopped.
#pragma once

#include "data/table/table.h"
#include "model/forest.h"

// Collective over the table's ranks. As stave_serve().
stave_status serve_table(const forest *part, table *data, const stave_options *options);
