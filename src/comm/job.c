// Opens and closes a job: joins the other ranks, and gives each a device.
#include "comm/job.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "comm/message/threads.h"

// ---- Joining the other ranks ----

// Ending a failed job takes up to four grace periods, and those must fit within the timeout too.
static void set_deadlines(comm *ranks, double timeout) {
    ranks->grace = fmax(0.25, fmin(2, timeout / 8));
    ranks->watchdog.timeout = fmax(0.5, timeout - 4 * ranks->grace);
}

static void end_nccl(void *link) {
    nccl_end(link);
}

static stave_status open_channels(comm *ranks, message_channel group) {
    for (int i = 0; i < CHANNELS; i++) {
        message_channel *channel = &ranks->messages.channels[i];
        message_request request;
        channel->ops = group.ops;
        TRY(job_finish(ranks, group.ops->duplicate(group, channel, &request), &request));
        TRY(message_status(group, group.ops->return_errors(*channel)));
    }
    watchdog_connect(&ranks->watchdog, ranks->messages.channels[CHANNEL_WATCHDOG]);
    return STAVE_OK;
}

static stave_status join(comm *ranks, message_channel group, double timeout) {
    channel_description *about = &ranks->messages.about;
    TRY(message_status(group, group.ops->describe(group, about)));
    if (!about->are_threads) TRY(world_check_process());
    ranks->rank = about->rank;
    ranks->size = about->size;
    if (!about->are_threads) world_count_job(1);
    ranks->watchdog.rank = ranks->rank;
    ranks->watchdog.size = ranks->size;
    ranks->watchdog.on_failure = end_nccl;
    ranks->watchdog.context = &ranks->nccl;
    set_deadlines(ranks, timeout);
    TRY(open_channels(ranks, group));
    TRY(ALLOCATE(ranks->messages.outgoing, PIECE_BYTES));
    TRY(ALLOCATE(ranks->messages.incoming, PIECE_BYTES));
    TRY(ALLOCATE(ranks->messages.counts, ranks->size));
    TRY(ALLOCATE(ranks->messages.offsets, ranks->size));

    // Each rank's heartbeats must be frequent enough for the others, so all use the shortest
    // timeout.
    // Every release of Stave exchanges these two numbers first. The first number's lowest bit says
    // whether MPI allows threads, and its other bits are the release (zeros for 0.1.0).
    int64_t least[] = {2 * STAVE_VERSION_NUMBER + about->allows_threads,
                       (int64_t)fmin(timeout * 1e3, 1e15)};
    TRY(comm_min_host(ranks, least, 2));
    set_deadlines(ranks, (double)least[1] / 1e3);
    if (least[0] / 2 < STAVE_VERSION_NUMBER)
        return FAIL(STAVE_ERROR_COMM, "this rank runs Stave " STAVE_VERSION ", but another runs an "
                                      "older release; install the same one for every rank");
    return least[0] % 2 ? watchdog_start(&ranks->watchdog) : STAVE_OK;
}

// ---- Ranks that keep their data private ----

static stave_status compare_modes(comm *ranks) {
    const int64_t command = ranks->messages.about.command;
    int64_t most[] = {ranks->is_private, !ranks->is_private, command, -command};
    TRY(comm_max_host(ranks, most, 4));
    ranks->many_commands = most[2] != -most[3];
    if (most[0] && most[1])
        return comm_agree(
            ranks, FAIL(STAVE_ERROR_USAGE, "some ranks were given --federated, and others not"));
    return STAVE_OK;
}

static stave_status open_alone(comm *ranks) {
    TRY(ALLOCATE(ranks->alone, 1));
    ranks->alone->size = 1;
    ranks->alone->dev = ranks->dev;
    ranks->alone->descriptions = &ranks->descriptions[ranks->rank];
    ranks->alone->whole = ranks;
    return STAVE_OK;
}

void comm_set_exchange(comm *ranks, const struct exchange_ops *exchange) {
    ranks->exchange = exchange;
}

const struct exchange_ops *comm_get_exchange(const comm *ranks) {
    return ranks->exchange;
}

comm *comm_alone(comm *ranks) {
    return ranks->alone ? ranks->alone : ranks;
}

comm *comm_whole(comm *ranks) {
    return ranks->whole ? ranks->whole : ranks;
}

bool comm_has_one_command(const comm *ranks) {
    return !ranks->many_commands;
}

// ---- Choosing devices ----

static void hold_warnings(comm *ranks, const site *sites, const placement *placements) {
    const int confined = topology_confined_rank(sites, placements, ranks->size);
    if (confined >= 0)
        (void)snprintf(ranks->warnings.held[ranks->warnings.held_count++], MESSAGE_BYTES,
                       "rank %d is bound to one core while %s has idle ones; to use them, pass "
                       "--bind-to none to mpirun, or --cpus-per-task to srun",
                       confined, sites[confined].host);
    int without = -1, unusable = -1, gpu_ranks = 0;
    for (int rank = ranks->size - 1; rank >= 0; rank--) {
        gpu_ranks += placements[rank].kind == DEVICE_CUDA;
        if (placements[rank].kind == DEVICE_CPU && sites[rank].device != WANT_CPU) without = rank;
        if (sites[rank].driver_unusable) unusable = rank;
    }
    if (gpu_ranks && without >= 0)
        (void)snprintf(ranks->warnings.held[ranks->warnings.held_count++], MESSAGE_BYTES,
                       "rank %d on %s has no GPU (%s), so the ranks that have one will wait for it",
                       without, sites[without].host, sites[without].no_gpu);
    else if (unusable >= 0)
        (void)snprintf(ranks->warnings.held[ranks->warnings.held_count++], MESSAGE_BYTES,
                       "rank %d on %s runs on the CPU because CUDA cannot be used: %s", unusable,
                       sites[unusable].host, sites[unusable].no_gpu);
}

static stave_status assign_devices(comm *ranks, const stave_options *options, site *sites,
                                   placement *placements) {
    const int size = ranks->size;
    site mine;
    TRY(comm_agree(ranks, site_describe(options, size, &mine)));
    // Within one process, a rank that allocates pinned memory may wait for another's NCCL kernel,
    // which is itself waiting for that rank. So threads use NCCL only if asked to.
    if (ranks->messages.about.are_threads && mine.transport == WANT_ANY_TRANSPORT)
        mine.transport = WANT_MPI;
    TRY(comm_allgather(ranks, UNPADDED(&mine), sizeof mine, sites));
    watchdog_name_host(&ranks->watchdog, sites[(ranks->rank + size - 1) % size].host);
    TRY(comm_agree(ranks, topology_place(sites, size, placements)));
    TRY(comm_agree(ranks, topology_transport(sites, placements, size, &ranks->transport)));
    if (ranks->rank == 0) hold_warnings(ranks, sites, placements);

    const placement *here = &placements[ranks->rank];
    TRY(comm_agree(ranks, device_open(here->kind, here->ordinal, here->threads, &ranks->dev)));
    ranks->dev->sharers = here->sharers;
    rank_description description = {
        .kind = here->kind, .ordinal = here->ordinal, .threads = here->threads};
    memcpy(description.host, mine.host, sizeof description.host);
    memcpy(description.device, ranks->dev->name, sizeof description.device);
    return comm_allgather(ranks, UNPADDED(&description), sizeof description, ranks->descriptions);
}

// `group` holds the job's ranks, which may be any communicator's, or is no channel for one.
static stave_status open_over(comm *ranks, message_channel group, const stave_options *options) {
    if (group.ops) TRY(join(ranks, group, options->timeout));
    TRY(compare_modes(ranks));
    site *sites = NULL;
    placement *placements = NULL;
    stave_status status = ALLOCATE(ranks->descriptions, ranks->size);
    if (!status) status = ALLOCATE(sites, ranks->size);
    if (!status) status = ALLOCATE(placements, ranks->size);
    if (!status) status = assign_devices(ranks, options, sites, placements);
    free(sites);
    free(placements);
    if (!status && ranks->is_private) status = open_alone(ranks);
    return status ? status : job_connect_devices(ranks);
}

static stave_status create(message_channel group, const stave_options *options, comm **ranks) {
    comm *job;
    TRY(ALLOCATE(job, 1));
    job->size = 1;
    job->is_private = options->federated;
    watchdog_init(&job->watchdog);
    pthread_mutex_init(&job->nccl.lock, NULL);
    const stave_status status = comm_announce(job, open_over(job, group, options));
    if (status) {
        comm_close(job);
        return status;
    }
    memset(job->traffic_totals, 0, sizeof job->traffic_totals);
    *ranks = job;
    return STAVE_OK;
}

stave_status comm_open(const stave_options *options, comm **ranks) {
    *ranks = NULL;
    job_forget_failure();
    message_channel world;
    TRY(world_join(&world));
    return create(world, options, ranks);
}

stave_status comm_open_on(const void *communicator, const stave_options *options, comm **ranks) {
    *ranks = NULL;
    job_forget_failure();
    message_channel group;
    TRY(world_adopt(communicator, &group));
    return create(group, options, ranks);
}

stave_status comm_open_thread(struct stave_thread_group *threads, int rank,
                              const stave_options *options, comm **ranks) {
    *ranks = NULL;
    job_forget_failure();
    message_channel group;
    TRY(thread_group_join(threads, rank, &group));
    return create(group, options, ranks);
}

stave_status job_check_mpi(const comm *ranks) {
    return ranks->messages.about.are_threads ? STAVE_OK : world_check_process();
}

stave_status comm_check_process(const comm *ranks) {
    if (ranks->size > 1 || ranks->whole) TRY(job_check_mpi(ranks->whole ? ranks->whole : ranks));
    return ranks->dev ? device_check_process(ranks->dev) : STAVE_OK;
}

void comm_close(comm *ranks) {
    if (!ranks) return;
    const bool clean = ranks->size == 1 || (!job_check_mpi(ranks) && job_leave(ranks));
    if (ranks->size > 1 && !ranks->messages.about.are_threads) world_count_job(-1);
    device_close(ranks->dev);
    free(ranks->descriptions);
    free(ranks->alone);
    // MPI may yet write to what is left, and NCCL's thread to its link.
    if (!clean && (!ranks->messages.about.are_threads || ranks->nccl.ending)) return;
    for (int i = 0; i < CHANNELS && ranks->size > 1; i++)
        ranks->messages.channels[i].ops->release(ranks->messages.channels[i]);
    free(ranks->messages.outgoing);
    free(ranks->messages.incoming);
    free(ranks->messages.counts);
    free(ranks->messages.offsets);
    free(ranks);
}

// ---- Accessors ----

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
    return ranks->traffic_totals[kind];
}

void comm_set_session(comm *ranks, struct session *parties, void (*on_failure)(struct session *)) {
    ranks->session = parties;
    ranks->on_failure = on_failure;
}

struct session *comm_session(const comm *ranks) {
    return ranks->session;
}
