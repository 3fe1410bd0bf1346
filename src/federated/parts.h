// The parts of a federated model, of which each party holds one.
#pragma once

#include "model/forest.h"

// A number that is the same for all parts of one model. It depends only on what all parties know.
uint64_t parts_digest(const forest *model);
// Refuses any model but the part of party `rank`, of `count` parties.
stave_status parts_check_rank(const forest *model, int rank, int count);
// Makes one ordinary model of all the parts, which are in rank order.
stave_status parts_merge(const forest *const *parts, int count, forest **out);
