// The CPU's table of operations for growing trees.
#include "tree/cpu/ops.h"

const grow_ops grow_cpu = {.gather = cpu_gather,
                           .start = cpu_start,
                           .plan = cpu_plan,
                           .start_batch = cpu_start_batch,
                           .build_tiles = cpu_build_tiles,
                           .search_tiles = cpu_search_tiles,
                           .build_entries = cpu_build_entries,
                           .search_entries = cpu_search_entries,
                           .search_two_bits = cpu_search_two_bits,
                           .search_categories = cpu_search_categories,
                           .propose = cpu_propose,
                           .select = cpu_select,
                           .decide = cpu_decide,
                           .descend = cpu_descend,
                           .prune = cpu_prune,
                           .value = cpu_value,
                           .restore_monotonicity = cpu_restore_monotonicity,
                           .add = cpu_add};
