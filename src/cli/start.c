// Opens the job, while another thread keeps the deadline that MPI_Init lacks.
#include "cli/start.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cli/local.h"

// How long a rank goes on waiting after it has warned that the timeout has passed.
enum { LAST_SECONDS = 10 };

typedef struct {
    console *screen;
    const char *no_job; // what this rank was given in place of a job, or NULL
    int64_t timeout;
    int exit_status; // if the others never come
    sem_t joined;
} deadline;

static int64_t timeout_seconds(const arguments *call) {
    const stave_option *option;
    (void)stave_option_find("timeout", &option);
    const char *text = call->timeout ? call->timeout : option->default_value;
    return (int64_t)ceil(strtod(text, NULL));
}

// It waits a second at a time, so that time in which the job is suspended does not count.
static bool joins_within(deadline *watch, int64_t seconds) {
    while (seconds > 0) {
        struct timespec end;
        (void)clock_gettime(CLOCK_REALTIME, &end);
        end.tv_sec++;
        if (!sem_timedwait(&watch->joined, &end)) return true;
        seconds -= errno != EINTR;
    }
    return false;
}

static void *exit_if_late(void *argument) {
    deadline *watch = argument;
    if (!watch->no_job) {
        if (joins_within(watch, watch->timeout)) return NULL;
        console_say(watch->screen,
                    "stave: warning: the job has not started after %lld s, and will wait %d s more",
                    (long long)watch->timeout, LAST_SECONDS);
    }
    if (joins_within(watch, LAST_SECONDS)) return NULL;
    if (watch->no_job)
        console_say(watch->screen,
                    "stave: warning: this rank was given %s, and exits without joining the others",
                    watch->no_job);
    else
        console_say(watch->screen,
                    "stave: error: a rank has not joined the job after %lld s: it has exited, runs "
                    "another program, or is late; give every rank this command, or raise --timeout",
                    (long long)watch->timeout + LAST_SECONDS);
    _exit(watch->exit_status); // the main thread is inside MPI_Init, which nothing interrupts
}

static stave_status open_by(deadline *watch, const stave_options *options, stave_job **job) {
    *job = NULL;
    pthread_t thread;
    (void)sem_init(&watch->joined, 0, 0);
    const bool watched = !pthread_create(&thread, NULL, exit_if_late, watch);
    const stave_status status = stave_launcher_join();
    (void)sem_post(&watch->joined);
    if (watched) pthread_join(thread, NULL);
    (void)sem_destroy(&watch->joined);
    return status ? status : stave_job_open(options, job);
}

stave_status start_job(const arguments *call, const stave_options *options, console *screen,
                       stave_job **job) {
    deadline watch = {
        .screen = screen, .timeout = timeout_seconds(call), .exit_status = EXIT_FAILURE};
    return open_by(&watch, options, job);
}

// What a call asks for in place of a job, or NULL if it runs one or has a mistake to share.
static const char *in_place_of_job(const arguments *call) {
    if (call->wanted != ACTION_RUN) return call->wanted == ACTION_VERSION ? "--version" : "--help";
    return runs_locally(call) ? command_name(call->command) : NULL;
}

static void describe_absence(const char *no_job, char message[COMPLAINT_BYTES]) {
    (void)snprintf(message, COMPLAINT_BYTES,
                   "this rank was given %s, so it cannot join the job of the other ranks; give "
                   "every rank the same command",
                   no_job);
}

stave_status agree_on_calls(stave_job *job, const arguments *call) {
    const char *no_job = in_place_of_job(call), *message = call->typed.complaint;
    char absence[COMPLAINT_BYTES];
    if (no_job) describe_absence(no_job, absence);
    if (no_job) message = absence;
    const stave_status own = *message ? STAVE_ERROR_USAGE : STAVE_OK;
    // STAVE_ERROR_CALLER stands for "no job", which is a mistake only if another rank runs one.
    stave_status heard = stave_job_agree(job, no_job ? STAVE_ERROR_CALLER : own, message);
    if (heard != STAVE_ERROR_CALLER) return heard;
    heard = stave_job_agree(job, no_job ? STAVE_OK : STAVE_ERROR_CALLER, "this rank runs a job");
    return heard == STAVE_ERROR_CALLER ? stave_job_agree(job, own, message) : heard;
}

int release_waiting_ranks(const arguments *call, stave_options *options, console *screen,
                          int exit_status) {
    if (!stave_launcher_mixes_commands()) return exit_status;
    deadline watch = {
        .screen = screen, .no_job = in_place_of_job(call), .exit_status = exit_status};
    (void)stave_options_set(options, "device", "cpu");
    (void)stave_options_unset(options, "comm");
    stave_job *job;
    char absence[COMPLAINT_BYTES];
    describe_absence(watch.no_job, absence);
    // The job does not open if the others were given --federated or --comm.
    const bool opened = !open_by(&watch, options, &job);
    const bool failed = !opened || agree_on_calls(job, call);
    if (failed && (!opened || stave_shows_last_error()))
        console_say(screen, "stave: error: %s", opened ? stave_last_error() : absence);
    stave_job_close(job);
    return failed ? EXIT_WRONG_CALL : exit_status;
}
