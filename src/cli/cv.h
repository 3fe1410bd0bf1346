// The cv command.
#pragma once

#include "cli/run.h"

// Collective.
stave_status cross_validate(run_state *run);
