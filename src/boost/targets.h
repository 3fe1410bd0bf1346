// What an objective makes of the labels and weights: targets, classes and the starting margins.
#pragma once

#include "data/shard.h"
#include "model/forest.h"

enum { MAX_CLASSES = 10000 };

typedef struct {
    float *values; // one a row: the label, or the index of its class
    double total_weight;
    int weight_spread; // halvings from the largest weight to a typical one
} targets;

// Fills `goal`, whose values the caller frees even after a failure, and makes a model with no
// trees.
stave_status targets_prepare(const shard *data, objective_kind kind, targets *goal, forest **model);
