// The train command.
#pragma once

#include "cli/run.h"

// Collective. Reads the tables, trains, and writes the model under a temporary name.
stave_status train(run_state *run);
