// Moves bytes between a socket and OpenSSL, and explains why a handshake failed.
#include "federated/link/connection.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"

// Reading ahead lets an end that is busy sending see keep-alives that lie behind a short message.
enum { READ_BYTES = 1 << 16, READ_AHEAD_BYTES = 1 << 18 };

stave_status connection_open(const link_endpoint *endpoint, int socket, bool accepted,
                             connection **opened) {
    *opened = NULL;
    connection *self = NULL;
    SSL *tls = SSL_new(endpoint->tls);
    BIO *input = BIO_new(BIO_s_mem()), *output = BIO_new(BIO_s_mem());
    if (!tls || !input || !output || ALLOCATE(self, 1)) {
        BIO_free(input);
        BIO_free(output);
        SSL_free(tls);
        (void)close(socket);
        return FAIL(STAVE_ERROR_MEMORY, "out of host memory for a connection");
    }
    *self = (connection){.endpoint = endpoint,
                         .socket = socket,
                         .address = address_of_socket(socket, true),
                         .tls = tls,
                         .peer.trust_index = -1};
    SSL_set_bio(tls, input, output);
    SSL_set_app_data(tls, &self->peer);
    (accepted ? SSL_set_accept_state : SSL_set_connect_state)(tls);
    (void)setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    *opened = self;
    return STAVE_OK;
}

void connection_free(connection *self) {
    if (!self) return;
    SSL_free(self->tls);
    (void)close(self->socket);
    free(self);
}

// ---- The socket ----

static bool would_block(void) {
    return errno == EAGAIN || errno == EINTR;
}

static bool has_room_for_input(const connection *self) {
    return !self->input_ended && BIO_ctrl_pending(SSL_get_rbio(self->tls)) < READ_AHEAD_BYTES;
}

short connection_events(const connection *self) {
    return (short)((has_room_for_input(self) ? POLLIN : 0) |
                   (BIO_ctrl_pending(SSL_get_wbio(self->tls)) ? POLLOUT : 0));
}

void connection_fill(connection *self) {
    if (!has_room_for_input(self)) return;
    char bytes[READ_BYTES];
    const ssize_t count = recv(self->socket, bytes, sizeof bytes, 0);
    if (count < 0 && would_block()) return;
    if (count > 0 && BIO_write(SSL_get_rbio(self->tls), bytes, (int)count) == count)
        self->bytes_in += count;
    else
        self->input_ended = true;
}

int64_t connection_flush(connection *self) {
    BIO *output = SSL_get_wbio(self->tls);
    char *bytes = NULL;
    const int64_t size = BIO_get_mem_data(output, &bytes);
    if (!size) return 0;
    while (self->flushed < size && !self->output_ended) {
        const ssize_t count =
            send(self->socket, bytes + self->flushed, (size_t)(size - self->flushed), MSG_NOSIGNAL);
        if (count < 0 && would_block()) return size - self->flushed;
        if (count < 0) self->output_ended = true;
        if (count > 0) self->flushed += count;
    }
    (void)BIO_reset(output);
    self->flushed = 0;
    return 0;
}

// ---- TLS ----

static stave_status explain_tls_error(const connection *self) {
    const int code = ERR_GET_REASON(ERR_peek_error());
    const char *reason = openssl_reason();
    if (*self->peer.shown.text && self->peer.trust_index < 0)
        return FAIL(STAVE_ERROR_COMM, "has the fingerprint %s, which is not in this end's --trust",
                    self->peer.shown.text);
    if (code == SSL_R_SSLV3_ALERT_BAD_CERTIFICATE)
        return FAIL(STAVE_ERROR_COMM,
                    "refused this end's fingerprint; to accept it, that end needs --trust %s",
                    self->endpoint->own.text);
    if (code == SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE)
        return FAIL(STAVE_ERROR_COMM, "showed no identity, so it has no trusted fingerprint");
    if (!SSL_is_init_finished(self->tls))
        return FAIL(STAVE_ERROR_COMM, "did not complete a TLS 1.3 handshake (%s)", reason);
    return FAIL(STAVE_ERROR_COMM, "sent bytes that TLS refuses (%s)", reason);
}

// Handles a call that could not finish. `*again` says whether more input has come for it.
static stave_status handle_unfinished(connection *self, int result, bool *again) {
    *again = false;
    const int error = SSL_get_error(self->tls, result);
    if (error == SSL_ERROR_ZERO_RETURN) {
        self->peer_closed = true;
        return STAVE_OK;
    }
    if (error != SSL_ERROR_WANT_READ) return explain_tls_error(self);
    const int64_t before = self->bytes_in;
    connection_fill(self);
    *again = self->bytes_in > before;
    self->cut = !*again && self->input_ended;
    return self->cut ? FAIL(STAVE_ERROR_COMM, "closed the connection") : STAVE_OK;
}

stave_status connection_read(connection *self, void *bytes, int64_t size, int64_t *count) {
    size_t read = 0;
    for (bool again = true; again;) {
        ERR_clear_error();
        const int result = SSL_read_ex(self->tls, bytes, (size_t)size, &read);
        if (result > 0) break;
        TRY(handle_unfinished(self, result, &again));
    }
    *count = (int64_t)read;
    return STAVE_OK;
}

stave_status connection_write(connection *self, const void *bytes, int64_t size) {
    size_t written;
    ERR_clear_error();
    if (!size || SSL_write_ex(self->tls, bytes, (size_t)size, &written)) return STAVE_OK;
    return FAIL(STAVE_ERROR_COMM, "cannot be written to (%s)", openssl_reason());
}

stave_status connection_write_message(connection *self, message *bytes) {
    const stave_status status =
        bytes->failed ? FAIL(STAVE_ERROR_MEMORY, "cannot be written to: host memory ran out")
                      : connection_write(self, bytes->bytes, bytes->size);
    message_free(bytes);
    return status;
}

// Reads one piece of the stream. `*whole` is false if the rest of it has not come.
static stave_status read_frame(connection *self, bool *whole) {
    frame_reader *frames = &self->frames;
    *whole = false;
    for (int64_t count; frame_wanted(frames); frames->filled += (int)count) {
        TRY(connection_read(self, frames->bytes + frames->filled, frame_wanted(frames), &count));
        if (!count) return STAVE_OK;
    }
    *whole = true;
    return frame_advance(frames);
}

stave_status connection_read_frames(connection *self) {
    // The limit keeps a flood of keep-alives from holding the thread.
    const int64_t limit = self->bytes_in + 2 * (int64_t)READ_AHEAD_BYTES;
    for (bool whole = true; whole && frame_wanted(&self->frames) && self->bytes_in < limit;)
        TRY(read_frame(self, &whole));
    return STAVE_OK;
}

// ---- The handshake ----

static stave_status advance_tls(connection *self) {
    for (bool again = true; again;) {
        ERR_clear_error();
        const int result = SSL_do_handshake(self->tls);
        if (result == 1) break;
        TRY(handle_unfinished(self, result, &again));
        if (!again) return STAVE_OK;
    }
    if (self->peer.trust_index < 0) return FAIL(STAVE_ERROR_COMM, "showed no trusted identity");
    message opening = {0};
    frame_put_opening(&opening, self->endpoint->role, self->endpoint->timeout);
    return connection_write_message(self, &opening);
}

static stave_status advance_handshake(connection *self) {
    if (!SSL_is_init_finished(self->tls)) TRY(advance_tls(self));
    for (bool whole = SSL_is_init_finished(self->tls); whole && !frame_has_greeting(&self->frames);)
        TRY(read_frame(self, &whole));
    self->cut = self->peer_closed;
    return self->cut ? FAIL(STAVE_ERROR_COMM, "closed the connection") : STAVE_OK;
}

stave_status connection_handshake(connection *self) {
    const stave_status status = advance_handshake(self);
    // After a failure, this sends the alert or the version that tells the peer why.
    (void)connection_flush(self);
    if (!status || !self->cut) return status;
    return FAIL(status, "closed the connection %s",
                self->frames.stage || self->frames.filled ? "in the middle of a message"
                                                          : "before the handshake was complete");
}
