// Random encryptions of zero: the fixed base h^n to secret exponents, from a table of its powers.
//
// An exponent is cut into digits. The table holds each digit's power for each place, so a power
// takes one product a digit and no squaring.
#pragma once

#include "federated/paillier/ring.h"

typedef struct {
    const ring *r;
    int digit_bits, digits;
    char *numbers; // [2^digit_bits][digits], device memory
} power_table;

// Builds the table, which starts zeroed, unless it is ready. `uses` counts the powers asked for so
// far. The CPU starts with short digits, and builds a larger table when enough use repays it.
stave_status power_table_prepare(power_table *table, const ring *r, mpz_srcptr h, mpz_srcptr n,
                                 int exponent_bits, int64_t uses);
void power_table_close(power_table *table);

// The most exponents to draw at once.
int64_t power_table_batch(const power_table *table);
// Draws secret exponents, and returns their digits on the device.
const uint16_t *power_table_draw(const power_table *table, int64_t count);
void power_table_raise(const power_table *table, char *to, const uint16_t *digits, int64_t count);

// Fills numbers[powers][count] with the powers of its second row, from the 0th on.
stave_status fill_powers(const ring *r, char *numbers, int64_t count, int powers);
