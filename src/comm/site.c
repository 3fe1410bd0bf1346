// Finds out where this process runs: its host, its cores and the GPUs that it sees.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "comm/topology.h"

static void find_cpus(site *mine) {
    mine->node_cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
    if (sched_getaffinity(0, sizeof mine->cpus, &mine->cpus)) // more than a cpu_set_t holds
        memset(&mine->cpus, 0xff, sizeof mine->cpus);
    // Under OMP_PROC_BIND, OpenMP has already narrowed this thread to the first of its places.
    for (int place = 0; place < omp_get_num_places(); place++) {
        int cpus[CPU_SETSIZE];
        const int count = omp_get_place_num_procs(place);
        if (count > CPU_SETSIZE) continue;
        omp_get_place_proc_ids(place, cpus);
        for (int i = 0; i < count; i++) CPU_SET(cpus[i], &mine->cpus);
    }
}

// The lowest hardware thread of the core that `cpu` is on.
static long core_of(int cpu) {
    char path[96], list[32];
    (void)snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list",
                   cpu);
    FILE *file = fopen(path, "re");
    if (!file) return cpu;
    const long core = fgets(list, sizeof list, file) ? strtol(list, NULL, 10) : cpu;
    (void)fclose(file);
    return core;
}

static bool on_one_core(const cpu_set_t *cpus) {
    long first = -1;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, cpus)) continue;
        const long core = core_of(cpu);
        if (first >= 0 && core != first) return false;
        first = core;
    }
    return true;
}

stave_status site_describe(const stave_options *options, int size, site *mine) {
    memset(mine, 0, sizeof *mine);
    (void)gethostname(mine->host, sizeof mine->host - 1);
    const char *nccl_host = getenv("NCCL_HOSTID");
    if (nccl_host) (void)snprintf(mine->nccl_host, sizeof mine->nccl_host, "%s", nccl_host);
    mine->device = (device_wish)options->device;
    mine->transport = (transport_wish)options->comm;
    mine->threads = (int)options->threads;
    const char *omp_threads = getenv("OMP_NUM_THREADS");
    if (!mine->threads && omp_threads && *omp_threads) mine->threads = omp_get_max_threads();
    find_cpus(mine);
    mine->one_core = on_one_core(&mine->cpus);

    if (mine->device == WANT_CPU) return STAVE_OK;
    bool unusable;
    mine->gpus = (int)min_i64(gpu_count(&unusable), size == 1 ? 1 : MAX_VISIBLE_GPUS);
    mine->driver_unusable = unusable;
    if (!mine->gpus) (void)snprintf(mine->no_gpu, sizeof mine->no_gpu, "%s", status_message());
    for (int ordinal = 0; ordinal < mine->gpus; ordinal++)
        TRY(gpu_identify(ordinal, &mine->identities[ordinal]));
    return STAVE_OK;
}
