// Reads a value as XGBoost or LightGBM does, for a model that one of them trained.
//
// A column's "breakpoints" are the thresholds that the model splits it at or, if it is categorical,
// its categories' codes. Stave's trees compare float32 values, but a threshold may be a double. So
// a number is recoded as 1 plus the count of breakpoints below it, and so are the thresholds. Every
// comparison then comes out as it would in double precision.
#pragma once

#include "base/arithmetic.h"

typedef enum { RULES_STAVE, RULES_XGBOOST, RULES_LIGHTGBM } library_rules;

typedef enum {
    READ_PLAIN,
    READ_ZERO_AS_MISSING,
    READ_TRUNCATED, // a category's code: the fraction is dropped, and an unknown one is OTHER_CODE
    READING_RULES
} reading_rule;

enum { OTHER_CODE = -1 };
#define LIGHTGBM_ZERO 1e-35F // it reads anything this small as zero

typedef struct {
    int64_t first; // where the column's breakpoints start; they ascend
    int32_t count; // 0 for a column that has its own list of categories
    uint8_t library, rule;
} recoding;

// Of the columns that a model uses.
typedef struct {
    const recoding *columns; // NULL for a model of Stave's own
    const double *breakpoints;
} recodings;

SHARED int32_t breakpoints_below(const double *breakpoints, int32_t count, double value) {
    int32_t at = 0;
    for (int32_t left = count; left > 1; left -= left / 2)
        at += breakpoints[at + left / 2] < value ? left / 2 : 0;
    return at + (breakpoints[at] < value);
}

SHARED float recode(recodings all, int64_t column, double value) {
    const recoding how = all.columns[column];
    if (!how.count || value != value) return saturate(value);
    const double *breakpoints = all.breakpoints + how.first;
    if (how.library == RULES_XGBOOST)
        value = saturate(value);
    else if (fabs(value) <= LIGHTGBM_ZERO)
        value = 0;
    if (how.rule == READ_ZERO_AS_MISSING && value == 0) return NAN;
    if (how.rule != READ_TRUNCATED)
        return (float)(1 + breakpoints_below(breakpoints, how.count, fmin(value, DBL_MAX)));
    const double code = how.library == RULES_XGBOOST ? floor(value) : trunc(value);
    const int32_t at = breakpoints_below(breakpoints, how.count, code);
    return at < how.count && breakpoints[at] == code ? (float)breakpoints[at] : (float)OTHER_CODE;
}

// What an entry that a sparse row lacks stands for.
SHARED float recode_absent(recodings all, int64_t column) {
    return all.columns[column].library == RULES_XGBOOST ? NAN : recode(all, column, 0);
}
