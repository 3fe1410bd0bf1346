// Parses the command line and any --config file.
#pragma once

#include "cli/parse/arguments.h"

// Fills in `args` and sets the library's `options`. The first usage error is left in
// `args->settings.error`. Parsing continues after it, so that the ranks can still connect with the
// requested device, transport and timeout, and print the error once for the whole job.
void parse_command_line(int argc, char **argv, arguments *args, stave_options *options);
