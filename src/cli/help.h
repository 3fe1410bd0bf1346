// Prints the help text, or the reference page of options, to stdout.
#pragma once

#include <stdbool.h>

// `command` is a STAVE_FOR_* bit, or 0 for the whole program. With `all`, every option is listed,
// and not only the common ones.
void help_print(int command, bool all);
// Prints the contents of docs/options.md.
void help_print_options_page(void);
