// Connects to another organisation's listener, and retries until it is there.
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "federated/link/connection.h"
#include "federated/link/link.h"

// An address that does not answer must leave time for the host's other addresses.
static const double CONNECT_SECONDS = 5;
enum { FIRST_PAUSE_MILLISECONDS = 10, LONGEST_PAUSE_MILLISECONDS = 250 };

typedef struct {
    link_endpoint *endpoint;
    const char *text; // the address, as it was typed
    network_address address;
    double deadline;
    bool may_retry; // the latest failure may pass
} connector;

static stave_status await_connection(connector *self, int descriptor) {
    const double deadline = fmin(self->deadline, clock_seconds() + CONNECT_SECONDS);
    struct pollfd watched = {.fd = descriptor, .events = POLLOUT};
    while (poll(&watched, 1, POLL_MILLISECONDS) <= 0) {
        TRY(interrupt_check());
        if (clock_seconds() > deadline) return FAIL(STAVE_ERROR_COMM, "%s", strerror(ETIMEDOUT));
    }
    int error = 0;
    if (getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}))
        error = errno;
    // While nothing listens at a local port, TCP may connect a socket to itself.
    if (!error && !strcmp(address_of_socket(descriptor, true).text,
                          address_of_socket(descriptor, false).text))
        error = ECONNREFUSED;
    return error ? FAIL(STAVE_ERROR_COMM, "%s", strerror(error)) : STAVE_OK;
}

static stave_status open_socket(connector *self, const struct addrinfo *target, int *descriptor) {
    *descriptor = socket(target->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*descriptor < 0) return FAIL(STAVE_ERROR_COMM, "%s", strerror(errno));
    const stave_status status =
        connect(*descriptor, target->ai_addr, target->ai_addrlen) && errno != EINPROGRESS
            ? FAIL(STAVE_ERROR_COMM, "%s", strerror(errno))
            : await_connection(self, *descriptor);
    if (status) (void)close(*descriptor);
    return status;
}

static stave_status shake_hands(connector *self, connection *wire) {
    const double deadline = fmax(self->deadline, clock_seconds() + 1);
    for (;;) {
        const stave_status status = connection_handshake(wire);
        self->may_retry = !status || wire->cut;
        if (status) return FAIL(status, "the listener at %s %s", self->text, status_message());
        if (frame_has_greeting(&wire->frames)) return STAVE_OK;
        TRY(interrupt_check());
        if (clock_seconds() > deadline)
            return FAIL(STAVE_ERROR_COMM, "it accepted the connection, but did not answer");
        (void)poll(&(struct pollfd){.fd = wire->socket, .events = connection_events(wire)}, 1,
                   POLL_MILLISECONDS);
    }
}

static stave_status try_address(connector *self, const struct addrinfo *target, party_link **link) {
    int descriptor;
    connection *wire;
    TRY(open_socket(self, target, &descriptor));
    TRY(connection_open(self->endpoint, descriptor, false, &wire));
    const stave_status status = shake_hands(self, wire);
    if (!status) return link_start(wire, link);
    connection_free(wire);
    return status;
}

static stave_status try_host(connector *self, party_link **link) {
    struct addrinfo *list;
    TRY(address_resolve(&self->address, &list));
    stave_status status = STAVE_ERROR_COMM;
    for (const struct addrinfo *target = list;
         target && status == STAVE_ERROR_COMM && self->may_retry; target = target->ai_next)
        status = try_address(self, target, link);
    freeaddrinfo(list);
    return status;
}

stave_status link_connect(link_endpoint *endpoint, const char *address, party_link **link) {
    *link = NULL;
    connector self = {.endpoint = endpoint,
                      .text = address,
                      .deadline = clock_seconds() + endpoint->timeout,
                      .may_retry = true};
    TRY(address_parse(address, false, &self.address));
    for (int pause = FIRST_PAUSE_MILLISECONDS;;
         pause = (int)min_i64(2 * (int64_t)pause, LONGEST_PAUSE_MILLISECONDS)) {
        const stave_status status = try_host(&self, link);
        if (status != STAVE_ERROR_COMM || !self.may_retry) return status;
        if (clock_seconds() > self.deadline)
            return FAIL(status,
                        "cannot connect to %s after trying for %g s: %s; check that the other "
                        "party listens there, or raise --timeout",
                        address, endpoint->timeout, status_message());
        if (pause == FIRST_PAUSE_MILLISECONDS)
            link_log(endpoint, "cannot connect to %s yet (%s); trying for up to %g s", address,
                     status_message(), endpoint->timeout);
        TRY(interrupt_check());
        (void)poll(NULL, 0, pause);
    }
}
