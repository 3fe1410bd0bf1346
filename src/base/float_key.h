// Maps a float to an unsigned integer that sorts as the float does, and back.
#pragma once

#include "base/arithmetic.h"

// `value` must not be NaN.
SHARED uint32_t ordered_key(float value) {
    const uint32_t bits = float_bits(value);
    return bits >> 31 ? ~bits : bits | 0x80000000U;
}

SHARED float key_value(uint32_t key) {
    return float_from_bits(key >> 31 ? key & 0x7fffffffU : ~key);
}
