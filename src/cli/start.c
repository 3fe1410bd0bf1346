// Opens the job. MPI_Init has no timeout, so a second thread exits the process if it takes too
// long.
#include "cli/start.h"

#include <errno.h>
#include <glob.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cli/local.h"

// How much longer a rank waits after it has warned that the timeout has passed.
enum { GRACE_SECONDS = 10 };

typedef struct {
    console *screen;
    const char *local_action; // "--help", "convert" or the like, or NULL if this rank runs a job
    int64_t timeout;
    int exit_status; // used if the other ranks never join
    sem_t joined;
} deadline;

static int64_t timeout_seconds(const arguments *args) {
    const stave_option *option;
    (void)stave_option_find("timeout", &option);
    const char *text = args->timeout ? args->timeout : option->default_value;
    return (int64_t)ceil(strtod(text, NULL));
}

// Waits one second at a time, so that time during which the job is suspended does not count.
static bool joins_within(deadline *timer, int64_t seconds) {
    while (seconds > 0) {
        struct timespec end;
        (void)clock_gettime(CLOCK_REALTIME, &end);
        end.tv_sec++;
        if (!sem_timedwait(&timer->joined, &end)) return true;
        seconds -= errno != EINTR;
    }
    return false;
}

static void *exit_if_late(void *argument) {
    deadline *timer = argument;
    if (!timer->local_action) {
        if (joins_within(timer, timer->timeout)) return NULL;
        console_print(
            timer->screen,
            "stave: warning: the job has not started after %lld s, and will wait %d s more",
            (long long)timer->timeout, GRACE_SECONDS);
    }
    if (joins_within(timer, GRACE_SECONDS)) return NULL;
    if (timer->local_action)
        console_print(
            timer->screen,
            "stave: warning: this rank was given %s, and exits without joining the others",
            timer->local_action);
    else
        console_print(
            timer->screen,
            "stave: error: a rank has not joined the job after %lld s: it has exited, runs "
            "another program, or is late; give every rank this command, or raise --timeout",
            (long long)timer->timeout + GRACE_SECONDS);
    _exit(timer->exit_status); // the main thread is inside MPI_Init, which nothing interrupts
}

static stave_status open_with_deadline(deadline *timer, const stave_options *options,
                                       stave_job **job) {
    *job = NULL;
    pthread_t thread;
    (void)sem_init(&timer->joined, 0, 0);
    const bool has_timer = !pthread_create(&thread, NULL, exit_if_late, timer);
    const stave_status status = stave_launcher_join();
    (void)sem_post(&timer->joined);
    if (has_timer) pthread_join(thread, NULL);
    (void)sem_destroy(&timer->joined);
    return status ? status : stave_job_open(options, job);
}

static bool matches_a_file(const char *pattern) {
    glob_t found = {0};
    const int outcome = glob(pattern, GLOB_NOSORT | GLOB_TILDE, NULL, &found);
    globfree(&found);
    return !outcome;
}

static bool can_read_all(const path_list *paths, console *screen) {
    for (int i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        if (strstr(path, "{rank}") || !access(path, R_OK)) continue;
        const int error = errno;
        if (error == ENOENT && strpbrk(path, "*?[") && matches_a_file(path)) continue;
        console_print(screen, "stave: error: cannot open %s: %s", path, strerror(error));
        return false;
    }
    return true;
}

bool listener_has_inputs(const arguments *args, console *screen) {
    return !args->listens ||
           (can_read_all(&args->data, screen) && can_read_all(&args->valid, screen));
}

// A server makes its own links, one after another, so its job is opened without those options.
static stave_status copy_job_options(const arguments *args, stave_options **options) {
    static const char *const names[] = {"device", "threads", "timeout"};
    stave_status status = stave_options_create(options);
    if (!status) status = stave_options_set(*options, "device", "cpu");
    for (int i = 0; !status && i < 3; i++) {
        const char *value = setting_list_value(&args->settings, names[i]);
        if (value) status = stave_options_set(*options, names[i], value);
    }
    return status;
}

stave_status start_job(const arguments *args, const stave_options *options, console *screen,
                       stave_job **job) {
    deadline timer = {
        .screen = screen, .timeout = timeout_seconds(args), .exit_status = EXIT_FAILURE};
    if (args->command != STAVE_FOR_SERVE) return open_with_deadline(&timer, options, job);
    stave_options *unlinked;
    stave_status status = copy_job_options(args, &unlinked);
    *job = NULL;
    if (!status) status = open_with_deadline(&timer, unlinked, job);
    stave_options_free(unlinked);
    return status;
}

// Names what this rank was asked to do instead of running a job, such as "--help". Returns NULL if
// it runs a job, or has a usage error to report through one.
static const char *local_action_name(const arguments *args) {
    if (args->action != ACTION_RUN) return args->action == ACTION_VERSION ? "--version" : "--help";
    return runs_locally(args) ? command_name(args->command) : NULL;
}

static void describe_mismatch(const char *local_action, char message[ERROR_BYTES]) {
    (void)snprintf(message, ERROR_BYTES,
                   "this rank was given %s, so it cannot join the job of the other ranks; give "
                   "every rank the same command",
                   local_action);
}

stave_status check_command_lines(stave_job *job, const arguments *args) {
    const char *local_action = local_action_name(args), *message = args->settings.error;
    char mismatch[ERROR_BYTES];
    if (local_action) describe_mismatch(local_action, mismatch);
    if (local_action) message = mismatch;
    const stave_status own = *message ? STAVE_ERROR_USAGE : STAVE_OK;
    // Here STAVE_ERROR_CALLER means "this rank runs no job". That is an error only if another rank
    // does run one, which the second exchange finds out.
    stave_status agreed = stave_job_agree(job, local_action ? STAVE_ERROR_CALLER : own, message);
    if (agreed != STAVE_ERROR_CALLER) return agreed;
    agreed =
        stave_job_agree(job, local_action ? STAVE_OK : STAVE_ERROR_CALLER, "this rank runs a job");
    return agreed == STAVE_ERROR_CALLER ? stave_job_agree(job, own, message) : agreed;
}

int release_waiting_ranks(const arguments *args, stave_options *options, console *screen,
                          int exit_status) {
    if (!stave_launcher_mixes_commands()) return exit_status;
    deadline timer = {
        .screen = screen, .local_action = local_action_name(args), .exit_status = exit_status};
    (void)stave_options_set(options, "device", "cpu");
    (void)stave_options_unset(options, "comm");
    stave_job *job;
    char mismatch[ERROR_BYTES];
    describe_mismatch(timer.local_action, mismatch);
    // The job fails to open if the other ranks were given --federated or --comm.
    const bool opened = !open_with_deadline(&timer, options, &job);
    const bool failed = !opened || check_command_lines(job, args);
    if (failed && (!opened || stave_shows_last_error()))
        console_print(screen, "stave: error: %s", opened ? stave_last_error() : mismatch);
    stave_job_close(job);
    return failed ? EXIT_USAGE : exit_status;
}
