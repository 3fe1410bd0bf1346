// A predictor: a model laid out on a rank's device, and the ways to score rows with it.
//
// Each function behaves as stave.h describes the stave_ function of the same name. None accepts a
// NULL handle, and the caller must pass a collective's status to comm_announce().
#pragma once

#include "data/table/table.h"
#include "model/forest.h"

BEGIN_C

typedef struct stave_predictor predictor;

// Not collective. The model must outlive the predictor.
stave_status predictor_create(comm *ranks, const forest *model, predictor **out);
void predictor_free(predictor *scorer);
comm *predictor_ranks(const predictor *scorer);
int64_t predictor_width(const predictor *scorer, stave_output output);
// Whether this rank gets a table's results: rank 0, unless the exchange names another.
bool predictor_receives(const predictor *scorer);

// Not collective. Checks the batch and the output itself.
stave_status predict_batch(predictor *scorer, const stave_batch *array, stave_output output,
                           void *out);
stave_status predict_batch_with_missing(predictor *scorer, const stave_batch *array, double missing,
                                        stave_output output, void *out);

// Collective. Reads the options of prediction. `receive` is used only where predictor_receives().
stave_status predict_table(predictor *scorer, table *data, const stave_options *options,
                           stave_results_fn receive, void *context);
// Collective. `path` is used only where predictor_receives().
stave_status predict_to_file(predictor *scorer, table *data, const stave_options *options,
                             const char *path);
// Writes a file like that from a [rows][outputs] array of values that are already known.
stave_status write_values(const forest *model, const double *values, int64_t rows, id_cursor ids,
                          int threads, const char *path);

// These two are collective, and give every rank all rows' results, in its device's memory.
// A rank whose model has no leaf values gets none.
// `margins` is [outputs][rows], and starts from the table's margins if it has any.
stave_status predict_training_margins(comm *ranks, const forest *model, table *data,
                                      double *margins);
// `leaves` is [trees][rows]: each row's node in `trees` trees, from `first_tree` on.
stave_status predict_training_leaves(comm *ranks, const forest *model, table *data,
                                     int64_t first_tree, int64_t trees, int32_t *leaves);

END_C
