// What the reader and the writer of LightGBM's format share.
#pragma once

// The bits of a split's decision_type. With neither kind of missing value, NaN is read as zero.
enum {
    SPLIT_BY_SET = 1,
    SPLIT_DEFAULT_LEFT = 2,
    MISSING_ZERO = 4,
    MISSING_NAN = 8,
    MISSING_MASK = 12
};
