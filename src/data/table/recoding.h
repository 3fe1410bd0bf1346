// Reads a value as XGBoost or LightGBM does, for a model that one of them trained.
//
// A column's "breakpoints" are the thresholds that the model splits it at or, if it is categorical,
// its categories' codes. Stave's trees compare float32 values, but a threshold may be a double.
// Numbers are recoded so that every comparison comes out as it would in double precision.
//
// Usually a column's thresholds are rounded down to float32. A float32 value then needs no
// recoding, and XGBoost reads no others. LightGBM reads doubles, and one that lies very near a
// threshold is replaced with the next threshold up. If rounding would merge two thresholds, the
// column is "ranked" instead: its thresholds and values become 1 plus the count of breakpoints
// below them.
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
    bool ranked;
} recoding;

// Of the columns that a model uses.
typedef struct {
    const recoding *columns; // NULL for a model of Stave's own
    const double *breakpoints;
    // A Bloom filter of the breakpoints, with 2^filter_bits bits that are set by breakpoint_hash().
    // It only saves searches, and may be NULL.
    const uint64_t *filter;
    int filter_bits;
} recodings;

// Whether recode() can differ from saturate() in effect, for float64 values or for narrower ones.
SHARED bool recoding_changes(recoding how, bool float64) {
    return how.count &&
           (how.ranked || how.rule != READ_PLAIN || (float64 && how.library == RULES_LIGHTGBM));
}

// It is the same for all the doubles between two neighbouring float32 values.
SHARED uint64_t breakpoint_hash(double value, int bits) {
    uint64_t word;
    memcpy(&word, &value, sizeof word);
    return (word >> (DBL_MANT_DIG - FLT_MANT_DIG)) * 0x9e3779b97f4a7c15U >> (64 - bits);
}

// If not, rounding the value to float32 moves it past no breakpoint.
SHARED bool may_be_near_breakpoint(recodings all, double value) {
    if (!all.filter) return true;
    const uint64_t hash = breakpoint_hash(value, all.filter_bits);
    return all.filter[hash / 64] >> hash % 64 & 1;
}

// The largest float32 that is no larger, apart from infinity.
SHARED float round_threshold(double threshold) {
    const float nearest = saturate(threshold);
    return nearest <= threshold ? nearest : nextafterf(nearest, -INFINITY);
}

SHARED int32_t breakpoints_below(const double *breakpoints, int32_t count, double value) {
    int32_t at = 0;
    for (int32_t left = count; left > 1; left -= left / 2)
        at += breakpoints[at + left / 2] < value ? left / 2 : 0;
    return at + (breakpoints[at] < value);
}

// The codes are usually consecutive, which saves the search.
SHARED float recode_category(const double *codes, int32_t count, double code) {
    const double past_first = code - codes[0];
    int32_t at = past_first >= 0 && past_first < count ? (int32_t)past_first : 0;
    if (codes[at] != code) at = breakpoints_below(codes, count, code);
    return at < count && codes[at] == code ? (float)codes[at] : (float)OTHER_CODE;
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
    if (how.rule == READ_TRUNCATED)
        return recode_category(breakpoints, how.count,
                               how.library == RULES_XGBOOST ? floor(value) : trunc(value));
    if (!how.ranked && (saturate(value) == value || !may_be_near_breakpoint(all, value)))
        return saturate(value);
    const int32_t below = breakpoints_below(breakpoints, how.count, fmin(value, DBL_MAX));
    if (how.ranked) return (float)(1 + below);
    return below < how.count ? round_threshold(breakpoints[below]) : FLT_MAX;
}

// What an entry that a sparse row lacks stands for.
SHARED float recode_absent(recodings all, int64_t column) {
    return all.columns[column].library == RULES_XGBOOST ? NAN : recode(all, column, 0);
}
