// The stave program: parses the command line, connects the ranks, runs the command, and prints any
// error once for the whole job.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/help.h"
#include "cli/local.h"
#include "cli/parse/parser.h"
#include "cli/start.h"

static int print_information(const arguments *args) {
    if (args->action == ACTION_HELP || args->action == ACTION_HELP_ALL)
        help_print(args->command, args->action == ACTION_HELP_ALL);
    if (args->action == ACTION_OPTIONS_PAGE) help_print_options_page();
    if (args->action == ACTION_VERSION) printf("stave %s\n", stave_version());
    if (!fflush(stdout) && !ferror(stdout)) return EXIT_SUCCESS;
    perror("stave: error: cannot write to stdout");
    return EXIT_FAILURE;
}

static int exit_status_of(stave_status status) {
    return status == STAVE_ERROR_USAGE ? EXIT_USAGE : status ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_job(const arguments *args, stave_options *options) {
    console screen = {.quiet = args->quiet, .valid_sets = args->valid_sets};
    const stave_status parsed = args->settings.error[0] ? STAVE_ERROR_USAGE : STAVE_OK;
    if (!parsed && !listener_has_inputs(args, &screen)) return EXIT_FAILURE;
    stave_on_link_log(console_log_link, &screen);
    stave_job *job;
    stave_status status = start_job(args, options, &screen, &job);
    const bool error_not_shared = status && parsed;
    if (!status) status = check_command_lines(job, args);
    const bool is_usage_error = error_not_shared || (job && status == STAVE_ERROR_USAGE);
    if (!status) {
        screen.silent = stave_job_rank(job) != 0;
        stave_job_on_warning(job, console_warn, &screen);
        status = command_run(job, args, options, &screen);
    }
    // If the job did not open, no other rank has heard of this rank's usage error, which may be the
    // cause. Ranks that may have different command lines therefore each print their own.
    const bool only_here = error_not_shared && stave_launcher_mixes_commands();
    if (status && (only_here || stave_shows_last_error())) {
        console_print(&screen, "stave: error: %s",
                      error_not_shared ? args->settings.error : stave_last_error());
        if (is_usage_error)
            console_print(&screen, "See stave %s%s--help.",
                          args->command ? command_name(args->command) : "",
                          args->command ? " " : "");
    }
    stave_job_close(job);
    stave_on_link_log(NULL, NULL);
    return is_usage_error ? EXIT_USAGE : exit_status_of(status);
}

static int run_without_job(const arguments *args, stave_options *options) {
    console screen = {.quiet = args->quiet};
    const int exit_status = args->action == ACTION_RUN
                                ? exit_status_of(local_run(args, options, &screen))
                                : print_information(args);
    return release_waiting_ranks(args, options, &screen, exit_status);
}

int main(int argc, char **argv) {
    // Exceeding a file size limit then fails the write, and the partial file can be removed.
    (void)signal(SIGXFSZ, SIG_IGN);
    stave_options *options;
    if (stave_options_create(&options)) {
        (void)fprintf(stderr, "stave: error: %s\n", stave_last_error());
        return EXIT_FAILURE;
    }
    arguments args;
    parse_command_line(argc, argv, &args, options);
    const int exit_status = args.action == ACTION_RUN && !runs_locally(&args)
                                ? run_job(&args, options)
                                : run_without_job(&args, options);
    arguments_free(&args);
    stave_options_free(options);
    // When one failed rank has exited, the launcher sends SIGTERM to those that are still exiting,
    // and srun would report that signal instead of this status. Unless the job is aborted, every
    // rank gets here before the first one exits, because MPI_Finalize() waits for all of them.
    if (exit_status) (void)signal(SIGTERM, SIG_IGN);
    return exit_status;
}
