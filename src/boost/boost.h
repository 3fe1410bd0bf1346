// The boosting loop: gradients, trees and scores, round after round.
#pragma once

#include "data/shard.h"
#include "model/forest.h"

// Collective. Every rank gets the same model. `report` may be NULL.
stave_status boost_train(const shard *data, const stave_options *options, stave_progress_fn report,
                         void *context, forest **model);
