// A folder of Parquet files as one table, whose rows are the files' rows one after another.
#pragma once

#include "data/read/format.h"

BEGIN_C

// Like a format's open(), for a reader whose path is a folder. It sets the fingerprint too.
stave_status parquet_open_folder(table_reader **out, const stave_options *options);

END_C
