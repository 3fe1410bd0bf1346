// Routing a table's rows by the splits that a part of a model owns.
#pragma once

#include "data/table/table.h"
#include "model/part/part.h"
#include "model/route.h"

// A table's values in host memory, as the part's splits read them. It starts zeroed.
typedef struct {
    int64_t rows, columns; // the table's rows, and the part's columns
    float **values;        // for each column, its rows' values, or NULL if it has not been read
} part_rows;

// Collective over the table's ranks, which all get the values. It finds the part's columns and
// categories in the table, and in one pass reads those that the part's own splits use, or with
// `all_columns` every one. It skips columns that it has read before, so it may be called again
// after trees are added. Free the rows after a failure too.
stave_status part_rows_read(part_rows *rows, const forest *part, table *data, bool all_columns);
void part_rows_free(part_rows *rows);

// Whether a row goes left at a split that the part owns. In a feature party's part, split `number`
// of tree t is part->nodes[part->tree_start[t] + number].
static inline bool part_goes_left(const forest *part, const forest_node *split,
                                  const part_rows *rows, int64_t row) {
    const float value = rows->values[split->column][row];
    const int32_t count = (int32_t)forest_category_count(part, split->column);
    const split_answer answer = count ? ask_set(value, part->categories[split->column].values,
                                                count, part->sets + split->set)
                                      : ask_split(value, (float)split->threshold);
    return route(answer, split->missing_left, 0) == 0;
}
