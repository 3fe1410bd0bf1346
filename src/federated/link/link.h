// A link: a TLS 1.3 connection to another organisation, which carries typed messages.
//
// Both ends prove an identity that the other lists with --trust. A thread of the link's own sends
// keep-alives, so a wait lasts as long as the peer lives, and fails after --timeout of silence.
// Every wait honours interrupt_check(). One thread at a time may call a link's functions, and
// different links may be used from different threads. After a send or a receive has failed, only
// link_report_failure() and link_close() are of use.
//
// A send waits once the network's buffers are full, until the peer receives. So the two ends must
// never both be sending more than about 64 KiB: one must receive first.
#pragma once

#include "federated/link/endpoint.h"
#include "federated/link/frames.h"
#include "federated/link/message.h"
#include "federated/link/message_types.h"

BEGIN_C

typedef struct party_link party_link;

// ---- Making links ----

// Connects to HOST:PORT, and retries until the timeout. A fingerprint that either end refuses, or
// another version of the protocol, fails at once.
stave_status link_connect(link_endpoint *endpoint, const char *address, party_link **link);

typedef struct link_listener link_listener;

// Binds HOST:PORT, and logs "listening on HOST:PORT". Port 0 takes a free port.
stave_status link_listen(link_endpoint *endpoint, const char *address, link_listener **listener);
// Waits for the next trusted peer, for at most `seconds`, which may be INFINITY. If none came,
// `*link` is NULL. Any other connection is logged and dropped. Handshakes proceed side by side, but
// only during this call, so a server calls it again soon, and gives each link to another thread.
stave_status link_accept(link_listener *listener, double seconds, party_link **link);
// The links that it accepted stay open.
void link_listener_close(link_listener *listener);

// The last step of connecting and of accepting. Makes a link of a connection whose handshake is
// done, and frees the connection after a failure.
struct connection;
stave_status link_start(struct connection *self, party_link **link);
// Delivers what has been sent, and frees the link. It accepts NULL.
void link_close(party_link *link);

// ---- The peer ----

// For messages and logs: "the party 1a2b3c4d at 10.0.0.7:7400".
const char *link_name(const party_link *link);
// The peer's whole fingerprint, and its place in this end's --trust, from 0.
const char *link_fingerprint(const party_link *link);
int link_trust_index(const party_link *link);
link_role link_peer_role(const party_link *link);

// ---- Messages ----

// Fails if `body` ran out of memory. NULL is an empty body.
stave_status link_send(party_link *link, message_type type, const message *body);
stave_status link_send_bytes(party_link *link, message_type type, const void *bytes, int64_t size);

// Receives the next message into `body`, which starts zeroed or is reused. It fails if the message
// has another type or more than `limit` bytes. Memory grows only as the bytes arrive.
stave_status link_receive(party_link *link, message_type type, int64_t limit, message *body);
// The same into the caller's memory, for a message of exactly `size` bytes.
stave_status link_receive_bytes(party_link *link, message_type type, void *bytes, int64_t size);
// Waits for the next message, and gives its type without receiving it. The type is 0 if the peer
// has closed the link in good order, which the other calls treat as a failure.
stave_status link_peek(party_link *link, message_type *type);
// Does not wait. Fails if the peer has failed or gone. Call it between the steps of long work.
stave_status link_check(party_link *link);
// Whether a send, a receive or a check has failed.
bool link_has_failed(const party_link *link);
// Makes the link's present and later waits fail. Any thread may call this, until link_close().
void link_cancel(party_link *link);

// Makes the peer's present or next wait fail. Only the first call counts. It keeps the thread's
// failure message, and link_receive() itself reports a message that it refuses.
void link_report_failure(party_link *link, failure_reason reason);

// Messages with their headers, apart from keep-alives and the overhead of TLS. A round trip is a
// message that is received after one was sent.
typedef struct {
    int64_t bytes_sent, bytes_received, round_trips;
} link_traffic;

link_traffic link_traffic_of(const party_link *link);

END_C
