// The sums behind Cox's partial likelihood, with Breslow's rule for tied times.
//
// A row's risk is e^margin. The risk set of a time is the rows whose time is that or later.
#pragma once

#include "metric/rows.h"
#include "metric/survival/running_sums.h"

BEGIN_C

// All arrays are in device memory. A position is a place among the rows that have weight, sorted by
// falling time, so a risk set is all the positions up to the last one of its time.
typedef struct {
    int64_t count; // of positions
    const float *weights;
    const double *margins;
    int32_t *row_at;      // by position
    int32_t *set_end;     // by row: the last position of its time
    double *events;       // by position: at the last of a time, the weight of its events; else 0
    scaled_number *risks; // running sums of weight * risk, by position
    // Running sums from the last position backwards, of the events over their risk set's sum, and
    // over its square. The first is Breslow's cumulative hazard. Only gradients need these two.
    scaled_number *hazards, *squares;
    double event_weight; // of all events
} risk_sets;

// ---- The steps, for one position ----

SHARED void store_risk(const risk_sets *sets, int64_t at) {
    const int64_t row = sets->row_at[at];
    scaled_number risk = scaled_exp(sets->margins[row]);
    if (sets->weights) risk.fraction *= sets->weights[row];
    sets->risks[at] = risk;
}

SHARED void store_hazard(const risk_sets *sets, int64_t at) {
    scaled_number hazard = scaled_zero(), square = hazard;
    if (sets->events[at] > 0) {
        const scaled_number total = sum_through(sets->risks, sets->count, at);
        hazard.fraction = sets->events[at] / total.fraction;
        hazard.twos = -total.twos;
        square.fraction = hazard.fraction / total.fraction;
        square.twos = -2 * total.twos;
    }
    sets->hazards[sets->count - 1 - at] = hazard;
    sets->squares[sets->count - 1 - at] = square;
}

// An event's loss: the logarithm of its risk set's sum over its own risk.
SHARED double event_loss(const risk_sets *sets, int64_t row, scaled_number risk) {
    const scaled_number total = sum_through(sets->risks, sets->count, sets->set_end[row]);
    return exact_log(total.fraction / risk.fraction) +
           (double)(total.twos - risk.twos) * (LN2_HIGH + LN2_LOW);
}

END_C
