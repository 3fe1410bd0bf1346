// Turns the labels of a survival table into a lower and an upper bound on each row's time.
//
// The labels have one of three forms:
// - Two columns named LOWER_BOUND_NAME and UPPER_BOUND_NAME. A missing bound is an open one.
// - Any other two columns: a time, and 1 for an event or 0 for a censored row.
// - One column, as XGBoost has it for Cox: the time, which is negated if the row is censored.
#pragma once

#include "metric/rows.h"
#include "model/forest.h"

BEGIN_C

// For a survival model, in place of targets_fill(). Fills `host_targets`, and allocates and fills
// the upper bounds on the host and the device.
stave_status survival_times_open(scored_rows *rows, const labelled_rows *data, const forest *model);
// For any other model. Refuses labels that were given as events or as bounds.
stave_status survival_times_refuse(const labelled_rows *data, const forest *model);
// Refuses training rows whose likelihood has no maximum, because all are censored on one side.
stave_status survival_check_bounded(const labelled_rows *data, const scored_rows *rows);

END_C
