// Lists the combinations of options that a search tries.
#include "boost/cv/grid.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/spelling.h"
#include "boost/cv/folds.h"
#include "tree/allowed/allowed.h"

static stave_status check_can_differ(const option_entry *entry) {
    const char *name = entry->about.name, *reason = NULL;
    if (spelling_listed(name, "max-bins weighted-cuts rare-values"))
        reason = "the table is binned only once";
    else if (spelling_listed(name, "seed fold-seed folds fold stratified shuffle"))
        reason = "all trials use the same folds";
    else if (spelling_listed(name, "metric eval-at first-metric-only quantile"))
        reason = "all trials are ranked by the same metric";
    else if (strcmp(name, "rounds") != 0 &&
             (!option_affects_trees(entry) ||
              entry->about.group == option_named("label")->about.group))
        reason = "it is not an option of the trees";
    if (!reason) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE, "--%s cannot be searched, because %s; give it one value", name,
                reason);
}

static stave_status check_value(const char *name, const char *value) {
    stave_options scratch;
    options_init(&scratch);
    const stave_status status = options_set(&scratch, name, value);
    options_clear(&scratch);
    return status;
}

static stave_status find_axis(option_grid *grid, const option_entry *entry, const char *name,
                              grid_axis **axis) {
    TRY(RESERVE(grid->axes, grid->capacity, grid->count + 1));
    int64_t at = 0;
    while (at < grid->count && grid->axes[at].entry < entry) at++;
    *axis = &grid->axes[at];
    if (at < grid->count && (*axis)->entry == entry) return STAVE_OK;
    char *copy;
    TRY(host_copy_text(&copy, name));
    memmove(*axis + 1, *axis, (size_t)(grid->count++ - at) * sizeof **axis);
    **axis = (grid_axis){.entry = entry, .name = copy};
    return STAVE_OK;
}

stave_status grid_add(option_grid *grid, const char *name, const char *value) {
    const option_entry *entry;
    TRY(option_find(name, &entry));
    TRY(check_can_differ(entry));
    TRY(check_value(name, value));
    grid_axis *axis;
    TRY(find_axis(grid, entry, name, &axis));
    for (int64_t i = 0; i < axis->count; i++)
        if (!strcmp(axis->values[i], value)) return STAVE_OK;
    TRY(RESERVE(axis->values, axis->capacity, axis->count + 1));
    TRY(host_copy_text(&axis->values[axis->count], value));
    axis->count++;
    return STAVE_OK;
}

void grid_clear(option_grid *grid) {
    for (int64_t i = 0; i < grid->count; i++) {
        free(grid->axes[i].name);
        host_free_texts(grid->axes[i].values, grid->axes[i].count);
    }
    free(grid->axes);
    *grid = (option_grid){0};
}

static double combinations(const option_grid *grid) {
    double product = 1;
    for (int64_t i = 0; i < grid->count; i++) product *= (double)grid->axes[i].count;
    return product;
}

static bool is_sample(const option_grid *grid, const stave_options *options) {
    return options->trials && (double)options->trials < combinations(grid);
}

stave_status grid_count_trials(const option_grid *grid, const stave_options *options,
                               int64_t *trials) {
    const double all = combinations(grid);
    if (options->trials && !grid->count)
        return FAIL(STAVE_ERROR_USAGE, "--trials has no effect without values to search, such as "
                                       "--max-depth 4,6,8");
    if (all < 1 || all > 0x1p53 || (!options->trials && all > MAX_TRIALS))
        return FAIL(STAVE_ERROR_USAGE,
                    "the search has %.0f combinations, which is too many; list fewer values%s", all,
                    options->trials ? "" : ", or try a sample of them with --trials");
    *trials = is_sample(grid, options) ? options->trials : (int64_t)all;
    return STAVE_OK;
}

// A sample is the start of a shuffle, so a larger --trials tries the same combinations and more.
void grid_values(const option_grid *grid, const stave_options *options, int64_t trial,
                 const char **values) {
    const uint64_t key = random_key(fold_seed_of(options), RANDOM_SEARCH, 0);
    int64_t number =
        is_sample(grid, options) ? shuffled(key, (int64_t)combinations(grid), trial, false) : trial;
    for (int64_t i = grid->count; i--; number /= grid->axes[i].count)
        values[i] = grid->axes[i].values[number % grid->axes[i].count];
}

stave_status grid_apply(const option_grid *grid, const stave_options *options,
                        const char *const *values, stave_options *copy) {
    TRY(options_copy(copy, options));
    for (int64_t i = 0; i < grid->count; i++) TRY(options_set(copy, grid->axes[i].name, values[i]));
    return STAVE_OK;
}
