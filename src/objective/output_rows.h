// The rows as each target or quantile of a model sees them. metric/rows.h declares the structs.
#pragma once

#include "objective/labels/targets.h"

BEGIN_C

// These fill in `by_output`, for rows whose device memory is allocated. With several targets, the
// first also turns the labels into targets. With several quantiles, the caller has done that.
stave_status output_rows_open_targets(scored_rows *rows, const labelled_rows *data,
                                      const forest *model);
stave_status output_rows_open_quantiles(scored_rows *rows, const labelled_rows *data,
                                        const forest *model);
void output_rows_close(scored_rows *rows);

END_C
