// Choosing a column's cuts from its sorted sample, and finding a value's bin among them.
#pragma once

#include "base/arithmetic.h"

// Bin 0 is missing. A value's bin is 1 + the number of its column's cuts that are below it.
enum { MISSING_BIN = 0, MAX_VALUE_BINS = 255 };
enum { CUT_STRIDE = 256 };  // floats kept for a column: its cuts, ascending, then FLT_MAX
enum { UNSPLITTABLE = -1 }; // in place of a count of cuts: every row would be in one bin

// A key orders as its value does. Both zeros share one, and missing values come last.
#define MISSING_KEY UINT32_MAX

SHARED uint32_t key_of(float value) {
    const uint32_t bits = value == 0 ? 0 : float_bits(value);
    return isnan(value) ? MISSING_KEY : bits >> 31 ? ~bits : bits | 0x80000000U;
}

SHARED float value_of(uint32_t key) {
    return float_from_bits(key >> 31 ? key & 0x7fffffffU : ~key);
}

// A column's cuts lie `stride` apart.
SHARED uint8_t bin_of(const float *cuts, int64_t stride, float value) {
    int below = 0;
    for (int step = CUT_STRIDE / 2; step; step /= 2)
        below += cuts[(below + step - 1) * stride] < value ? step : 0;
    return (uint8_t)(isnan(value) ? MISSING_BIN : below + 1);
}

// The first place in [low, high) whose key is `key` or more.
SHARED int first_at_least(const uint32_t *keys, int low, int high, uint32_t key) {
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The bounds of the run of equal keys round `at`. Most runs are one key long.
SHARED int run_begin(const uint32_t *keys, int at) {
    return !at || keys[at - 1] != keys[at] ? at : first_at_least(keys, 0, at, keys[at]);
}

SHARED int run_end(const uint32_t *keys, int count, int at) {
    if (at + 1 == count || keys[at + 1] != keys[at]) return at + 1;
    return first_at_least(keys, at + 1, count, keys[at] + 1);
}

// Halfway between two values, where a float lies there.
SHARED float cut_between(uint32_t low_key, uint32_t high_key) {
    const float low = value_of(low_key), high = value_of(high_key);
    const float middle = (float)(((double)low + high) / 2);
    return middle < high ? middle : low;
}

// Cuts for more distinct values than bins. A heavy value, one with more than a bin's share of the
// sample, gets a bin to itself, and the other values divide the other bins evenly.
SHARED int cuts_by_quantile(const uint32_t *keys, int count, int bins, float *cuts) {
    const int share = count / bins;
    int light_keys = count, heavy_values = 0;
    for (int at = share; at < count;) {
        const int end = run_end(keys, count, at), length = end - run_begin(keys, at);
        if (length > share) {
            light_keys -= length;
            heavy_values++;
        }
        at = end + share;
    }
    int made = 0;
    for (int begin = 0, end; made < bins - 1; begin = end) {
        const int light_bins = bins - made - heavy_values;
        end = run_end(keys, count, begin);
        const bool heavy = end - begin > share;
        if (!heavy) {
            const int64_t wanted = divide_up(light_keys, max_i64(1, light_bins));
            const int last = (int)min_i64(begin + clamp_i64(wanted, 1, share + 1), count) - 1;
            const int last_begin = run_begin(keys, last);
            end = run_end(keys, count, last);
            if (end - last_begin > share) end = last_begin;
            light_keys -= end - begin;
        }
        heavy_values -= heavy;
        if (end == count) break;
        // With no bin to spare, light values join the next heavy one.
        if (heavy || light_bins > 1) cuts[made++] = cut_between(keys[end - 1], keys[end]);
    }
    return made;
}

// Fills a column's CUT_STRIDE cuts for at most `bins` bins of values, and returns their count.
// `partial` says that the table has rows that the sample lacks.
SHARED int cuts_pick(const uint32_t *keys, int sampled, int bins, bool partial, float *cuts) {
    const int count = first_at_least(keys, 0, sampled, MISSING_KEY);
    int distinct = 0, made = 0;
    for (int at = 0; at < count && distinct <= bins; at = run_end(keys, count, at)) distinct++;
    if (distinct > bins) {
        made = cuts_by_quantile(keys, count, bins, cuts);
    } else if (count) {
        // Spare bins catch values beyond the sample's, such as the ones of a rare flag.
        const bool fence = partial && distinct + 2 <= bins;
        const float least = value_of(keys[0]), most = value_of(keys[count - 1]);
        if (fence && least > -FLT_MAX) cuts[made++] = value_of(keys[0] - (least == 0 ? 2 : 1));
        for (int at = run_end(keys, count, 0); at < count; at = run_end(keys, count, at))
            cuts[made++] = cut_between(keys[at - 1], keys[at]);
        if (fence && most < FLT_MAX) cuts[made++] = most;
    }
    for (int i = made; i < CUT_STRIDE; i++) cuts[i] = FLT_MAX;
    return made || partial || (count && count < sampled) ? made : UNSPLITTABLE;
}
