// Bringing a piece's results back from the device: all of them, or those that pass --where.
#pragma once

#include "predict/request.h"

// Pinned memory for a piece's results, and the selection that applies --where to them.
typedef struct {
    const table_request *request;
    char *results;
    int64_t *numbers; // of the selected rows; NULL without --where
    row_selection *chosen;
    int64_t first, rows; // of the piece on its way
} result_buffer;

// The buffer has room for `held` rows, and fetches up to `most` at a time. Close it even after a
// failure.
stave_status results_open(result_buffer *buffer, const table_request *request, int64_t most,
                          int64_t held);
void results_close(result_buffer *buffer);
// Starts a piece. If the table has starting margins, it queues their copying to the predictor's
// results, and returns true.
bool results_start(result_buffer *buffer, int64_t first, int64_t rows);
// Once the piece's scoring is queued, queues the copying of its results to the host. With --where,
// that is left to results_fetch().
void results_queue(result_buffer *buffer);
// Waits for the piece's results, and keeps the rows that pass --where.
stave_status results_fetch(result_buffer *buffer, result_rows *rows);
