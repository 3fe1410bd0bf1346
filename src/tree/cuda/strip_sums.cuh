// Summing some rows of a strip of 2-bit columns on the GPU's tensor cores.
//
// The sums are an integer matrix product. One factor has a bit of each cell, and is called a bit
// plane. The other has five bytes for each row: two of its hessian, two of its gradient, and a 1
// that counts it. The products for the cells' low bits, for their high bits and for both bits
// together give the sums of bins 1 to 3.
//
// A block takes 32 rows at a step, and a warp takes 128 of the strip's columns.
#pragma once

#include "tree/cuda/tensor_core.cuh"
#include "tree/schedule.h"
#include "tree/two_bit.h"

// Offsets within a strip are small, and 32-bit arithmetic spares registers.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)

constexpr int WARPS = STRIP_WARPS, THREADS = WARPS * WARP;
constexpr int LANE_COLUMNS = 16; // the cells in a 32-bit word
constexpr int STEP_ROWS = WARP;
constexpr int STAGES = 4; // steps whose rows are in shared memory, or on their way there
// The padding puts the four rows that a warp reads at once in different banks.
constexpr int ROW_WORDS = STRIP_BYTES / 4 + 8;
static_assert(STRIP_COLUMNS == WARPS * 8 * LANE_COLUMNS, "four lanes share a word of each row");

// The product takes unsigned bytes, so this is added to a digit of the gradient.
constexpr uint32_t GRADIENT_BIAS = 1U << (GRADIENT_DIGIT_BITS - 1);

enum { LOW_BIT, HIGH_BIT, BOTH_BITS, BIT_PLANES };
enum { HESSIAN, GRADIENT, COUNT, QUANTITIES }; // each has two of the product's eight columns

struct alignas(16) staged_rows {
    uint32_t cells[STEP_ROWS][ROW_WORDS];
    uint2 row_bytes[WARP]; // the second factor, as each lane needs it
};

using plane_sums = uint32_t[BIT_PLANES][QUANTITIES];

union strip_memory {
    staged_rows stages[STAGES];
    plane_sums columns[STRIP_COLUMNS];
};

// At most DIGIT_SUM_ROWS of a task's rows, and one digit of their gradients.
struct strip_pass {
    strip_view strip;
    row_range rows;
    const listed_row *list; // NULL at a root that has every row
    const uint32_t *words;  // of that digit
    int digit;
};

// The lane's row of a step. The last row is repeated past the end.
inline __device__ listed_row fetch_row(const strip_pass &pass, uint32_t step) {
    const uint32_t at =
        min(pass.rows.begin + step * STEP_ROWS + threadIdx.x % WARP, pass.rows.end - 1);
    return pass.list ? pass.list[at] : listed_row{at, pass.words[at]};
}

// Starts to copy a step's cells, eight threads to a row. Warp w writes byte w of each row's word,
// and byte 4 + w, which is the count or unused. A row past the end gets zeros, and adds nothing.
inline __device__ void stage_rows(const strip_pass &pass, uint32_t step, listed_row own,
                                  staged_rows &out) {
    const uint32_t lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, offset = lane % 8 * 16;
#pragma unroll
    for (uint32_t half = 0; half < 2; half++) {
        const uint32_t place = threadIdx.x / 8 + half * (STEP_ROWS / 2);
        const uint64_t row = __shfl_sync(ALL_LANES, own.row, int(place));
        if (offset < uint32_t(pass.strip.row_bytes))
            start_copy_16(&out.cells[place][offset / 4],
                          pass.strip.cells + row * uint32_t(pass.strip.row_bytes) + offset);
    }
    const bool present = pass.rows.begin + step * STEP_ROWS + lane < pass.rows.end;
    const uint32_t word =
        (pass.digit ? pass.words[own.row] : own.word) + (GRADIENT_BIAS << GRADIENT_DIGIT_BITS);
    uint8_t *bytes = reinterpret_cast<uint8_t *>(&out.row_bytes[warp * 4 + lane % 4]) + lane / 4;
    bytes[0] = present ? uint8_t(word >> 8 * warp) : 0;
    bytes[sizeof out.row_bytes / 2] = present && !warp;
}

// Four rows' words become four words that each have one byte of every row.
inline __device__ void transpose_bytes(uint32_t *words) {
    const uint32_t a = __byte_perm(words[0], words[1], 0x5140);
    const uint32_t b = __byte_perm(words[0], words[1], 0x7362);
    const uint32_t c = __byte_perm(words[2], words[3], 0x5140);
    const uint32_t d = __byte_perm(words[2], words[3], 0x7362);
    words[0] = __byte_perm(a, c, 0x5410);
    words[1] = __byte_perm(a, c, 0x7632);
    words[2] = __byte_perm(b, d, 0x5410);
    words[3] = __byte_perm(b, d, 0x7632);
}

// A lane's part of the products: one quantity of 16 columns. A cell's bit is masked where it lies
// in its byte, so its sums are too large by a power of two, which write() removes.
//
// Without MISSING, every cell has a bit set. The third plane then follows from the other two and
// the sum of all rows, which saves a third of the products.
template <bool MISSING> struct lane_sums {
    static constexpr int PLANES = MISSING ? BIT_PLANES : BOTH_BITS;
    int of_pairs[LANE_COLUMNS / 2][PLANES][4] = {}, of_all[4] = {};

    __device__ void add(const staged_rows &staged) {
        constexpr uint32_t ONES = 0x01010101U;
        const uint2 factor = staged.row_bytes[threadIdx.x % WARP];
        uint32_t words[8];
#pragma unroll
        for (int i = 0; i < 8; i++)
            words[i] = staged.cells[threadIdx.x % 4 + 4 * i][threadIdx.x / 4];
        transpose_bytes(words);
        transpose_bytes(words + 4);
#pragma unroll
        for (int pair = 0; pair < LANE_COLUMNS / 2; pair++)
#pragma unroll
            for (int plane = 0; plane < PLANES; plane++) {
                const uint32_t mask = ONES << (pair % 2 * 4 + (plane == HIGH_BIT));
                uint32_t x = words[pair / 2], y = words[4 + pair / 2];
                if (plane == BOTH_BITS) {
                    x &= x >> 1;
                    y &= y >> 1;
                }
                multiply_bytes(of_pairs[pair][plane],
                               {x & mask, x & mask << 2, y & mask, y & mask << 2}, factor);
            }
        if (!MISSING) multiply_bytes(of_all, {ONES, ONES, ONES, ONES}, factor);
    }

    static __device__ uint32_t join_bytes(const int *sums, int shift) {
        return (uint32_t(sums[0]) >> shift) + (uint32_t(sums[1]) >> shift << 8);
    }

    __device__ void write(plane_sums *columns) const {
        const uint32_t quantity = threadIdx.x % 4;
        if (quantity >= QUANTITIES) return;
#pragma unroll
        for (int c = 0; c < LANE_COLUMNS; c++) {
            plane_sums &out = columns[threadIdx.x / 4 * LANE_COLUMNS + c];
            uint32_t both = 0U - join_bytes(of_all, 0);
#pragma unroll
            for (int plane = 0; plane < PLANES; plane++)
                both += out[plane][quantity] =
                    join_bytes(of_pairs[c / 2][plane] + c % 2 * 2, c % 4 * 2 + (plane == HIGH_BIT));
            if (!MISSING) out[BOTH_BITS][quantity] = both;
        }
    }
};

// Leaves the sums of a pass in `memory.columns`. Row numbers are fetched a step before their cells.
template <bool MISSING> __device__ void sum_rows(const strip_pass &pass, strip_memory &memory) {
    const uint32_t steps = (pass.rows.end - pass.rows.begin + STEP_ROWS - 1) / STEP_ROWS;
    listed_row coming = fetch_row(pass, 0);
    const auto stage = [&](uint32_t step) {
        if (step < steps) stage_rows(pass, step, coming, memory.stages[step % STAGES]);
        end_copy_group();
        coming = fetch_row(pass, step + 1);
    };
    __syncthreads(); // all have read the previous pass's sums
    for (uint32_t step = 0; step < STAGES - 1; step++) stage(step);
    lane_sums<MISSING> own;
#pragma unroll 1
    for (uint32_t step = 0; step < steps; step++) {
        wait_for_copy_groups<STAGES - 2>();
        __syncthreads();
        stage(step + STAGES - 1);
        own.add(memory.stages[step % STAGES]);
    }
    __syncthreads();
    own.write(memory.columns);
    __syncthreads();
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
