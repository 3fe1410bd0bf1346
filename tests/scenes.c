// One rank of a job in which something goes wrong, for unit/test_failures.c to launch:
//     scenes SCENE DEVICE COMM TIMEOUT
// The ranks sum and wait, round after round, and rank 1 acts the scene in round 3. The job is then
// ended as comm.h says that a program should.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "comm/job.h"

enum { ROUNDS = 6, FATEFUL_ROUND = 3, WORDS = 1000 };

static const char *scene;
static stave_options options;

static bool playing(const char *name) {
    return strcmp(scene, name) == 0;
}

static void rest(double seconds) {
    for (const double end = clock_seconds() + seconds; clock_seconds() < end;) usleep(10000);
}

// As when a shell or a scheduler suspends the job.
static void suspend(long seconds) {
    timer_t timer;
    struct sigevent wake = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    if (timer_create(CLOCK_MONOTONIC, &wake, &timer)) abort();
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = seconds}, NULL);
    (void)raise(SIGSTOP);
}

static stave_status act(comm *ranks) {
    const int rank = comm_rank(ranks);
    if (playing("suspended")) suspend((long)options.timeout);
    if (playing("alike")) {
        // A rank that was still in the last round would hear of the failure, and never meet it.
        MPI_Barrier(MPI_COMM_WORLD);
        return FAIL(STAVE_ERROR_INPUT, "the table is empty");
    }
    if (playing("agreed"))
        return comm_agree(ranks, rank ? FAIL(STAVE_ERROR_IO, "disk %d is full", rank) : STAVE_OK);
    if (playing("busy") && rank == 2) rest(600);
    if (rank != 1) return STAVE_OK;
    if (playing("announced") || playing("busy")) return FAIL(STAVE_ERROR_USAGE, "no such column");
    if (playing("agreeing-alone")) return comm_agree(ranks, FAIL(STAVE_ERROR_IO, "no such file"));
    if (playing("out-of-step")) return comm_agree(ranks, STAVE_OK);
    if (playing("slow")) rest(1.2 * options.timeout);
    if (playing("severed")) { // NCCL's connections drop, but the rank lives
        nccl_end(&ranks->nccl);
        rest(options.timeout);
    }
    if (playing("killed")) (void)raise(SIGKILL);
    if (playing("stopped") || playing("stopped-without-threads")) (void)raise(SIGSTOP);
    return STAVE_OK;
}

static stave_status work(comm *ranks) {
    device *dev = comm_device(ranks);
    uint64_t *words;
    TRY(DEVICE_ALLOCATE(dev, ranks, words, WORDS));
    for (int round = 1; round <= ROUNDS; round++) {
        if (round == FATEFUL_ROUND) {
            printf("fateful %f\n", clock_seconds());
            if (playing("gone") && comm_rank(ranks) == 1) return STAVE_OK;
            TRY(act(ranks));
        }
        comm_begin_sum(ranks, words, WORDS);
        TRY(comm_finish_sum(ranks, TRAFFIC_BITS));
        // On a GPU this blocks outside any deadline, until the sum is done or is cut short.
        if (playing("stopped") && comm_rank(ranks) == 0) TRY(device_wait(dev));
        TRY(comm_wait(ranks));
    }
    printf("finished on %d ranks\n", comm_size(ranks));
    return STAVE_OK;
}

static int run_job(void) {
    comm *ranks;
    stave_status status = comm_open(&options, &ranks);
    if (!status) status = comm_announce(ranks, work(ranks));
    if (status && comm_shows_failure()) printf("error: %s\n", status_message());
    comm_close(ranks);
    return status == STAVE_ERROR_USAGE ? 2 : status != STAVE_OK;
}

int main(int argc, char **argv) {
    options_init(&options);
    if (argc != 5 || options_set(&options, "device", argv[2]) ||
        options_set(&options, "comm", argv[3]) || options_set(&options, "timeout", argv[4]))
        return EXIT_FAILURE;
    scene = argv[1];
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    printf("process %d\n", getpid());

    const bool own_mpi = playing("hosted") || playing("stopped-without-threads");
    if (own_mpi) MPI_Init(NULL, NULL);
    int status = run_job();
    if (playing("twice") || playing("hosted")) status |= run_job();
    if (playing("announced")) {
        scene = "healthy";
        (void)run_job();
    }
    if (own_mpi && !status) MPI_Finalize();
    int started;
    MPI_Initialized(&started);
    if (!started) printf("MPI was not started\n");
    return status;
}
