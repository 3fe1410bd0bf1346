// The public function for metrics' names.
#include "api/checks.h"
#include "base/spelling.h"
#include "metric/list.h"

const char *stave_metric_spellings(const char *name) {
    for (int kind = 0; name && kind < metric_count; kind++)
        if (spelling_listed(name, metric_table[kind]->spellings))
            return metric_table[kind]->spellings;
    return NULL;
}
