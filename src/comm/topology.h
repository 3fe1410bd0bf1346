// Chooses each rank's device and number of threads, and the job's transport (NCCL or MPI). The
// choice depends only on the ranks' descriptions of themselves, so every rank makes the same one.
#pragma once

#include <sched.h>

#include "comm/rank_description.h"
#include "options/options.h"

enum { MAX_VISIBLE_GPUS = 64 };

// The hardware that a rank can use, and the options that it was given. Ranks with the same host
// name are on one node.
BEGIN_UNPADDED
typedef struct {
    char host[HOST_NAME_BYTES];
    char nccl_host[HOST_NAME_BYTES]; // NCCL_HOSTID, or empty
    device_option device;
    transport_option transport;
    int threads; // 0 for a share of `cpus`

    int gpus;
    gpu_identity identities[MAX_VISIBLE_GPUS]; // by ordinal
    char no_gpu[196];                          // why `gpus` is 0
    int driver_unusable; // whether that is a driver which is installed but does not work

    cpu_set_t cpus; // the hardware threads that it may run on
    int one_core;   // whether they all belong to one core
    int node_cpus;  // hardware threads of the whole node
} site;
END_UNPADDED

typedef struct {
    device_kind kind;
    int ordinal;
    int sharers; // ranks on this GPU, or CPU ranks on this node
    int threads;
} placement;

typedef enum { TRANSPORT_NONE, TRANSPORT_MPI, TRANSPORT_NCCL } transport_kind;

// `sites` and `placements` have one item a rank.
stave_status topology_place(const site *sites, int size, placement *placements);
stave_status topology_transport(const site *sites, const placement *placements, int size,
                                transport_kind *transport);
// The first CPU rank that is bound to one core while its node has cores that no rank uses, or -1.
int topology_confined_rank(const site *sites, const placement *placements, int size);

// Describes this process, as one of `size` ranks. It leaves CUDA alone if the options want the CPU.
stave_status site_describe(const stave_options *options, int size, site *mine);
