// One prediction over a table: what was asked for, and where its results go.
#pragma once

#include "base/number.h"
#include "predict/scoring.h"
#include "predict/select.h"

// Some rows' results on the host, in input order.
typedef struct {
    int64_t first, count;
    const int64_t *numbers; // each row's number minus `first`; NULL if the rows are consecutive
    const void *results;
} result_rows;

static inline int64_t result_row_number(const result_rows *rows, int64_t index) {
    return rows->first + (rows->numbers ? rows->numbers[index] : index);
}

typedef stave_status (*results_sink)(void *context, const result_rows *rows);

// Collective. Like predict_table(), but hands the results to an internal sink.
stave_status predict_to_sink(predictor *scorer, table *data, const stave_options *options,
                             results_sink receive, void *context);

// What an output's values or margins are called: a class, a target, "quantile_0.1",
// "prediction" or "output_3".
const char *output_name(const forest *model, int64_t output, char spare[NUMBER_BYTES]);

// One prediction over a table.
typedef struct table_request {
    predictor *scorer;
    table *data;
    stave_output output;
    const int32_t *table_column; // of each feature
    bool recoded;                // the table's reader recodes the values, for an imported model
    const row_test *where;       // or NULL
    results_sink receive;
    void *context;
} table_request;

// Collective. Each rank scores some of the rows.
stave_status predict_by_rows(const table_request *request);
// Collective. Each rank reads some of the columns, and the ranks exchange bit vectors.
stave_status predict_by_columns(const table_request *request);
