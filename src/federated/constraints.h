// Reading --monotone and --interactions when each party knows only its own columns' names.
#pragma once

#include "tree/constraints.h"

// Collective. As constraints_for_shard(). About the other parties' columns, a party learns only
// which interaction groups they are in, and whether any of them is monotone.
stave_status party_read_constraints(const shard *data, const stave_options *options,
                                    constraints *out);
