// Computes a finished model's metrics on a table.
#pragma once

#include "data/table/table.h"
#include "model/forest.h"

// Collective, with the contract of stave_evaluate(). It announces its own failure.
stave_status evaluate_model(const forest *model, table *source, const stave_options *options,
                            stave_metric_fn receive, void *context);
