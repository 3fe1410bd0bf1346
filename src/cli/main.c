// The stave program: parses the call, joins the ranks, runs the command and shows a failure once.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/help.h"
#include "cli/local.h"
#include "cli/start.h"

static int print_information(const arguments *call) {
    if (call->wanted == ACTION_HELP || call->wanted == ACTION_HELP_ALL)
        help_print(call->command, call->wanted == ACTION_HELP_ALL);
    if (call->wanted == ACTION_OPTIONS_PAGE) help_print_options_page();
    if (call->wanted == ACTION_VERSION) printf("stave %s\n", stave_version());
    if (!fflush(stdout) && !ferror(stdout)) return EXIT_SUCCESS;
    perror("stave: error: cannot write to stdout");
    return EXIT_FAILURE;
}

static int exit_status_of(stave_status status) {
    return status == STAVE_ERROR_USAGE ? EXIT_WRONG_CALL : status ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_job(const arguments *call, stave_options *options) {
    console screen = {.quiet = call->quiet, .sets = call->sets};
    const stave_status parsed = call->typed.complaint[0] ? STAVE_ERROR_USAGE : STAVE_OK;
    stave_job *job;
    stave_status status = start_job(call, options, &screen, &job);
    const bool complaint_unshared = status && parsed;
    if (!status) status = agree_on_calls(job, call);
    const bool wrong_call = complaint_unshared || (job && status == STAVE_ERROR_USAGE);
    if (!status) {
        screen.silent = stave_job_rank(job) != 0;
        stave_job_on_warning(job, console_warn, &screen);
        status = command_run(job, call, options, &screen);
    }
    // A mistake in this rank's call may be why the job did not open, and no other rank knows of it.
    const bool only_here = complaint_unshared && stave_launcher_mixes_commands();
    if (status && (only_here || stave_shows_last_error())) {
        console_say(&screen, "stave: error: %s",
                    complaint_unshared ? call->typed.complaint : stave_last_error());
        if (wrong_call) console_say(&screen, "See stave --help.");
    }
    stave_job_close(job);
    return wrong_call ? EXIT_WRONG_CALL : exit_status_of(status);
}

static int run_without_job(const arguments *call, stave_options *options) {
    console screen = {.quiet = call->quiet};
    const int exit_status = call->wanted == ACTION_RUN
                                ? exit_status_of(local_run(call, options, &screen))
                                : print_information(call);
    return release_waiting_ranks(call, options, &screen, exit_status);
}

int main(int argc, char **argv) {
    (void)signal(SIGXFSZ, SIG_IGN); // so that a file size limit fails the write, which is undone
    stave_options *options;
    if (stave_options_create(&options)) {
        (void)fprintf(stderr, "stave: error: %s\n", stave_last_error());
        return EXIT_FAILURE;
    }
    arguments call;
    arguments_parse(argc, argv, &call, options);
    const int exit_status = call.wanted == ACTION_RUN && !runs_locally(&call)
                                ? run_job(&call, options)
                                : run_without_job(&call, options);
    arguments_free(&call);
    stave_options_free(options);
    return exit_status;
}
