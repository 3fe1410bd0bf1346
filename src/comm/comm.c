// Opening and closing a job, and what can be asked of it.
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "comm/job.h"

// ---- Joining the other ranks ----

// A failure takes up to four periods of grace to end a job, and all must fit within the timeout.
static void set_deadlines(comm *ranks, double timeout) {
    ranks->grace = fmax(0.25, fmin(2, timeout / 8));
    ranks->guard.patience = fmax(0.5, timeout - 4 * ranks->grace);
}

static void end_nccl(void *link) {
    nccl_end(link);
}

static stave_status open_channels(comm *ranks, MPI_Comm group) {
    for (int i = 0; i < CHANNELS; i++) {
        MPI_Request request;
        TRY(job_finish(ranks, MPI_Comm_idup(group, &ranks->channels[i], &request), &request));
        TRY(mpi_status(MPI_Comm_set_errhandler(ranks->channels[i], MPI_ERRORS_RETURN)));
    }
    watch_connect(&ranks->guard, ranks->channels[CHANNEL_WATCH]);
    return STAVE_OK;
}

static stave_status join(comm *ranks, MPI_Comm group, double timeout) {
    TRY(mpi_status(MPI_Comm_rank(group, &ranks->rank)));
    TRY(mpi_status(MPI_Comm_size(group, &ranks->size)));
    world_count_job(1);
    ranks->guard.rank = ranks->rank;
    ranks->guard.size = ranks->size;
    ranks->guard.on_alarm = end_nccl;
    ranks->guard.context = &ranks->nccl;
    set_deadlines(ranks, timeout);
    TRY(open_channels(ranks, group));
    TRY(ALLOCATE(ranks->outgoing, PIECE_BYTES));
    TRY(ALLOCATE(ranks->incoming, PIECE_BYTES));
    TRY(ALLOCATE(ranks->counts, ranks->size));
    TRY(ALLOCATE(ranks->offsets, ranks->size));

    // One rank's heartbeats must suit another's patience, so all keep to the shortest timeout.
    int level;
    TRY(mpi_status(MPI_Query_thread(&level)));
    // Every release starts with these two numbers. The first has the release above its lowest bit,
    // where 0.1.0 has zeros.
    int64_t least[] = {2 * STAVE_VERSION_NUMBER + (level == MPI_THREAD_MULTIPLE),
                       (int64_t)fmin(timeout * 1e3, 1e15)};
    TRY(comm_min_host(ranks, least, 2));
    set_deadlines(ranks, (double)least[1] / 1e3);
    if (least[0] / 2 < STAVE_VERSION_NUMBER)
        return FAIL(STAVE_ERROR_COMM, "this rank runs Stave " STAVE_VERSION ", but another runs an "
                                      "older release; install the same one for every rank");
    return least[0] % 2 ? watch_start(&ranks->guard) : STAVE_OK;
}

// ---- Parties ----

static stave_status compare_modes(comm *ranks) {
    const int64_t command = ranks->size > 1 ? world_command() : 0;
    int64_t most[] = {ranks->federated, !ranks->federated, command, -command};
    TRY(comm_max_host(ranks, most, 4));
    ranks->many_commands = most[2] != -most[3];
    if (most[0] && most[1])
        return comm_agree(
            ranks, FAIL(STAVE_ERROR_USAGE, "some ranks were given --federated, and others not"));
    if (!ranks->federated || ranks->size > 1) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "--federated needs a rank for each party, as mpirun -np 2 gives");
}

static stave_status open_private(comm *ranks) {
    TRY(ALLOCATE(ranks->alone, 1));
    ranks->alone->size = 1;
    ranks->alone->dev = ranks->dev;
    ranks->alone->descriptions = &ranks->descriptions[ranks->rank];
    ranks->alone->whole = ranks;
    return STAVE_OK;
}

bool comm_is_federated(const comm *ranks) {
    return ranks->federated;
}

comm *comm_private(comm *ranks) {
    return ranks->alone ? ranks->alone : ranks;
}

comm *comm_public(comm *ranks) {
    return ranks->whole ? ranks->whole : ranks;
}

bool comm_has_one_command(const comm *ranks) {
    return !ranks->many_commands;
}

// ---- Choosing devices ----

static void hold_warnings(comm *ranks, const site *sites, const placement *places) {
    const int confined = topology_confined_rank(sites, places, ranks->size);
    if (confined >= 0)
        (void)snprintf(ranks->held[ranks->held_count++], MESSAGE_BYTES,
                       "rank %d is bound to one core while %s has idle ones; to use them, pass "
                       "--bind-to none to mpirun, or --cpus-per-task to srun",
                       confined, sites[confined].host);
    int without = -1, unusable = -1, gpu_ranks = 0;
    for (int rank = ranks->size - 1; rank >= 0; rank--) {
        gpu_ranks += places[rank].kind == DEVICE_CUDA;
        if (places[rank].kind == DEVICE_CPU && sites[rank].device != WANT_CPU) without = rank;
        if (sites[rank].driver_unusable) unusable = rank;
    }
    if (gpu_ranks && without >= 0)
        (void)snprintf(ranks->held[ranks->held_count++], MESSAGE_BYTES,
                       "rank %d on %s has no GPU (%s), so the ranks that have one will wait for it",
                       without, sites[without].host, sites[without].no_gpu);
    else if (unusable >= 0)
        (void)snprintf(ranks->held[ranks->held_count++], MESSAGE_BYTES,
                       "rank %d on %s runs on the CPU because CUDA cannot be used: %s", unusable,
                       sites[unusable].host, sites[unusable].no_gpu);
}

static stave_status place(comm *ranks, const stave_options *options, site *sites,
                          placement *places) {
    const int size = ranks->size;
    site mine;
    TRY(comm_agree(ranks, site_describe(options, size, &mine)));
    TRY(comm_allgather(ranks, UNPADDED(&mine), sizeof mine, sites));
    watch_name_host(&ranks->guard, sites[(ranks->rank + size - 1) % size].host);
    TRY(comm_agree(ranks, topology_place(sites, size, places)));
    TRY(comm_agree(ranks, topology_transport(sites, places, size, &ranks->transport)));
    if (ranks->rank == 0) hold_warnings(ranks, sites, places);

    const placement *here = &places[ranks->rank];
    TRY(comm_agree(ranks, device_open(here->kind, here->ordinal, here->threads, &ranks->dev)));
    ranks->dev->sharers = here->sharers;
    rank_description description = {
        .kind = here->kind, .ordinal = here->ordinal, .threads = here->threads};
    memcpy(description.host, mine.host, sizeof description.host);
    memcpy(description.device, ranks->dev->name, sizeof description.device);
    return comm_allgather(ranks, UNPADDED(&description), sizeof description, ranks->descriptions);
}

// `group` holds the job's ranks, which may be any communicator's, or is MPI_COMM_NULL for one.
static stave_status open_over(comm *ranks, MPI_Comm group, const stave_options *options) {
    if (group != MPI_COMM_NULL) TRY(join(ranks, group, options->timeout));
    TRY(compare_modes(ranks));
    site *sites = NULL;
    placement *places = NULL;
    stave_status status = ALLOCATE(ranks->descriptions, ranks->size);
    if (!status) status = ALLOCATE(sites, ranks->size);
    if (!status) status = ALLOCATE(places, ranks->size);
    if (!status) status = place(ranks, options, sites, places);
    free(sites);
    free(places);
    if (!status && ranks->federated) status = open_private(ranks);
    return status ? status : job_connect_devices(ranks);
}

static stave_status create(MPI_Comm group, const stave_options *options, comm **ranks) {
    if (group != MPI_COMM_NULL) TRY(job_check_mpi());
    comm *job;
    TRY(ALLOCATE(job, 1));
    job->size = 1;
    job->federated = options->federated;
    watch_init(&job->guard);
    pthread_mutex_init(&job->nccl.lock, NULL);
    const stave_status status = comm_announce(job, open_over(job, group, options));
    if (status) {
        comm_close(job);
        return status;
    }
    memset(job->accounts, 0, sizeof job->accounts);
    *ranks = job;
    return STAVE_OK;
}

stave_status comm_open(const stave_options *options, comm **ranks) {
    *ranks = NULL;
    job_forget_failure();
    MPI_Comm world;
    TRY(world_join(&world));
    return create(world, options, ranks);
}

stave_status comm_open_on(const void *communicator, const stave_options *options, comm **ranks) {
    *ranks = NULL;
    job_forget_failure();
    MPI_Comm group;
    TRY(world_adopt(communicator, &group));
    return create(group, options, ranks);
}

void comm_close(comm *ranks) {
    if (!ranks) return;
    const bool tidy = ranks->size == 1 || (!job_check_mpi() && job_leave(ranks));
    if (ranks->size > 1) world_count_job(-1);
    device_close(ranks->dev);
    free(ranks->descriptions);
    free(ranks->alone);
    if (!tidy) return; // MPI may yet write to what is left
    for (int i = 0; i < CHANNELS && ranks->size > 1; i++) MPI_Comm_free(&ranks->channels[i]);
    free(ranks->outgoing);
    free(ranks->incoming);
    free(ranks->counts);
    free(ranks->offsets);
    free(ranks);
}

// ---- Questions ----

int comm_rank(const comm *ranks) {
    return ranks->rank;
}

int comm_size(const comm *ranks) {
    return ranks->size;
}

device *comm_device(const comm *ranks) {
    return ranks->dev;
}

const rank_description *comm_describe(const comm *ranks, int rank) {
    return &ranks->descriptions[rank];
}

const char *comm_transport(const comm *ranks) {
    static const char *const names[] = {
        [TRANSPORT_NONE] = "none", [TRANSPORT_MPI] = "mpi", [TRANSPORT_NCCL] = "nccl"};
    return names[ranks->transport];
}

traffic comm_traffic(const comm *ranks, traffic_kind kind) {
    return ranks->accounts[kind];
}

// ---- Warnings ----

void comm_on_warning(comm *ranks, stave_warning_fn receive, void *context) {
    ranks->receive = receive;
    ranks->context = context;
    if (!receive) return;
    for (int i = 0; i < ranks->held_count; i++) receive(context, ranks->held[i]);
    ranks->held_count = 0;
}

void comm_warn_of_threads(const comm *ranks) {
    if (!(ranks->whole ? ranks->whole : ranks)->receive) return;
    const char *warning = parallel_take_warning();
    if (warning) comm_warn(ranks, "%s", warning);
}

void comm_warn(const comm *ranks, const char *format, ...) {
    if (ranks->whole) ranks = ranks->whole;
    if (!ranks->receive) return;
    char text[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    ranks->receive(ranks->context, text);
    device_reselect();
}
