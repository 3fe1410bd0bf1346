// Ranks the rows by time once, and queues the count of concordant pairs on any back end.
#pragma once

#include "metric/survival/concordance_steps.h"

BEGIN_C

// device_release() of `owner` frees it.
stave_status concordance_allocate(concordance *pairs, const void *owner, const scored_rows *rows,
                                  bool margin_is_risk);
// Ranks the rows. Fails if there is no pair.
stave_status concordance_fill(concordance *pairs, const labelled_rows *data,
                              const scored_rows *rows);
// Queues the count at the rows' current margins, after which concordant_weight() can be read.
void concordance_queue(concordance *pairs, device *dev);

END_C
