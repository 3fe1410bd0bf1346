// Reads delimited text that has a line for each feature and a column for each sample.
//
// The text is first transposed into a temporary file, which the ordinary text reader then reads. So
// words, missing values and roles mean what they do in any other text table.
#pragma once

#include "data/read/format.h"

BEGIN_C

// As file_format's open(). The reader's path gains " (transposed)", because the lines and columns
// that its messages count are those of the temporary file.
stave_status open_transposed_text(table_reader **out, byte_file *file, const stave_options *options,
                                  file_use use);

END_C
