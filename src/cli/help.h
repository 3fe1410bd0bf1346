// The help and the reference page of options, written to stdout from the library's table.
#pragma once

// `command` is a STAVE_FOR_* bit, or 0 for the whole program.
void help_print(int command);
// docs/options.md.
void help_print_options_page(void);
