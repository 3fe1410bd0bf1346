// Sets, reads, copies and checks a set of options.
#pragma once

#include "options/values.h"

BEGIN_C

// Sets every default. The options hold no memory until a text option is set.
void options_init(stave_options *options);
stave_status options_set(stave_options *options, const char *name, const char *value);
// Returns an option to its default, as if it had never been set.
stave_status options_unset(stave_options *options, const char *name);
// Whether the option, named as in the table, was set.
bool options_given(const stave_options *options, const char *name);
// Reads or writes a numeric option by its name in the table. Writing does not check the range, and
// does not count as setting the option.
double options_number(const stave_options *options, const char *name);
void options_put_number(stave_options *options, const char *name, double value);
// The copy has its own strings. Clear it even after a failure.
stave_status options_copy(stave_options *copy, const stave_options *options);
void options_clear(stave_options *options);

// The option that --alpha stands for with this objective, or NULL.
const char *options_alpha_meaning(const stave_options *options);
// Refuses an option that was set but has no effect, such as --goss-top without --sampling goss.
stave_status options_check(const stave_options *options);

END_C
