// The functions of stave.h that give a table the labels of a survival model.
#include <stdlib.h>

#include "api/checks.h"
#include "base/memory.h"
#include "data/table/survival_names.h"
#include "data/table/table.h"

static stave_status interleave(const double *first, const double *second, int64_t rows,
                               const char *const names[2], double **pairs) {
    if (!first != !second)
        return FAIL(STAVE_ERROR_USAGE, "the array of %s is NULL; pass both arrays, or neither",
                    names[first != NULL]);
    if (!first) return STAVE_OK;
    TRY(ALLOCATE(*pairs, 2 * rows));
    for (int64_t row = 0; row < rows; row++) {
        (*pairs)[2 * row] = first[row];
        (*pairs)[2 * row + 1] = second[row];
    }
    return STAVE_OK;
}

static stave_status set_pairs(table *data, const double *first, const double *second, int64_t rows,
                              const char *const names[2]) {
    double *pairs = NULL;
    // A wrong number of rows is refused below, before any value is read.
    const int64_t known = rows == data->rows ? rows : 0;
    stave_status status = comm_agree(data->ranks, interleave(first, second, known, names, &pairs));
    if (!status) status = table_set_label_columns(data, pairs, rows, 2, names);
    free(pairs);
    return comm_announce(table_job(data), status);
}

stave_status stave_table_set_survival(stave_table *table, const double *times, const double *events,
                                      int64_t rows) {
    NEED(table);
    return set_pairs(table, times, events, rows, (const char *[]){TIME_NAME, EVENT_NAME});
}

stave_status stave_table_set_label_bounds(stave_table *table, const double *lower,
                                          const double *upper, int64_t rows) {
    NEED(table);
    return set_pairs(table, lower, upper, rows,
                     (const char *[]){LOWER_BOUND_NAME, UPPER_BOUND_NAME});
}
