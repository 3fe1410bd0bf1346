// Matching the parties' row IDs, without any party learning an ID that it does not have.
#pragma once

#include "data/table/join/join.h"

// Collective. Fills the arrays of `match`, which the caller allocates.
stave_status match_privately(id_match *match);
