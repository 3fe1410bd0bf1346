// The serve command.
#pragma once

#include "cli/run.h"

// Collective. Answers label holders until the process gets SIGTERM or SIGINT.
stave_status serve(run_state *run);
