// Builds the table of metrics from the list in table.h.
#include "metric/table.h"

#define DEFINITION(name, form, formula) &name##_metric,
const metric_definition *const metric_table[] = {METRIC_LIST(DEFINITION)};
const int metric_count = sizeof metric_table / sizeof(void *);
