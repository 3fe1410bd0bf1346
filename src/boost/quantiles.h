// Finds an exact weighted quantile of the keys in each group of rows, by radix selection.
//
// The answer is found one digit at a time, from the highest. Each pass takes the rows whose keys
// match the digits found so far, and sums their integer weights by their next digit. That histogram
// shows which digit the quantile has. No result depends on the order of the rows.
#pragma once

#include "base/device/device.h"
#include "base/float_key.h"

BEGIN_C

enum { QUANTILE_WEIGHT_BITS = 52, MOST_DIGIT_BITS = 8, NO_CELL = -1 };

typedef struct {
    uint32_t key;  // the least key such that rows up to it have `share` of the group's weight
    uint32_t next; // if `exact`, the least key above that one
    uint64_t tied; // the weight of the rows with that key; 0 if the group has no weight
    uint64_t need; // how much of `tied` is needed to reach the share
    bool exact;    // the share is reached exactly at the end of `tied`, and higher keys exist
} quantile;

// Arrays are in device memory.
typedef struct {
    int64_t rows, groups;
    double share; // the quantile to find, such as 0.5
    const uint32_t *keys;
    const int32_t *group;    // of each row; NULL means all 0
    const uint64_t *weights; // NULL means all 1. Each fits QUANTILE_WEIGHT_BITS, and their sum 63

    quantile *found; // [groups]
    uint64_t *table; // [copies][groups][digits]; the copies reduce contention between threads
    int64_t capacity, copies;
    int digit_bits, shift; // of the current pass
} quantile_search;

// Allocates memory for up to `groups` groups, with `owner` as its owner. The caller fills in the
// rest.
stave_status quantiles_open(quantile_search *search, device *dev, const void *owner, int64_t rows,
                            int64_t groups);
// Queues the search. It finds `next` only if `with_next` is true.
void quantiles_find(device *dev, quantile_search search, bool with_next);

typedef struct {
    // Queues one pass: adds each row's weight to its cell, then runs narrow_group() on every
    // group with the running sum of what take_cell() returns.
    void (*find_digit)(device *dev, const quantile_search *search);
    // Queues the lowering of each group's `next` to the least key for which may_be_next() holds.
    void (*find_next)(device *dev, const quantile_search *search);
} quantile_ops;

extern const quantile_ops quantile_cpu, quantile_cuda;

SHARED int64_t table_cells(const quantile_search *search) {
    return search->groups << search->digit_bits;
}

SHARED uint64_t weight_in_search(const quantile_search *search, int64_t row) {
    return search->weights ? search->weights[row] : 1;
}

SHARED quantile *quantile_of_row(const quantile_search *search, int64_t row) {
    return search->found + (search->group ? search->group[row] : 0);
}

// Where in the table a row's weight goes in this pass, or NO_CELL.
SHARED int64_t cell_of_row(const quantile_search *search, int64_t row) {
    const quantile *found = quantile_of_row(search, row);
    const uint32_t digits = (search->keys[row] ^ found->key) >> search->shift;
    if (digits >> search->digit_bits) return NO_CELL;
    return ((found - search->found) << search->digit_bits) + digits;
}

// Returns the sum of the copies of a cell, and clears them.
SHARED uint64_t take_cell(const quantile_search *search, int64_t cell) {
    uint64_t *first = search->table + cell, sum = 0;
    for (int64_t copy = 0; copy < search->copies; copy++) sum += first[copy * table_cells(search)];
    for (int64_t copy = 0; copy < search->copies; copy++) first[copy * table_cells(search)] = 0;
    return sum;
}

// Picks a group's next digit. `through` is a running sum of the digits' weights, which started from
// `before`.
SHARED void narrow_group(const quantile_search *search, int64_t group, const uint64_t *through,
                         uint64_t before) {
    const uint32_t digits = 1U << search->digit_bits;
    quantile found = search->found[group];
    if (search->shift + search->digit_bits == 32) {
        const int64_t total = (int64_t)(through[digits - 1] - before);
        const double wanted = search->share * (double)total;
        found.need = (uint64_t)min_i64(max_i64((int64_t)ceil(wanted), 1), total);
        found.exact = (double)found.need == wanted && found.need < (uint64_t)total;
        found.next = UINT32_MAX;
    }
    uint32_t digit = 0; // the first at which the sum reaches `need`
    for (uint32_t step = digits / 2; step; step /= 2)
        digit += through[digit + step - 1] - before < found.need ? step : 0;
    const uint64_t below = digit ? through[digit - 1] : before;
    found.need -= below - before;
    found.tied = through[digit] - below;
    found.key |= digit << search->shift;
    if (!search->shift) found.exact = found.exact && found.need == found.tied;
    search->found[group] = found;
}

// Whether a row's key may be its group's `next`.
SHARED bool may_be_next(const quantile_search *search, int64_t row) {
    const quantile *found = quantile_of_row(search, row);
    return found->exact && search->keys[row] > found->key && weight_in_search(search, row);
}

END_C
