// A range of adjacent columns.
#pragma once

#include <stdint.h>

typedef struct {
    int64_t first, count;
} column_span;
