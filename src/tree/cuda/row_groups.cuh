// Passes over the rows in which a thread takes a group of eight adjacent rows. A group's node IDs
// are then one or two wide loads, and its bits of a bit vector are one byte.
#pragma once

#include "tree/cuda/ops.cuh"

constexpr int GROUP_ROWS = 8;
static_assert(GROUP_ROWS == THREAD_ROWS && PADDING_ROWS % GROUP_ROWS == 0);

// One number of 16 or 32 bits for each row of a group.
template <typename Number> struct alignas(16) row_group {
    static constexpr bool HALVES = sizeof(Number) == 2;
    uint32_t words[HALVES ? GROUP_ROWS / 2 : GROUP_ROWS];

    __device__ uint32_t operator[](int step) const {
        return !HALVES ? words[step] : step % 2 ? words[step / 2] >> 16 : words[step / 2] & 0xffff;
    }

    static __device__ row_group of(const uint32_t (&numbers)[GROUP_ROWS]) {
        row_group group;
#pragma unroll
        for (int step = 0; step < GROUP_ROWS; step += 1 + HALVES)
            group.words[step >> HALVES] =
                HALVES ? __byte_perm(numbers[step], numbers[step + HALVES], 0x5410) : numbers[step];
        return group;
    }
};

template <typename Number>
__device__ row_group<Number> &group_at(Number *numbers, uint32_t first_row) {
    return *reinterpret_cast<row_group<Number> *>(numbers + first_row);
}

// The node IDs of the block's tree. `Id` must be of node_id_bytes().
template <typename Id> __device__ Id *tree_node_ids(const row_state &rows) {
    return static_cast<Id *>(rows.node_ids) + blockIdx.y * padded_rows(&rows);
}

// A bit for each row of the group that is in the table.
inline __device__ uint32_t present_rows(const row_state &rows, uint32_t first_row) {
    const uint32_t count = uint32_t(rows.count);
    return (1U << min(count - min(first_row, count), GROUP_ROWS)) - 1;
}

inline __device__ uint8_t &group_bits(uint32_t *bits, uint32_t first_row) {
    return reinterpret_cast<uint8_t *>(bits)[first_row / GROUP_ROWS];
}

// A bit for each row of the group that is in the table and not idle.
inline __device__ uint32_t active_rows(const row_state &rows, uint32_t first_row) {
    const uint32_t present = present_rows(rows, first_row);
    return present && rows.some_idle
               ? present & group_bits(active_bits(&rows, blockIdx.y), first_row)
               : present;
}

// Calls `visit(first_row, ids)` for the thread's group in each of the block's chunks. The next
// chunk's IDs are on their way meanwhile. Rows past the end have arbitrary IDs.
template <typename Id, typename Visit>
__device__ void for_each_group(const row_state &rows, Visit visit) {
    Id *ids = tree_node_ids<Id>(rows);
    const uint32_t count = uint32_t(rows.count), own = threadIdx.x * GROUP_ROWS;
    row_group<Id> coming = {};
    if (const uint32_t first = blockIdx.x * CHUNK_ROWS + own; first < count)
        coming = group_at(ids, first);
    FOR_EACH_CHUNK (rows) {
        const row_group<Id> present = coming;
        if (const uint32_t next = first_row + gridDim.x * CHUNK_ROWS + own; next < count)
            coming = group_at(ids, next);
        visit(first_row + own, present);
    }
}
