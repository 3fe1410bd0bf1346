// Telling whether something was made by this process, or inherited through fork().
#pragma once

#include "base/portable.h"

BEGIN_C

// How many forks lie between the process that loaded Stave and this one. An object that keeps the
// number from its making is inherited when the two differ.
int fork_depth(void);

// How every message about an inherited GPU or MPI ends.
#define FORK_REMEDY "start the process with spawn, not fork"

END_C
