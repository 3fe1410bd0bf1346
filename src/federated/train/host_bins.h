// A copy of a shard's bins in host memory, from which a feature party lists the rows of each bin.
#pragma once

#include "data/bin/shard.h"

BEGIN_C

// It takes two bytes for every cell, also of a sparse table.
typedef struct {
    int64_t rows;
    uint16_t *cells; // [the shard's columns][rows]
} host_bins;

// The caller frees `cells`, after a failure too.
stave_status host_bins_fetch(const shard *data, host_bins *bins);

static inline const uint16_t *host_bins_column(const host_bins *bins, int64_t column) {
    return bins->cells + column * bins->rows;
}

END_C
