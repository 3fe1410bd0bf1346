// Chooses a column's cuts from its sorted sample, and finds a value's bin among them.
#pragma once

#include "base/arithmetic.h"
#include "data/table/category/categories.h"

// Bin 0 is missing. A number's bin is 1 + the count of its column's cuts that are below it.
enum { MISSING_BIN = 0, MAX_VALUE_BINS = 65535 };
enum { BYTE_BINS = 256, BYTE_CUTS = BYTE_BINS - 2 }; // the most in a column of bytes
enum { UNSPLITTABLE = -1 }; // in place of a count of cuts: every row would be in one bin

// How a column's values become bins.
typedef struct {
    const float *boundaries; // ascending: its cuts, or the values of its categories
    int32_t count;
    bool categorical;
} bin_rule;

// Searches cuts that lie `stride` apart for several numbers in step, so that their loads overlap.
SHARED void bins_of_numbers(const float *cuts, int64_t stride, int32_t count, int lanes,
                            const float *values, int32_t *bins) {
    for (int i = 0; i < lanes; i++) bins[i] = 0;
    for (int32_t left = count + 1; left > 1; left -= left / 2)
        for (int i = 0; i < lanes; i++)
            bins[i] += cuts[(bins[i] + left / 2 - 1) * stride] < values[i] ? left / 2 : 0;
    for (int i = 0; i < lanes; i++) bins[i] += !isnan(values[i]); // no cut is below NaN
}

SHARED void bins_of(bin_rule rule, int lanes, const float *values, int32_t *bins) {
    if (!rule.categorical) bins_of_numbers(rule.boundaries, 1, rule.count, lanes, values, bins);
    for (int i = 0; rule.categorical && i < lanes; i++)
        bins[i] = 1 + category_code(rule.boundaries, rule.count, values[i]);
}

SHARED int32_t bin_of(bin_rule rule, float value) {
    int32_t bin = MISSING_BIN;
    bins_of(rule, 1, &value, &bin);
    return bin;
}

// A key is an integer that sorts as its float does. 0 and -0 share one, and missing values come
// last.
#define ZERO_KEY 0x80000000U
#define MISSING_KEY UINT32_MAX

SHARED uint32_t key_of(float value) {
    const uint32_t bits = float_bits(value) == ZERO_KEY ? 0 : float_bits(value);
    const uint32_t key = bits >> 31 ? ~bits : bits | ZERO_KEY;
    return key | (isnan(value) ? MISSING_KEY : 0);
}

SHARED float value_of(uint32_t key) {
    return float_from_bits(key >> 31 ? key & ~ZERO_KEY : ~key);
}

// A column's sample in ascending order. `zeros` zeros that are not stored come at `zeros_at`.
typedef struct {
    const uint32_t *keys;
    int zeros_at, zeros;
} sorted_keys;

SHARED uint32_t key_at(sorted_keys sample, int at) {
    if (at < sample.zeros_at) return sample.keys[at];
    return at < sample.zeros_at + sample.zeros ? ZERO_KEY : sample.keys[at - sample.zeros];
}

// The first place in [low, high) whose key is `key` or more.
SHARED int first_at_least(sorted_keys sample, int low, int high, uint32_t key) {
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (key_at(sample, middle) < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The bounds of the run of equal keys round `at`. Most runs are one key long.
SHARED int run_begin(sorted_keys sample, int at) {
    const uint32_t key = key_at(sample, at);
    return !at || key_at(sample, at - 1) != key ? at : first_at_least(sample, 0, at, key);
}

SHARED int run_end(sorted_keys sample, int count, int at) {
    const uint32_t key = key_at(sample, at);
    if (at + 1 == count || key_at(sample, at + 1) != key) return at + 1;
    return first_at_least(sample, at + 1, count, key + 1);
}

// What is the same for the samples of all of a table's columns.
typedef struct {
    int rows;
    int bins;     // for values, at most
    bool partial; // the table has rows that the sample lacks
} sample_shape;

// The most cuts that a column with so many distinct values in its sample can get.
SHARED int most_cuts(sample_shape shape, int64_t distinct) {
    return (int)min_i64(shape.bins - 1, distinct + 1);
}

// What a column's sample showed.
BEGIN_UNPADDED
typedef struct {
    int32_t cuts;     // their count, or UNSPLITTABLE
    int32_t uncommon; // sampled cells outside the commonest bin
    int32_t values;   // distinct ones, counted only as far as one more than the bins
    float common;     // the median of that bin, or NaN if it is the missing bin
} column_summary;
END_UNPADDED

// The cuts made so far, from the lowest up.
typedef struct {
    sorted_keys sample;
    float *cuts;
    int made, begin;           // `begin` is the place of the first key above them
    int fullest, fullest_from; // the size and first place of the commonest bin below them
} cut_builder;

SHARED void close_bin(cut_builder *builder, int end) {
    if (end - builder->begin > builder->fullest) {
        builder->fullest = end - builder->begin;
        builder->fullest_from = builder->begin;
    }
    builder->begin = end;
}

// Cuts halfway between the keys before and at `at`, where a float lies there.
SHARED void cut_before(cut_builder *builder, int at) {
    const float low = value_of(key_at(builder->sample, at - 1));
    const float high = value_of(key_at(builder->sample, at));
    const float middle = (float)(((double)low + high) / 2);
    builder->cuts[builder->made++] = middle < high ? middle : low;
    close_bin(builder, at);
}

// Cuts for more distinct values than bins. A heavy value, one with more than a bin's share of the
// sample, gets a bin to itself, and the other values divide the other bins evenly.
SHARED void cut_by_quantile(cut_builder *builder, int count, int bins) {
    const sorted_keys sample = builder->sample;
    const int share = (int)(count / max_i64(bins, 1));
    int light_keys = count, heavy_values = 0;
    for (int at = share; at < count;) {
        const int end = run_end(sample, count, at), length = end - run_begin(sample, at);
        if (length > share) {
            light_keys -= length;
            heavy_values++;
        }
        at = end + share;
    }
    for (int begin = 0, end; builder->made < bins - 1; begin = end) {
        const int light_bins = bins - builder->made - heavy_values;
        end = run_end(sample, count, begin);
        const bool heavy = end - begin > share;
        if (!heavy) {
            const int64_t wanted = divide_up(light_keys, max_i64(1, light_bins));
            const int last = (int)min_i64(begin + clamp_i64(wanted, 1, share + 1), count) - 1;
            const int last_begin = run_begin(sample, last);
            end = run_end(sample, count, last);
            if (end - last_begin > share) end = last_begin;
            light_keys -= end - begin;
        }
        heavy_values -= heavy;
        if (end == count) break;
        // With no bin to spare, light values join the next heavy one.
        if (heavy || light_bins > 1) cut_before(builder, end);
    }
}

// Gives each distinct value a bin. With `add_end_bins`, two more bins catch values below and above
// the sample's, such as the ones of a rare flag.
SHARED void cut_every_value(cut_builder *builder, int count, bool add_end_bins) {
    const sorted_keys sample = builder->sample;
    const uint32_t lowest = key_at(sample, 0);
    const float most = value_of(key_at(sample, count - 1));
    if (add_end_bins && value_of(lowest) > -FLT_MAX)
        builder->cuts[builder->made++] = value_of(lowest - (lowest == ZERO_KEY ? 2 : 1));
    for (int at = run_end(sample, count, 0); at < count; at = run_end(sample, count, at))
        cut_before(builder, at);
    if (add_end_bins && most < FLT_MAX) builder->cuts[builder->made++] = most;
}

// Writes a column's cuts, which need the room that most_cuts() gives.
SHARED column_summary cuts_pick(sorted_keys sample, sample_shape shape, float *cuts) {
    const int count = first_at_least(sample, 0, shape.rows, MISSING_KEY);
    cut_builder builder = {sample, cuts, 0, 0, 0, 0};
    int distinct = 0;
    for (int at = 0; at < count && distinct <= shape.bins; at = run_end(sample, count, at))
        distinct++;
    if (distinct > shape.bins)
        cut_by_quantile(&builder, count, shape.bins);
    else if (count)
        cut_every_value(&builder, count, shape.partial && distinct + 2 <= shape.bins);
    close_bin(&builder, count);
    const int missing = shape.rows - count;
    const bool splittable = builder.made || shape.partial || (count && missing);
    column_summary summary = {splittable ? builder.made : UNSPLITTABLE, count, distinct, NAN};
    if (builder.fullest > missing) {
        summary.uncommon = shape.rows - builder.fullest;
        summary.common = value_of(key_at(sample, builder.fullest_from + builder.fullest / 2));
    }
    return summary;
}
