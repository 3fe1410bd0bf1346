// The inside of an endpoint, for this folder's files.
#pragma once

#include "federated/link/identity.h"
#include "federated/link/link.h"

struct link_endpoint {
    SSL_CTX *tls;
    fingerprint own;
    fingerprint *trusted;
    int trusted_count;
    link_role role;
    double timeout;
    stave_warning_fn log;
    void *log_context;
};

// What a handshake found out about its peer. It is the application data of the connection's SSL.
typedef struct {
    fingerprint shown; // empty until the peer has shown a certificate
    int trust_index;   // -1 unless that is trusted
} peer_identity;
