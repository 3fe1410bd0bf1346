// Listens for other organisations. All handshakes proceed side by side in one thread, so that no
// connection can hold up another.
#include <errno.h>
#include <math.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "federated/link/connection.h"
#include "federated/link/link.h"

enum { MAX_HANDSHAKES = 128, ACCEPTS_AT_ONCE = 16 };
// A handshake may take this long, or --timeout if that is shorter.
static const double HANDSHAKE_SECONDS = 10;

typedef struct {
    connection *wire;
    double deadline;
} handshake;

struct link_listener {
    link_endpoint *endpoint;
    int socket;
    handshake pending[MAX_HANDSHAKES]; // the oldest first
    int pending_count;
};

// ---- Binding ----

// Returns the socket, or -1 with errno set.
static int bind_to(const struct addrinfo *target) {
    const int descriptor = socket(target->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0) return -1;
    // A restarted party gets its port back at once, and [::] takes IPv4 connections too.
    (void)setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (target->ai_family == AF_INET6)
        (void)setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (!bind(descriptor, target->ai_addr, target->ai_addrlen) && !listen(descriptor, SOMAXCONN))
        return descriptor;
    const int error = errno;
    (void)close(descriptor);
    errno = error;
    return -1;
}

stave_status link_listen(link_endpoint *endpoint, const char *address, link_listener **listener) {
    *listener = NULL;
    network_address parsed;
    struct addrinfo *list;
    TRY(address_parse(address, true, &parsed));
    TRY(address_resolve(&parsed, &list));
    int descriptor = -1;
    for (const struct addrinfo *target = list; target; target = target->ai_next) {
        descriptor = bind_to(target);
        if (descriptor >= 0 || errno == EADDRINUSE) break;
    }
    const stave_status status =
        descriptor < 0 ? FAIL(STAVE_ERROR_COMM, "cannot listen on %s: %s", address, strerror(errno))
                       : ALLOCATE(*listener, 1);
    freeaddrinfo(list);
    if (status && descriptor >= 0) (void)close(descriptor);
    TRY(status);
    (*listener)->endpoint = endpoint;
    (*listener)->socket = descriptor;
    link_log(endpoint, "listening on %s", address_of_socket(descriptor, false).text);
    return STAVE_OK;
}

void link_listener_close(link_listener *listener) {
    if (!listener) return;
    for (int i = 0; i < listener->pending_count; i++) connection_free(listener->pending[i].wire);
    (void)close(listener->socket);
    free(listener);
}

// ---- Handshakes ----

static connection *take_pending(link_listener *listener, int index) {
    handshake *taken = &listener->pending[index];
    connection *wire = taken->wire;
    memmove(taken, taken + 1, (size_t)(--listener->pending_count - index) * sizeof *taken);
    return wire;
}

static void drop(link_listener *listener, int index, const char *why) {
    connection *wire = take_pending(listener, index);
    link_log(listener->endpoint, "dropped the connection from %s, which %s", wire->address.text,
             why);
    connection_free(wire);
}

// Drops the oldest connection that has sent nothing, or else the oldest of all.
static void make_room(link_listener *listener) {
    int index = 0;
    while (index < listener->pending_count && listener->pending[index].wire->bytes_in) index++;
    drop(listener, index % listener->pending_count,
         "had not finished its handshake when too many others came");
}

static void accept_connections(link_listener *listener) {
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        const int descriptor = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (descriptor < 0 && (errno == EMFILE || errno == ENFILE) && !i) {
            if (listener->pending_count)
                make_room(listener);
            else
                (void)poll(NULL, 0, POLL_MILLISECONDS); // until a link is closed
        }
        connection *wire;
        if (descriptor < 0 || connection_open(listener->endpoint, descriptor, true, &wire)) return;
        if (listener->pending_count == MAX_HANDSHAKES) make_room(listener);
        listener->pending[listener->pending_count++] = (handshake){
            wire, clock_seconds() + fmin(HANDSHAKE_SECONDS, fmax(1, listener->endpoint->timeout))};
    }
}

// Advances the handshakes until one is done, and drops those that have failed or are late.
static void advance_handshakes(link_listener *listener, party_link **link) {
    for (int i = 0; !*link && i < listener->pending_count;) {
        connection *wire = listener->pending[i].wire;
        if (connection_handshake(wire)) {
            drop(listener, i, status_message());
        } else if (frame_has_greeting(&wire->frames)) {
            if (link_start(take_pending(listener, i), link))
                link_log(listener->endpoint, "dropped a connection: %s", status_message());
        } else if (clock_seconds() > listener->pending[i].deadline) {
            drop(listener, i,
                 wire->bytes_in ? "did not finish its handshake in time" : "stayed silent");
        } else {
            i++;
        }
    }
}

stave_status link_accept(link_listener *listener, double seconds, party_link **link) {
    *link = NULL;
    for (const double deadline = clock_seconds() + seconds;;) {
        TRY(interrupt_check());
        struct pollfd watched[1 + MAX_HANDSHAKES] = {{.fd = listener->socket, .events = POLLIN}};
        for (int i = 0; i < listener->pending_count; i++) {
            const connection *wire = listener->pending[i].wire;
            watched[1 + i] = (struct pollfd){.fd = wire->socket, .events = connection_events(wire)};
        }
        const double milliseconds = fmax(0, 1e3 * (deadline - clock_seconds()));
        (void)poll(watched, 1 + (nfds_t)listener->pending_count,
                   (int)ceil(fmin(milliseconds, POLL_MILLISECONDS)));
        if (watched[0].revents) accept_connections(listener);
        advance_handshakes(listener, link);
        if (*link || clock_seconds() >= deadline) return STAVE_OK;
    }
}
