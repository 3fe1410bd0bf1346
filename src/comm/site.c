// Finds out where this process runs: its host, its cores and the GPUs that it sees.
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fork.h"
#include "base/parallel.h"
#include "comm/topology.h"

static void find_cpus(site *mine) {
    mine->node_cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
    if (sched_getaffinity(0, sizeof mine->cpus, &mine->cpus)) // more than a cpu_set_t holds
        memset(&mine->cpus, 0xff, sizeof mine->cpus);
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

// OMP_NUM_THREADS is how job scripts and joblib limit every library's threads. It may be a list, of
// which the first number counts. This returns 0 if it gives none.
static int threads_in_environment(void) {
    const char *value = getenv("OMP_NUM_THREADS");
    return value ? (int)clamp_i64(strtol(value, NULL, 10), 0, MAX_THREADS) : 0;
}

// As gpu_count(). Even counting the GPUs starts CUDA, which a forked child then must not call.
static int count_usable_gpus(bool *unusable) {
    static atomic_int started_at = -1; // the fork_depth() of the process that found GPUs
    if (started_at >= 0 && started_at != fork_depth()) {
        *unusable = true;
        status_set_message(
            "this process was forked after its parent had started CUDA; " FORK_REMEDY);
        return 0;
    }
    const int count = gpu_count(unusable);
    if (count) started_at = fork_depth();
    if (*unusable && fork_depth()) // another library may have started it
        status_set_message(
            "%s; if the parent of this forked process had started CUDA, " FORK_REMEDY,
            status_message());
    return count;
}

stave_status site_describe(const stave_options *options, int size, site *mine) {
    memset(mine, 0, sizeof *mine);
    (void)gethostname(mine->host, sizeof mine->host - 1);
    const char *nccl_host = getenv("NCCL_HOSTID");
    if (nccl_host) (void)snprintf(mine->nccl_host, sizeof mine->nccl_host, "%s", nccl_host);
    mine->device = (device_option)options->device;
    mine->transport = (transport_option)options->comm;
    mine->threads = options->threads ? (int)options->threads : threads_in_environment();
    find_cpus(mine);
    mine->one_core = on_one_core(&mine->cpus);

    if (mine->device == WANT_CPU) return STAVE_OK;
    bool unusable;
    mine->gpus = (int)min_i64(count_usable_gpus(&unusable), size == 1 ? 1 : MAX_VISIBLE_GPUS);
    mine->driver_unusable = unusable;
    if (!mine->gpus) (void)snprintf(mine->no_gpu, sizeof mine->no_gpu, "%s", status_message());
    for (int ordinal = 0; ordinal < mine->gpus; ordinal++)
        TRY(gpu_identify(ordinal, &mine->identities[ordinal]));
    return STAVE_OK;
}
