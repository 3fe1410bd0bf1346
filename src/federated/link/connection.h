// One TLS connection over a socket that never blocks: its handshake, and its bytes in and out.
//
// OpenSSL reads and writes only memory, and this code moves that to and from the socket. A write
// therefore never stops half-way, and a closed socket raises no SIGPIPE. Nothing here waits. A
// failure's message follows the peer's name: "closed the connection".
#pragma once

#include "federated/link/address.h"
#include "federated/link/endpoint.h"
#include "federated/link/frames.h"

// The longest that a caller sleeps in poll() before it checks for an interrupt.
enum { POLL_MILLISECONDS = 100 };

typedef struct connection {
    const link_endpoint *endpoint;
    int socket;
    address_text address; // the peer's
    SSL *tls;
    peer_identity peer;
    frame_reader frames;
    int64_t flushed;   // how much of OpenSSL's present output the socket has taken
    int64_t bytes_in;  // from the socket, so far
    bool input_ended;  // the socket gives no more
    bool output_ended; // the socket takes no more, and output is discarded
    bool peer_closed;  // it closed TLS in good order
    bool cut;          // the failure was that the socket ended, so a retry may succeed
} connection;

// Takes the socket, which it closes after a failure too.
stave_status connection_open(const link_endpoint *endpoint, int socket, bool accepted,
                             connection **opened);
void connection_free(connection *self);

// Goes as far as it can with the TLS handshake, and with exchanging versions and greetings. It is
// done once frame_has_greeting().
stave_status connection_handshake(connection *self);
// The events for which to poll the socket.
short connection_events(const connection *self);

// Encrypts the bytes, and keeps them for connection_flush().
stave_status connection_write(connection *self, const void *bytes, int64_t size);
// The same for a message, which it then frees.
stave_status connection_write_message(connection *self, message *bytes);
// Gives the socket what it will take. Returns how many bytes remain.
int64_t connection_flush(connection *self);

// Takes what the socket has, unless much is already waiting to be read.
void connection_fill(connection *self);
// Reads up to `size` bytes. `*count` is 0 if none have come, or if `peer_closed` is set.
stave_status connection_read(connection *self, void *bytes, int64_t size, int64_t *count);
// Parses what has come, up to the next message's body.
stave_status connection_read_frames(connection *self);
