// The public function for metrics' names.
#include "api/checks.h"
#include "metric/list.h"

const char *stave_metric_spellings(const char *name) {
    const int kind = name ? metric_find_kind(name) : -1;
    return kind < 0 ? NULL : metric_table[kind]->spellings;
}
