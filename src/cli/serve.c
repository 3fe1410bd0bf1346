// Runs the serve command: loads a feature party's part and table, and answers until it is stopped.
#include "cli/serve.h"

#include <signal.h>

static volatile sig_atomic_t signalled;

static void note_signal(int number) {
    signalled = 1;
}

static int is_signalled(void *context) {
    return signalled;
}

static stave_status load_and_serve(run_state *run) {
    TRY(load_model(run, run->args->model));
    TRY(open_table(run, 0));
    return stave_serve(run->input_model, run->tables[0], run->options);
}

stave_status serve(run_state *run) {
    (void)signal(SIGTERM, note_signal);
    (void)signal(SIGINT, note_signal);
    (void)signal(SIGPIPE, SIG_IGN); // a server outlives whatever reads its log
    stave_on_interrupt(is_signalled, NULL, 0);
    const stave_status status = load_and_serve(run);
    stave_on_interrupt(NULL, NULL, 0);
    // A signal that comes while the table is still being read is no failure either.
    return signalled && status == STAVE_ERROR_CALLER ? STAVE_OK : status;
}
