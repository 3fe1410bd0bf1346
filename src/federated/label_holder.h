// Finding the label holder, and checking the other parties' rows against its rows.
#pragma once

#include "data/table/table.h"

// Collective. Sets `*holder` to the rank of the one party that passes true, or to -1 if none does.
stave_status label_holder_find(comm *job, bool is_holder, int *holder);
// Collective over the federated job. Refuses a table whose number of rows differs from the label
// holder's, or whose rows were joined in another party's order.
stave_status label_holder_check_rows(const table *data, int holder);
