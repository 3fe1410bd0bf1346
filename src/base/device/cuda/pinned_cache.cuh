// Keeps a bounded amount of released pinned memory for the process's next allocations. CUDA takes
// longer to pin a buffer than a table of millions of rows takes to pass through it.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

// These stand in for cudaMallocHost() and cudaFreeHost(), on the current GPU, which is `ordinal`.
cudaError_t pinned_allocate(int ordinal, size_t bytes, void **memory);
// No queued work may still use the memory. `bytes` is the size that was asked for.
cudaError_t pinned_release(int ordinal, size_t bytes, void *memory);
