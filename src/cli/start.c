// Watches the opening of a job from another thread.
#include "cli/start.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>

typedef struct {
    console *screen;
    time_t seconds;
    sem_t opened;
} lookout;

static time_t timeout_seconds(const arguments *call) {
    const stave_option *option;
    (void)stave_option_find("timeout", &option);
    const char *text = call->timeout ? call->timeout : option->default_value;
    return (time_t)ceil(strtod(text, NULL));
}

static void *warn_if_late(void *argument) {
    lookout *watch = argument;
    struct timespec deadline;
    (void)clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += watch->seconds;
    while (sem_timedwait(&watch->opened, &deadline)) {
        if (errno == EINTR) continue;
        console_say(watch->screen,
                    "stave: warning: the job has not started after %lld s, and is still waiting; "
                    "check that every rank runs this command",
                    (long long)watch->seconds);
        break;
    }
    return NULL;
}

stave_status start_job(const arguments *call, const stave_options *options, console *screen,
                       stave_job **job) {
    lookout watch = {.screen = screen, .seconds = timeout_seconds(call)};
    pthread_t thread;
    (void)sem_init(&watch.opened, 0, 0);
    const bool watched = !pthread_create(&thread, NULL, warn_if_late, &watch);
    const stave_status status = stave_job_open(options, job);
    (void)sem_post(&watch.opened);
    if (watched) pthread_join(thread, NULL);
    (void)sem_destroy(&watch.opened);
    return status;
}
