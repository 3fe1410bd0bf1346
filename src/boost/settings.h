// The checked options of one training, evaluation or refit, with the metrics that they ask for.
#pragma once

#include "data/bin/shard.h"
#include "metric/list.h"
#include "model/forest.h"

typedef struct {
    stave_options options;
    metric_list metrics;
} settings;

// Copies the options. If `model` is not NULL, the copy gets its objective and, unless the options
// set it, the objective's parameter. Close the settings even after a failure.
stave_status settings_open(settings *config, const stave_options *options, const forest *model);
void settings_close(settings *config);
// Finds the metric whose value booster_loss() gives. Returns false if there is none.
bool settings_loss_metric(const stave_options *options, metric *loss);
// The metrics to compute on the training rows, except the one that booster_loss() gives for free.
metric_list settings_training_metrics(const stave_options *options, const metric_list *requested,
                                      bool validates);

// These refuse options that need something the job lacks: a validation set, that number of classes,
// or a categorical column.
stave_status settings_check_sets(const settings *config, int64_t validation_sets);
// `any_remote` says that there are also columns outside the job, which may be categorical.
stave_status settings_check_data(const settings *config, const shard *data, bool any_remote,
                                 const forest *model);
