// The released pinned memory that the process keeps.
#include "base/device/cuda/pinned_cache.cuh"

#include <algorithm>
#include <mutex>

#include "base/device/gpu_driver.h"

constexpr int MOST_BLOCKS = 256;
constexpr size_t MOST_BYTES = size_t(64) << 20; // of all the blocks
constexpr size_t SMALLEST_BLOCK = 4096, LARGEST_BLOCK = MOST_BYTES / 4;

struct pinned_block {
    void *memory;
    size_t bytes;
    int ordinal;
    uint64_t id;
};

// No CUDA function is called with the lock held, since one may wait for another thread's work.
static std::mutex blocks_lock;
static pinned_block blocks[MOST_BLOCKS]; // the oldest first
static int block_count;
static size_t kept_bytes;

// Sizes are powers of two, so that tables of other shapes can reuse the blocks.
static size_t block_bytes(size_t bytes) {
    size_t rounded = SMALLEST_BLOCK;
    while (rounded < bytes) rounded *= 2;
    return rounded;
}

// cudaDeviceReset() frees a block, and its address may then become someone else's.
static bool still_exists(const pinned_block &block) {
    return block.id && gpu_allocation_id(block.memory) == block.id;
}

// The caller holds the lock.
static pinned_block remove_block(pinned_block *block) {
    const pinned_block removed = *block;
    std::copy(block + 1, blocks + block_count, block);
    block_count--;
    kept_bytes -= removed.bytes;
    return removed;
}

// Returns zeros if there is no such block.
static pinned_block take(int ordinal, size_t bytes) {
    const std::scoped_lock turn(blocks_lock);
    for (int i = block_count - 1; i >= 0; i--)
        if (blocks[i].ordinal == ordinal && blocks[i].bytes == bytes)
            return remove_block(&blocks[i]);
    return {};
}

// Keeps the block and returns zeros if there is room. Otherwise it removes and returns the oldest
// block of the same GPU, or else returns this one. Freeing another GPU's block could wait for that
// GPU, while it waits for this rank in an allreduce.
static pinned_block keep_or_evict(const pinned_block &block) {
    const std::scoped_lock turn(blocks_lock);
    if (block_count == MOST_BLOCKS || kept_bytes + block.bytes > MOST_BYTES) {
        for (int i = 0; i < block_count; i++)
            if (blocks[i].ordinal == block.ordinal) return remove_block(&blocks[i]);
        return block;
    }
    blocks[block_count++] = block;
    kept_bytes += block.bytes;
    return {};
}

cudaError_t pinned_allocate(int ordinal, size_t bytes, void **memory) {
    if (bytes > LARGEST_BLOCK) return cudaMallocHost(memory, bytes);
    const pinned_block kept = take(ordinal, block_bytes(bytes));
    *memory = kept.memory;
    return still_exists(kept) ? cudaSuccess : cudaMallocHost(memory, block_bytes(bytes));
}

cudaError_t pinned_release(int ordinal, size_t bytes, void *memory) {
    const uint64_t id = bytes > LARGEST_BLOCK ? 0 : gpu_allocation_id(memory);
    if (!id) return cudaFreeHost(memory);
    for (;;) {
        const pinned_block evicted = keep_or_evict({memory, block_bytes(bytes), ordinal, id});
        if (!evicted.memory) return cudaSuccess;
        if (evicted.id == id) return cudaFreeHost(memory);
        if (!still_exists(evicted)) continue;
        if (const cudaError_t error = cudaFreeHost(evicted.memory)) return error;
    }
}
