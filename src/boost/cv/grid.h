// The grid of a search: every combination of some values of some options.
#pragma once

#include "options/options.h"
#include "options/table.h"

// One option, and the values to try.
typedef struct {
    const option_entry *entry;
    char *name; // as it was given, since a spelling can imply more: see options_set()
    char **values;
    int64_t count, capacity;
} grid_axis;

// It starts zeroed, and then has one combination, which changes no option. The axes are in the
// order of the option table, and combinations are numbered with the last axis changing fastest.
typedef struct {
    grid_axis *axes;
    int64_t count, capacity;
} option_grid;

// Refuses an option that cannot differ between trials, and a value that the option does not take.
stave_status grid_add(option_grid *grid, const char *name, const char *value);
void grid_clear(option_grid *grid);

// The number of trials: the whole grid, or --trials of it.
stave_status grid_count_trials(const option_grid *grid, const stave_options *options,
                               int64_t *trials);
// Fills `values` with a trial's value on each axis. The grid owns the strings.
void grid_values(const option_grid *grid, const stave_options *options, int64_t trial,
                 const char **values);
// Copies `options`, and sets those values in the copy. Clear it even after a failure.
stave_status grid_apply(const option_grid *grid, const stave_options *options,
                        const char *const *values, stave_options *copy);
