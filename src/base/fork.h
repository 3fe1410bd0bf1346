// Tells whether an object was created by this process, or inherited through fork().
#pragma once

#include "base/portable.h"

BEGIN_C

// How many forks lie between the process that loaded Stave and this one. An object records this
// number when it is created. If the number differs later, the object was inherited.
int fork_depth(void);

// The advice that ends every message about a GPU or MPI that was inherited through fork().
#define FORK_REMEDY "start the process with spawn, not fork"

END_C
