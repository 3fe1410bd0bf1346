// The one operation that a back end provides for risk sets and concordance: a step on every item.
#pragma once

#include "metric/survival/concordance_steps.h"
#include "metric/survival/risk_set_steps.h"

BEGIN_C

typedef enum {
    SUM_CHUNKS,
    STORE_RISKS,
    STORE_HAZARDS,
    STORE_RISK_KEYS,
    STORE_RANKED_ROWS,
    MARK_ZEROS,
    SPLIT_RANKED_ROWS
} survival_step_kind;

// A step, with whichever of the other fields it reads.
typedef struct {
    survival_step_kind kind;
    scaled_number *level;
    int64_t level_count;
    risk_sets sets;
    concordance pairs;
} survival_step;

typedef struct {
    // Queues take_survival_step() for each of `count` items.
    void (*step)(device *dev, const survival_step *step, int64_t count);
} survival_ops;

extern const survival_ops survival_cpu, survival_cuda;

static inline void survival_queue(device *dev, survival_step step, int64_t count) {
    (dev->kind == DEVICE_CUDA ? &survival_cuda : &survival_cpu)->step(dev, &step, count);
}

// No item reads what another writes in the same step.
// clang-format off
SHARED void take_survival_step(const survival_step *step, int64_t at) {
    switch (step->kind) {
    case SUM_CHUNKS:        sum_chunk(step->level, step->level_count, at); break;
    case STORE_RISKS:       store_risk(&step->sets, at); break;
    case STORE_HAZARDS:     store_hazard(&step->sets, at); break;
    case STORE_RISK_KEYS:   store_risk_key(&step->pairs, at); break;
    case STORE_RANKED_ROWS: store_ranked_row(&step->pairs, at); break;
    case MARK_ZEROS:        mark_zero(&step->pairs, at); break;
    case SPLIT_RANKED_ROWS: split_row(&step->pairs, at); break;
    }
}
// clang-format on

END_C
