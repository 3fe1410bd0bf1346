// Dropping the column options that name another party's columns.
#pragma once

#include "data/table/reader.h"

// Collective over the federated job. `reader` has just opened this party's file.
stave_status party_keep_own_options(comm *job, const table_reader *reader, stave_options *options);
