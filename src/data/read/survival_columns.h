// Reads --label with --event, or the two bounds on a time, as a label of two columns.
#pragma once

#include "data/table/reader.h"
#include "options/options.h"

BEGIN_C

// Before any file is opened. Sets the option `label` to the list of the two columns, if there are
// two, so that they are found wherever a label can be.
stave_status survival_list_columns(stave_options *options);
// The option that a column of that list came from, for messages. It is "label" for any other.
const char *survival_option_of(const stave_options *options, const char *column);
// Once the labels are read. Gives them the names of data/table/survival_names.h. A row that lacks
// its time or its event loses the other too, so that it is left out for having no label.
stave_status survival_name_columns(const stave_options *options, row_metadata *metadata);

END_C
