// Bringing a piece's results back from the device: all of them, or those that pass --where.
#pragma once

#include "predict/request.h"

// Pinned memory for a piece's results, and what selects among them.
typedef struct {
    const table_request *request;
    char *results;
    int64_t *numbers; // NULL without a test
    row_selection *chosen;
    int64_t first, rows; // of the piece on its way
} result_buffer;

// It has room for `held` rows, and takes `most` at a time. Close it even after a failure.
stave_status results_open(result_buffer *buffer, const table_request *request, int64_t most,
                          int64_t held);
void results_close(result_buffer *buffer);
// Queues the copying of a piece's starting margins to the predictor's results, if the table has
// any.
bool results_start(result_buffer *buffer, int64_t first, int64_t rows);
// Once the piece's results are queued, queues their way back, as far as that needs no wait.
void results_queue(result_buffer *buffer);
// Waits for them, and keeps the rows that pass the test.
stave_status results_fetch(result_buffer *buffer, result_rows *rows);
