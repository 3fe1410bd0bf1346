// A server's connections. Each has a thread of its own, so that none can hold up another.
#include "federated/serve/server.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "federated/job.h"
#include "federated/link/session.h"
#include "federated/serve/answer.h"

enum { MAX_CONNECTIONS = 64, TICK_MILLISECONDS = 50 };

typedef struct server server;

// A thread that answers one accepted link, or that keeps connecting to one address.
typedef struct {
    server *owner;
    party_link *link;
    const char *address;
    pthread_t thread;
    bool running; // it has been started, and not yet joined
    atomic_bool finished;
    stave_status status; // a failure here ends the server
    char failure[MESSAGE_BYTES];
} worker;

struct server {
    served_table served;
    link_endpoint *endpoint;
    link_listener *listener;
    char *addresses; // a copy of --connect, which the workers point into
    double timeout;
    atomic_bool stopping;
    worker workers[MAX_CONNECTIONS];
};

// ---- A connection's thread ----

static int is_stopping(void *owner) {
    return ((server *)owner)->stopping;
}

static void answer_and_close(const server *owner, party_link *link) {
    answer_holder(&owner->served, owner->endpoint, link);
    if (owner->stopping) link_cancel(link); // so that closing does not wait for a slow peer
    link_close(link);
}

// The holder listens only while it runs, so its absence is no failure. Nor is a refusal, unless it
// is the very first reply, when it means that an address or a fingerprint was given wrongly.
static stave_status keep_connecting(const worker *self) {
    const server *owner = self->owner;
    for (bool has_connected = false; !owner->stopping;) {
        const double start = clock_seconds();
        party_link *link;
        const stave_status status = link_connect(owner->endpoint, self->address, &link);
        if (!status) answer_and_close(owner, link);
        has_connected |= !status;
        const bool refused = status && !owner->stopping && clock_seconds() < start + owner->timeout;
        if (refused && !has_connected) return status;
        if (refused) link_log(owner->endpoint, "%s", status_message());
        for (int tick = 0; tick < (refused ? 20 : 1) && !owner->stopping; tick++)
            (void)poll(NULL, 0, TICK_MILLISECONDS);
    }
    return STAVE_OK;
}

static void *run_worker(void *argument) {
    worker *self = argument;
    interrupt_set(is_stopping, self->owner, 0);
    if (self->link)
        answer_and_close(self->owner, self->link);
    else
        self->status = keep_connecting(self);
    if (self->status) (void)snprintf(self->failure, sizeof self->failure, "%s", status_message());
    self->finished = true;
    return NULL;
}

// ---- The calling thread ----

static stave_status start_worker(server *self, party_link *link, const char *address) {
    worker *free_worker = self->workers;
    while (free_worker < self->workers + MAX_CONNECTIONS && free_worker->running) free_worker++;
    if (free_worker == self->workers + MAX_CONNECTIONS)
        return FAIL(STAVE_ERROR_USAGE, "a server has at most %d connections at a time",
                    MAX_CONNECTIONS);
    *free_worker = (worker){.owner = self, .link = link, .address = address};
    sigset_t all, before; // the program's signals are not for this thread
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(&free_worker->thread, NULL, run_worker, free_worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free_worker->running = !error;
    return error ? FAIL(STAVE_ERROR_MEMORY, "cannot start a thread: %s", strerror(error))
                 : STAVE_OK;
}

// Joins the workers that have finished, or with `all` every one. Returns a failure of theirs.
static stave_status join_workers(server *self, bool all) {
    stave_status status = STAVE_OK;
    for (worker *next = self->workers; next < self->workers + MAX_CONNECTIONS; next++) {
        if (!next->running || !(all || next->finished)) continue;
        pthread_join(next->thread, NULL);
        next->running = false;
        if (next->status && !all) status = FAIL(next->status, "%s", next->failure);
    }
    return status;
}

// Waits briefly for a connection. Fails with STAVE_ERROR_CALLER once the caller asks to stop.
static stave_status take_connection(server *self) {
    party_link *link = NULL;
    if (self->listener)
        TRY(link_accept(self->listener, 1e-3 * TICK_MILLISECONDS, &link));
    else
        (void)poll(NULL, 0, TICK_MILLISECONDS);
    const stave_status status = join_workers(self, false);
    if (link && (status || start_worker(self, link, NULL))) {
        if (!status) link_log(self->endpoint, "dropped %s: %s", link_name(link), status_message());
        link_report_failure(link, FAILURE_BUSY);
        link_close(link);
    }
    return status ? status : interrupt_check();
}

// A wrong option or a port in use shows before the IDs are blinded, which may take minutes.
static stave_status open_endpoint(server *self, const stave_options *options) {
    self->timeout = options->timeout;
    if (options->connect) TRY(host_copy_text(&self->addresses, options->connect));
    TRY(link_endpoint_open(options, ROLE_SERVER, &self->endpoint));
    if (!options->listen) return STAVE_OK;
    return link_listen(self->endpoint, options->listen, &self->listener);
}

static stave_status start_serving(server *self) {
    link_log(self->endpoint, "serving %lld rows", (long long)self->served.values.rows);
    for (char *rest = self->addresses, *address; rest && (address = strsep(&rest, ","));)
        TRY(start_worker(self, NULL, address + strspn(address, " ")));
    return STAVE_OK;
}

static stave_status check_inputs(const forest *part, const table *data,
                                 const stave_options *options) {
    if (!options->listen && !options->connect)
        return FAIL(STAVE_ERROR_USAGE, "serving needs --listen HOST:PORT or --connect HOST:PORT");
    if (session_of(data->ranks) || job_is_federated(table_job(data)))
        return FAIL(STAVE_ERROR_USAGE, "a server makes its own links, so its table's job must be "
                                       "opened without the options listen, connect and federated");
    if (part->part.kind != PART_FEATURE_PARTY)
        return FAIL(STAVE_ERROR_INPUT,
                    "only a feature party's part of a model trained between organisations can be "
                    "served, and this model is %s",
                    part->part.kind ? "the label holder's part, which is for stave predict"
                                    : "no such part");
    if (!table_id_name(data))
        return FAIL(
            STAVE_ERROR_USAGE,
            "serving needs --id COLUMN, since the label holder asks about rows by their IDs");
    return forest_check(part);
}

// Collective. Rank 0 serves, and the other ranks only wait for it to stop.
static stave_status run_server(server *self, const forest *part, table *data,
                               const stave_options *options) {
    comm *ranks = data->ranks;
    const bool idle = comm_rank(ranks) != 0;
    TRY(comm_agree(ranks, check_inputs(part, data, options)));
    TRY(comm_agree(ranks, idle ? STAVE_OK : open_endpoint(self, options)));
    TRY(served_table_load(&self->served, part, data));
    TRY(comm_agree(ranks, idle ? STAVE_OK : start_serving(self)));
    for (;;) TRY(comm_agree(ranks, take_connection(self)));
}

stave_status serve_table(const forest *part, table *data, const stave_options *options) {
    server *self;
    TRY(ALLOCATE(self, 1));
    const stave_status status = run_server(self, part, data, options);
    link_listener_close(self->listener);
    self->stopping = true;
    (void)join_workers(self, true);
    link_endpoint_close(self->endpoint);
    served_table_free(&self->served);
    free(self->addresses);
    free(self);
    return status == STAVE_ERROR_CALLER ? STAVE_OK : status; // being stopped is no failure
}
