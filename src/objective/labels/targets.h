// Turns labels into targets, which are what objectives and metrics read. A row's target is its
// label as a float, or the index of its class. Rows of weight zero are ignored.
#pragma once

#include "data/bin/shard.h"
#include "metric/rows.h"
#include "model/forest.h"

BEGIN_C

// Makes a model with the labels' classes, no trees and base margins of zero. `outputs` is for the
// objective "custom", and for a rank without labels. The caller frees the model even after a
// failure.
stave_status targets_start_model(const shard *data, const stave_options *options, int64_t outputs,
                                 forest **model);
// Fills one target a row. A label that the model's objective or classes do not allow is refused.
stave_status targets_fill(const labelled_rows *data, const forest *model, float *targets);

END_C
