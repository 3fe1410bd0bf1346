// Checks a call's output paths before the work starts.
#pragma once

#include "cli/arguments.h"

// Collective. Refuses an output that rank 0 cannot write, or that is one of the call's other files.
stave_status outputs_check(stave_job *job, const arguments *call);
