// The label columns of several targets. Each is fitted as if it were the only one.
#pragma once

#include "metric/rows.h"
#include "model/forest.h"

BEGIN_C

// Refuses several label columns with an objective, or several quantiles, that cannot take them.
stave_status label_columns_check(const labelled_rows *data, const stave_options *options);
// The column of `data` that holds the labels of one of the model's targets. Columns are matched by
// name if the model knows their names, and otherwise by position.
stave_status label_column_find(const labelled_rows *data, const forest *model, int64_t target,
                               int64_t *column);
// Describes the rows as a table with only this label column, in which a row without a label has a
// weight of zero. It borrows the queries and the starting margins. Clear it after a failure too.
stave_status label_column_take(const labelled_rows *data, int64_t column, labelled_rows *single);
void label_column_clear(labelled_rows *single);

END_C
