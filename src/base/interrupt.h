// Lets the caller stop a long call, as Ctrl-C does in Python.
#pragma once

#include "base/status.h"

BEGIN_C

// As stave_on_interrupt().
void interrupt_set(stave_interrupt_fn should_stop, void *context, double seconds);

// Fails if the calling thread's function asks to stop. A long loop calls this between its steps,
// and passes the failure on like any other that only this rank may have met.
stave_status interrupt_check(void);

END_C
