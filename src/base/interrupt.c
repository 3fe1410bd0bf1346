// Keeps each thread's interrupt callback, and calls it at intervals.
#include "base/interrupt.h"

#include "base/clock.h"
#include "base/device/device.h"

typedef struct {
    stave_interrupt_fn should_stop;
    void *context;
    double seconds, due;
} interrupt_poll;

static _Thread_local interrupt_poll own;
static _Thread_local bool is_polling; // the callback may itself call the library

void interrupt_set(stave_interrupt_fn should_stop, void *context, double seconds) {
    own = (interrupt_poll){should_stop, context, seconds, clock_seconds() + seconds};
}

stave_status interrupt_check(void) {
    if (!own.should_stop || is_polling || clock_seconds() < own.due) return STAVE_OK;
    is_polling = true;
    const int stopped = own.should_stop(own.context);
    is_polling = false;
    device_reselect();
    if (stopped) return FAIL(STAVE_ERROR_CALLER, "the call was interrupted");
    own.due = clock_seconds() + own.seconds;
    return STAVE_OK;
}
