// Creates and loads identities, and computes and parses their fingerprints.
#include "federated/link/identity.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sodium.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

const char *openssl_reason(void) {
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return reason ? reason : "OpenSSL gave no reason";
}

// ---- Fingerprints ----

bool fingerprint_of(const X509 *certificate, fingerprint *result) {
    unsigned char *der = NULL, digest[SHA256_DIGEST_LENGTH];
    const int size = i2d_X509_PUBKEY(X509_get_X509_PUBKEY(certificate), &der);
    const bool hashed = size > 0 && SHA256(der, (size_t)size, digest);
    OPENSSL_free(der);
    if (hashed) sodium_bin2hex(result->text, sizeof result->text, digest, sizeof digest);
    return hashed;
}

stave_status fingerprint_parse_list(const char *text, fingerprint **list, int *count) {
    *count = 0;
    TRY(ALLOCATE(*list, (int64_t)strlen(text) / FINGERPRINT_DIGITS));
    do {
        text += strspn(text, " ");
        const size_t length = strcspn(text, ",");
        if (length != FINGERPRINT_DIGITS || strspn(text, "0123456789abcdefABCDEF") != length)
            return FAIL(STAVE_ERROR_USAGE,
                        "--trust must be a fingerprint of %d hexadecimal digits, as stave identity "
                        "prints it, not \"%.*s\"",
                        FINGERPRINT_DIGITS, (int)min_i64((int64_t)length, 200), text);
        fingerprint *added = *list + *count;
        for (size_t i = 0; i < length; i++) added->text[i] = (char)tolower(text[i]);
        const fingerprint *first = *list;
        while (strcmp(first->text, added->text) != 0) first++;
        *count += first == added;
        text += length;
    } while (*text++);
    return STAVE_OK;
}

// ---- Creating ----

// Peers look only at the key, so the certificate has a fixed name and never expires.
static bool self_sign(X509 *certificate, EVP_PKEY *key) {
    X509_NAME *name = X509_get_subject_name(certificate);
    return X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) &&
           ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "20000101000000Z") &&
           ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z") &&
           X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const unsigned char *)"Stave", -1,
                                      -1, 0) &&
           X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
           X509_sign(certificate, key, NULL);
}

static stave_status write_new_file(const char *path, BIO *pem) {
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0 && errno == EEXIST)
        return FAIL(STAVE_ERROR_IO,
                    "%s already exists, and an identity is never overwritten; choose another path",
                    path);
    if (file < 0) return FAIL(STAVE_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
    char *text = NULL;
    const long size = BIO_get_mem_data(pem, &text);
    errno = ENOSPC; // a short write sets none
    bool written = !fchmod(file, 0600) && write(file, text, (size_t)size) == size && !fsync(file);
    written = !close(file) && written;
    if (written) return STAVE_OK;
    status_set_message("cannot write %s: %s", path, strerror(errno));
    (void)unlink(path);
    return STAVE_ERROR_IO;
}

stave_status identity_create(const char *path, fingerprint *created) {
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
    X509 *certificate = X509_new();
    BIO *pem = BIO_new(BIO_s_secmem()); // it is wiped when it is freed
    const bool made = key && certificate && pem && self_sign(certificate, key) &&
                      fingerprint_of(certificate, created) &&
                      PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL) &&
                      PEM_write_bio_X509(pem, certificate);
    const stave_status status =
        made ? write_new_file(path, pem)
             : FAIL(STAVE_ERROR_IO, "cannot make an identity: %s", openssl_reason());
    BIO_free(pem);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return status;
}

// ---- Loading ----

stave_status identity_load(const char *path, SSL_CTX *context, bool *exposed) {
    struct stat about;
    if (stat(path, &about) || access(path, R_OK))
        return FAIL(STAVE_ERROR_IO, "cannot read the identity %s: %s", path, strerror(errno));
    *exposed = about.st_mode & (S_IRGRP | S_IROTH);
    // An empty password keeps OpenSSL from asking for one at the terminal.
    static char no_password[] = "";
    SSL_CTX_set_default_passwd_cb_userdata(context, no_password);
    if (SSL_CTX_use_certificate_file(context, path, SSL_FILETYPE_PEM) == 1 &&
        SSL_CTX_use_PrivateKey_file(context, path, SSL_FILETYPE_PEM) == 1 &&
        SSL_CTX_check_private_key(context) == 1)
        return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "%s is not an identity, which holds a private key and its certificate (%s); make "
                "one with stave identity",
                path, openssl_reason());
}
