// Options as one piece of work uses them: completed from a model, checked, and with their metrics.
#pragma once

#include "data/bin/shard.h"
#include "metric/list.h"
#include "model/forest.h"

typedef struct {
    stave_options options;
    metric_list metrics;
} settings;

// Copies the options. A model, unless NULL, brings its objective, and its loss's parameter where
// that was not set. Close the settings even after a failure.
stave_status settings_open(settings *chosen, const stave_options *options, const forest *model);
void settings_close(settings *chosen);
// Finds the metric whose value booster_loss() gives. Returns false if there is none.
bool settings_loss_metric(const stave_options *options, metric *loss);
// The metrics to work out on the training rows, less the loss, which the booster gives anyway.
metric_list settings_training_metrics(const stave_options *options, const metric_list *chosen,
                                      bool validates);

// Each refuses options that need what is not there.
stave_status settings_check_sets(const settings *chosen, int64_t validation_sets);
stave_status settings_check_data(const settings *chosen, const shard *data, const forest *model);
