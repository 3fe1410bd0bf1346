// Finds the risk sets once, and queues their sums for each round on any back end.
#pragma once

#include "metric/survival/risk_set_steps.h"

BEGIN_C

// device_release() of `owner` frees the sets.
stave_status risk_sets_allocate(risk_sets *sets, const void *owner, const scored_rows *rows,
                                bool for_gradients);
// Sorts the rows. `user` names the objective or metric, for a message.
stave_status risk_sets_fill(risk_sets *sets, const labelled_rows *data, const scored_rows *rows,
                            const char *user);
// Queues the sums at the rows' current margins.
void risk_sets_queue(const risk_sets *sets, device *dev);

END_C
