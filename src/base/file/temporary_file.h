// Temporary files that have no name, so that nothing is left of them however the process ends.
#pragma once

#include <stdio.h>

#include "base/status.h"

BEGIN_C

// TMPDIR, or else /tmp.
const char *temporary_folder(void);
// Opens one in that folder, for writing and reading. On failure it returns NULL and sets errno.
FILE *temporary_file_open(void);

END_C
