// Lets the threads of a loop over gradients add to the round's summary.
#pragma once

#include "base/device/device.h"
#include "base/parallel.h"
#include "objective/gradient_pass.h"

// Each range of such a loop takes a lock, so the loop has only two ranges for each thread.
static inline int64_t summary_grain(const device *dev, int64_t count, int64_t least) {
    return max_i64(least, divide_up(count, 2 * (int64_t)dev->threads));
}

static inline void add_to_summary(const gradient_pass *pass, gradient_summary part) {
    parallel_lock();
    summary_merge(pass->summary, part);
    parallel_unlock();
}
