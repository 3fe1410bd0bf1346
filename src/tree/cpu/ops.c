// The CPU's table of operations for growing trees.
#include "tree/cpu/ops.h"

const grow_ops grow_cpu = {.prepare = cpu_prepare_search,
                           .start = cpu_start,
                           .build = cpu_build,
                           .search = cpu_search,
                           .select = cpu_select,
                           .decide = cpu_decide,
                           .descend = cpu_descend,
                           .plan = cpu_plan,
                           .list = cpu_list,
                           .value = cpu_value,
                           .add = cpu_add};
