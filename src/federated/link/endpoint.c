// Sets up TLS 1.3 so that it accepts only the trusted fingerprints, and passes on lines for a log.
#include "federated/link/endpoint.h"

#include <openssl/ssl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static _Thread_local stave_warning_fn thread_log;
static _Thread_local void *thread_log_context;

void link_set_log(stave_warning_fn receive, void *context) {
    thread_log = receive;
    thread_log_context = context;
}

void link_log(const link_endpoint *endpoint, const char *format, ...) {
    if (!endpoint || !endpoint->log) return;
    char line[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    endpoint->log(endpoint->log_context, line);
}

// Takes the place of checking a chain of certificates. OpenSSL itself then checks that the peer has
// the certificate's private key.
static int check_fingerprint(X509_STORE_CTX *store, void *argument) {
    const link_endpoint *endpoint = argument;
    const SSL *tls = X509_STORE_CTX_get_ex_data(store, SSL_get_ex_data_X509_STORE_CTX_idx());
    peer_identity *peer = SSL_get_app_data(tls);
    const bool hashed = fingerprint_of(X509_STORE_CTX_get0_cert(store), &peer->shown);
    for (int i = 0; hashed && i < endpoint->trusted_count; i++) {
        if (strcmp(peer->shown.text, endpoint->trusted[i].text) != 0) continue;
        peer->trust_index = i;
        return 1;
    }
    X509_STORE_CTX_set_error(store, X509_V_ERR_CERT_REJECTED);
    return 0;
}

static stave_status set_up_tls(link_endpoint *endpoint, const char *identity) {
    SSL_CTX *tls = endpoint->tls = SSL_CTX_new(TLS_method());
    // A resumed session would skip the check of the fingerprint, so there are none.
    if (!tls || !SSL_CTX_set_min_proto_version(tls, TLS1_3_VERSION) ||
        !SSL_CTX_set_num_tickets(tls, 0))
        return FAIL(STAVE_ERROR_COMM, "cannot start TLS: %s", openssl_reason());
    SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_verify(tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    SSL_CTX_set_cert_verify_callback(tls, check_fingerprint, endpoint);
    bool exposed;
    TRY(identity_load(identity, tls, &exposed));
    if (!fingerprint_of(SSL_CTX_get0_certificate(tls), &endpoint->own))
        return FAIL(STAVE_ERROR_INPUT, "%s has no fingerprint: %s", identity, openssl_reason());
    if (exposed)
        link_log(endpoint, "warning: other users can read the private key in %s; run chmod 600",
                 identity);
    return STAVE_OK;
}

stave_status link_endpoint_open(const stave_options *options, link_role role,
                                link_endpoint **endpoint) {
    *endpoint = NULL;
    if (!options->identity)
        return FAIL(STAVE_ERROR_USAGE, "a link to another organisation needs --identity FILE; "
                                       "make one with stave identity --out FILE");
    if (!options->trust)
        return FAIL(STAVE_ERROR_USAGE, "a link to another organisation needs --trust FINGERPRINT, "
                                       "which stave identity printed for that organisation");
    link_endpoint *opened;
    TRY(ALLOCATE(opened, 1));
    *opened = (link_endpoint){.role = role,
                              .timeout = options->timeout,
                              .log = thread_log,
                              .log_context = thread_log_context};
    stave_status status =
        fingerprint_parse_list(options->trust, &opened->trusted, &opened->trusted_count);
    if (!status) status = set_up_tls(opened, options->identity);
    if (status) link_endpoint_close(opened);
    if (!status) *endpoint = opened;
    return status;
}

void link_endpoint_close(link_endpoint *endpoint) {
    if (!endpoint) return;
    SSL_CTX_free(endpoint->tls);
    free(endpoint->trusted);
    free(endpoint);
}
