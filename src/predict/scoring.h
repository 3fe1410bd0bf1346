// The steps that all the ways of scoring share.
//
// Rows are scored a piece at a time. A piece is as many rows as fit the predictor's buffers.
#pragma once

#include "predict/predictor.h"
#include "predict/state.h"

// Gives the predictor for rows whose categories are codes, which is usually `scorer` itself.
stave_status scoring_for_codes(predictor *scorer, predictor **out);
// The bytes of one row's results.
int64_t scoring_row_bytes(const predictor *scorer, stave_output output);
// Whether rows that arrive sparse should stay so.
bool scoring_keeps_sparse(const predictor *scorer);
// The rows of one piece. It may differ between ranks.
int64_t scoring_piece_rows(const predictor *scorer, stave_output output, bool sparse);
// Builds what this kind of output needs from the model. Call it before the other functions here.
stave_status scoring_prepare(predictor *scorer, stave_output output);
stave_status scoring_open_buffers(predictor *scorer, stave_output output);
result_kind scoring_result_kind(stave_output output, bool adding);
// Queues the link, or the numbering of leaves, if this output has one, on results in device memory.
void scoring_link(const predictor *scorer, stave_output output, int64_t rows, void *results);
// Queues the scoring of a piece that has every feature. With `adding`, `out` holds the starting
// margins.
void scoring_queue(predictor *scorer, const cell_view *cells, stave_output output, bool adding,
                   void *out);
// Queues a piece's SHAP contributions. With `ranks`, it is collective: each rank has some of the
// features, and `out` is NULL on those that do not receive results.
stave_status scoring_contribute(predictor *scorer, comm *ranks, const cell_view *cells,
                                double *out);
