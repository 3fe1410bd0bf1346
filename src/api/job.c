// The public functions for jobs.
#include <stdlib.h>

#include "api/checks.h"
#include "base/memory.h"
#include "comm/launcher.h"
#include "comm/message/threads.h"
#include "data/read/parquet/engine.h"
#include "federated/job.h"
#include "federated/link/session.h"
#include "federated/serve/predict.h"

// Collective. Makes the job's links, if the options ask for any. A failure closes the job.
static stave_status open_links(const stave_options *options, stave_job **job) {
    const stave_status status = comm_announce(*job, session_open(*job, options));
    if (!status) {
        serving_attach(*job);
        return STAVE_OK;
    }
    const failure_record cause = *status_latest();
    stave_job_close(*job);
    *job = NULL;
    status_restore(&cause);
    return status;
}

stave_status stave_job_open(const stave_options *options, stave_job **job) {
    NEED(job);
    *job = NULL;
    NEED(options);
    KEEP_CALLERS_GPU(options->device != WANT_CPU);
    TRY(comm_open(options, job));
    TRY(federated_start(job, options));
    return open_links(options, job);
}

stave_status stave_job_open_on(const void *communicator, const stave_options *options,
                               stave_job **job) {
    NEED(job);
    *job = NULL;
    NEED(options);
    KEEP_CALLERS_GPU(options->device != WANT_CPU);
    TRY(comm_open_on(communicator, options, job));
    TRY(federated_start(job, options));
    return open_links(options, job);
}

stave_status stave_thread_group_create(int ranks, stave_thread_group **group) {
    NEED(group);
    *group = NULL;
    return thread_group_create(ranks, group);
}

void stave_thread_group_free(stave_thread_group *group) {
    thread_group_free(group);
}

stave_status stave_job_open_thread(stave_thread_group *group, int rank,
                                   const stave_options *options, stave_job **job) {
    NEED(job);
    *job = NULL;
    NEED(group);
    NEED(options);
    KEEP_CALLERS_GPU(options->device != WANT_CPU);
    TRY(comm_open_thread(group, rank, options, job));
    TRY(federated_start(job, options));
    return open_links(options, job);
}

stave_status stave_set_duckdb(const char *path) {
    NEED(path);
    return engine_set_library(path);
}

stave_status stave_launcher_join(void) {
    return launcher_join();
}

int stave_launcher_mixes_commands(void) {
    return launcher_mixes_commands();
}

int stave_job_rank(const stave_job *job) {
    return job ? comm_rank(job) : 0;
}

int stave_job_ranks(const stave_job *job) {
    return job ? comm_size(job) : 0;
}

void stave_job_close(stave_job *job) {
    if (!job) return;
    USE_DEVICE(comm_device(job));
    session_close(job);
    comm_close(job);
}

void stave_job_on_warning(stave_job *job, stave_warning_fn receive, void *context) {
    if (job) comm_on_warning(job, receive, context);
}

stave_status stave_job_agree(stave_job *job, stave_status status, const char *message) {
    NEED(job);
    if (status) status_set_message("%s", message ? message : "the caller failed");
    return comm_announce(job, comm_agree(job, status));
}

stave_status stave_job_any(stave_job *job, int flag, int *any) {
    NEED(job);
    NEED_ON(job, any);
    int64_t highest = flag != 0;
    const stave_status status = comm_max_host(job, &highest, 1);
    *any = (int)highest;
    return comm_announce(job, status);
}

stave_status stave_job_compare(stave_job *job, const char *name, int64_t value) {
    NEED(job);
    NEED_ON(job, name);
    int64_t first = value;
    stave_status status = comm_broadcast(job, &first, sizeof first, 0);
    if (status) return comm_announce(job, status);
    if (first != value)
        status = FAIL(STAVE_ERROR_USAGE,
                      "the ranks must agree on %s, but it is %lld on rank 0 and %lld on rank %d",
                      name, (long long)first, (long long)value, comm_rank(job));
    return comm_announce(job, comm_agree(job, status));
}

stave_status stave_job_placement(const stave_job *job, int rank, stave_placement *placement) {
    NEED(job);
    NEED(placement);
    if (rank < 0 || rank >= comm_size(job))
        return FAIL(STAVE_ERROR_USAGE, "there is no rank %d in a job of %d", rank, comm_size(job));
    const rank_description *place = comm_describe(job, rank);
    const bool gpu = place->kind == DEVICE_CUDA;
    *placement = (stave_placement){.host = place->host,
                                   .device = gpu ? "cuda" : "cpu",
                                   .device_name = place->device,
                                   .ordinal = gpu ? place->ordinal : -1,
                                   .threads = place->threads};
    return STAVE_OK;
}

const char *stave_job_transport(const stave_job *job) {
    return job ? comm_transport(job) : "none";
}

static stave_traffic traffic_of(const comm *ranks, traffic_kind kind) {
    const traffic counted = comm_traffic(ranks, kind);
    return (stave_traffic){.calls = counted.calls, .bytes = counted.bytes};
}

_Static_assert(sizeof(stave_usage) == 16 * sizeof(int64_t), "it has no padding");

// Collective.
static stave_status gather_usage(stave_job *job, stave_usage *usage) {
    const device *dev = comm_device(job);
    const stave_usage mine = {.setup = traffic_of(job, TRAFFIC_SETUP),
                              .splits = traffic_of(job, TRAFFIC_SPLITS),
                              .bits = traffic_of(job, TRAFFIC_BITS),
                              .gradients = traffic_of(job, TRAFFIC_GRADIENTS),
                              .peak_host_bytes = host_peak_bytes(),
                              .peak_device_bytes = dev->kind == DEVICE_CUDA ? dev->peak_bytes : 0};
    return comm_allgather(job, UNPADDED(&mine), sizeof mine, usage);
}

stave_status stave_job_usage(stave_job *job, stave_usage *usage) {
    NEED(job);
    int64_t wanted = usage != NULL;
    stave_usage *unwanted = NULL;
    stave_status status = comm_max_host(job, &wanted, 1);
    if (!status && wanted && !usage) status = ALLOCATE(unwanted, comm_size(job));
    if (!status && wanted) status = gather_usage(job, usage ? usage : unwanted);
    free(unwanted);
    return comm_announce(job, status);
}
