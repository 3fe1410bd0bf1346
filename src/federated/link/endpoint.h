// An endpoint: this party's identity, whom it trusts, its timeout and its log.
#pragma once

#include "federated/link/frames.h"
#include "federated/link/identity.h"
#include "options/options.h"

BEGIN_C

// It must outlive its links and listeners.
typedef struct link_endpoint {
    SSL_CTX *tls;
    fingerprint own;
    fingerprint *trusted;
    int trusted_count;
    link_role role;
    double timeout;
    stave_warning_fn log;
    void *log_context;
} link_endpoint;

// Reads the options identity, trust and timeout, and keeps the calling thread's log function.
stave_status link_endpoint_open(const stave_options *options, link_role role,
                                link_endpoint **endpoint);
void link_endpoint_close(link_endpoint *endpoint);
// Hands one line to the endpoint's log function, if it has one. Any thread may call this.
void link_log(const link_endpoint *endpoint, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// As stave_on_link_log().
void link_set_log(stave_warning_fn receive, void *context);

// What a handshake found out about its peer. It is the application data of the connection's SSL.
typedef struct {
    fingerprint shown; // empty until the peer has shown a certificate
    int trust_index;   // -1 unless that is trusted
} peer_identity;

END_C
