// An organisation's identity: an Ed25519 key and its self-signed certificate, in one PEM file.
#pragma once

#include <openssl/types.h>

#include "base/status.h"

BEGIN_C

enum { FINGERPRINT_DIGITS = 64 };

// The SHA-256 of a public key (its DER SubjectPublicKeyInfo), in lower-case hexadecimal.
typedef struct {
    char text[FINGERPRINT_DIGITS + 1];
} fingerprint;

// Writes a new identity, with mode 0600. It fails if the path exists.
stave_status identity_create(const char *path, fingerprint *created);
// Makes the file's key and certificate those of a TLS context. `exposed` says whether other users
// may read the file.
stave_status identity_load(const char *path, SSL_CTX *context, bool *exposed);

bool fingerprint_of(const X509 *certificate, fingerprint *result);
// Parses --trust, and leaves out repeats. The caller frees `*list`, after a failure too.
stave_status fingerprint_parse_list(const char *text, fingerprint **list, int *count);

// Why OpenSSL's latest call on this thread failed. This empties the thread's queue of errors.
const char *openssl_reason(void);

END_C
