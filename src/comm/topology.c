// Assigns GPUs and CPU threads to the ranks, and chooses between NCCL and MPI.
#include "comm/topology.h"

#include <string.h>

static bool same_node(const site *a, const site *b) {
    return strcmp(a->host, b->host) == 0;
}

// GPUs are told apart by UUID, since an ordinal means something else in each process.
static bool is_on_gpu(const site *where, const placement *place, const uint8_t *uuid) {
    return place->kind == DEVICE_CUDA &&
           memcmp(where->identities[place->ordinal].uuid, uuid, GPU_UUID_BYTES) == 0;
}

// Whether two ranks are on one GPU, or on two MIG slices of one card. NCCL refuses both.
static bool share_a_card(const site *sites, const placement *placements, int rank, int other) {
    if (placements[rank].kind != DEVICE_CUDA || placements[other].kind != DEVICE_CUDA) return false;
    const gpu_identity *a = &sites[rank].identities[placements[rank].ordinal];
    const gpu_identity *b = &sites[other].identities[placements[other].ordinal];
    return is_on_gpu(&sites[other], &placements[other], a->uuid) ||
           (a->pci_domain == b->pci_domain && a->pci_bus == b->pci_bus &&
            a->pci_device == b->pci_device && same_node(&sites[rank], &sites[other]));
}

static int ranks_on_gpu(const site *sites, const placement *placements, int size,
                        const uint8_t *uuid) {
    int count = 0;
    for (int rank = 0; rank < size; rank++)
        count += is_on_gpu(&sites[rank], &placements[rank], uuid);
    return count;
}

// The first of the least used cards that `mine` sees. Where all of a node's ranks see the same
// cards, that is the rank's index on the node, modulo the number of cards.
static int least_used_gpu(const site *sites, const placement *placements, int size,
                          const site *mine) {
    int best = 0, fewest = size;
    for (int ordinal = 0; ordinal < mine->gpus && fewest; ordinal++) {
        const int count = ranks_on_gpu(sites, placements, size, mine->identities[ordinal].uuid);
        if (count < fewest) {
            best = ordinal;
            fewest = count;
        }
    }
    return best;
}

static int count_sharers(const site *sites, const placement *placements, int size, int rank) {
    if (placements[rank].kind == DEVICE_CUDA)
        return ranks_on_gpu(sites, placements, size,
                            sites[rank].identities[placements[rank].ordinal].uuid);
    int count = 0;
    for (int other = 0; other < size; other++)
        count += placements[other].kind == DEVICE_CPU && same_node(&sites[rank], &sites[other]);
    return count;
}

static int count_threads(const site *sites, int size, const site *mine) {
    if (mine->threads) return mine->threads;
    int competing_ranks = 0;
    for (int rank = 0; rank < size; rank++) {
        if (!same_node(mine, &sites[rank])) continue;
        cpu_set_t both;
        CPU_AND(&both, &mine->cpus, &sites[rank].cpus);
        competing_ranks += CPU_COUNT(&both) > 0;
    }
    return (int)max_i64(1, CPU_COUNT(&mine->cpus) / max_i64(competing_ranks, 1));
}

static stave_status refuse_no_gpu(const site *sites, int size, int rank, const char *request) {
    if (size == 1)
        return FAIL(STAVE_ERROR_DEVICE, "%s, but there is no GPU: %s", request, sites[rank].no_gpu);
    return FAIL(STAVE_ERROR_DEVICE, "%s, but rank %d on %s has no GPU: %s", request, rank,
                sites[rank].host, sites[rank].no_gpu);
}

stave_status topology_place(const site *sites, int size, placement *placements) {
    for (int rank = 0; rank < size; rank++) {
        if (sites[rank].device == WANT_CUDA && !sites[rank].gpus)
            return refuse_no_gpu(sites, size, rank, "device is cuda");
        placements[rank] = (placement){.kind = DEVICE_CPU};
    }
    // Ranks that see fewer cards choose first, so that no rank takes another's only one.
    for (int gpus = 1; gpus <= MAX_VISIBLE_GPUS; gpus++) {
        for (int rank = 0; rank < size; rank++) {
            if (sites[rank].gpus != gpus || sites[rank].device == WANT_CPU) continue;
            placements[rank].ordinal = least_used_gpu(sites, placements, size, &sites[rank]);
            placements[rank].kind = DEVICE_CUDA;
        }
    }
    for (int rank = 0; rank < size; rank++) {
        placements[rank].sharers = count_sharers(sites, placements, size, rank);
        placements[rank].threads = count_threads(sites, size, &sites[rank]);
    }
    return STAVE_OK;
}

// NCCL refuses two ranks on one card, unless NCCL_HOSTID tells it that they are on different hosts.
static stave_status check_nccl(const site *sites, const placement *placements, int size, int rank) {
    const site *mine = &sites[rank];
    if (mine->device == WANT_CPU)
        return FAIL(STAVE_ERROR_USAGE,
                    "comm is nccl, which needs a GPU on every rank, but rank %d's device is cpu",
                    rank);
    if (placements[rank].kind == DEVICE_CPU)
        return refuse_no_gpu(sites, size, rank, "comm is nccl");
    for (int other = 0; other < rank; other++) {
        if (share_a_card(sites, placements, rank, other) &&
            strcmp(sites[other].nccl_host, mine->nccl_host) == 0)
            return FAIL(
                STAVE_ERROR_USAGE,
                "comm is nccl, which needs a whole GPU for each rank, but ranks %d and %d share "
                "one on %s; start fewer ranks there, or set comm to mpi",
                other, rank, mine->host);
    }
    return STAVE_OK;
}

stave_status topology_transport(const site *sites, const placement *placements, int size,
                                transport_kind *transport) {
    static const char *const names[] = {
        [WANT_ANY_TRANSPORT] = "auto", [WANT_MPI] = "mpi", [WANT_NCCL] = "nccl"};
    const transport_option request = sites[0].transport;
    bool own_cards = true;
    for (int rank = 0; rank < size; rank++) {
        if (sites[rank].transport != request)
            return FAIL(STAVE_ERROR_USAGE, "comm is %s on rank 0 but %s on rank %d", names[request],
                        names[sites[rank].transport], rank);
        own_cards &= placements[rank].kind == DEVICE_CUDA;
        for (int other = 0; own_cards && other < rank; other++)
            own_cards = !share_a_card(sites, placements, rank, other);
    }
    for (int rank = 0; rank < size && request == WANT_NCCL; rank++)
        TRY(check_nccl(sites, placements, size, rank));
    const bool nccl = request == WANT_NCCL || (request == WANT_ANY_TRANSPORT && own_cards);
    *transport = size == 1 ? TRANSPORT_NONE : nccl ? TRANSPORT_NCCL : TRANSPORT_MPI;
    return STAVE_OK;
}

int topology_confined_rank(const site *sites, const placement *placements, int size) {
    for (int rank = 0; rank < size; rank++) {
        const site *mine = &sites[rank];
        if (placements[rank].kind != DEVICE_CPU || !mine->one_core || mine->threads == 1) continue;
        cpu_set_t used = mine->cpus;
        for (int other = 0; other < size; other++)
            if (same_node(mine, &sites[other])) CPU_OR(&used, &used, &sites[other].cpus);
        if (CPU_COUNT(&used) < mine->node_cpus) return rank;
    }
    return -1;
}
