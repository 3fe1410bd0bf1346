// Asks NVIDIA's driver which GPUs there are, and which one the calling thread has selected.
#pragma once

#include "base/status.h"

BEGIN_C

enum { GPU_UUID_BYTES = 16 };

// A GPU is a whole card or a MIG slice of one. Each slice has its own memory and its own UUID, and
// the slices of one card have the same address on the PCI bus.
BEGIN_UNPADDED
typedef struct {
    uint8_t uuid[GPU_UUID_BYTES];
    int32_t pci_domain, pci_bus, pci_device;
} gpu_identity;
END_UNPADDED

// The number of GPUs that this process sees. With none, status_message() says why, and `unusable`
// says whether the cause is a driver that is installed but does not work, such as one too old.
int gpu_count(bool *unusable);
stave_status gpu_identify(int ordinal, gpu_identity *identity);

// A number that no other allocation of this process has had, or 0 if CUDA does not know the
// address.
uint64_t gpu_allocation_id(const void *memory);

// The calling thread's current CUDA context, which stands for its current GPU, or NULL if it has
// selected none. Restoring NULL does nothing.
void *gpu_current_context(void);
void gpu_restore_context(void *const *context);

END_C
