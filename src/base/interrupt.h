// Lets the caller stop a long call, as Ctrl-C does in Python.
#pragma once

#include "base/status.h"

BEGIN_C

// As stave_on_interrupt().
void interrupt_set(stave_interrupt_fn should_stop, void *context, double seconds);

// Fails if the callback given to interrupt_set() on this thread asks to stop. A long loop calls
// this between its steps, and returns the failure. Other ranks do not know of it until
// comm_announce() or comm_agree().
stave_status interrupt_check(void);

END_C
