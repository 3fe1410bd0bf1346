// The public functions for identities, and for a job's links to other organisations.
#include <string.h>

#include "api/checks.h"
#include "federated/link/identity.h"
#include "federated/link/session.h"

_Static_assert(sizeof(fingerprint) == STAVE_FINGERPRINT_BYTES, "stave.h promises this size");

stave_status stave_identity_create(const char *path, char *fingerprint_text, size_t bytes) {
    NEED(path);
    NEED(fingerprint_text);
    if (bytes < STAVE_FINGERPRINT_BYTES)
        return FAIL(STAVE_ERROR_USAGE, "%s(): a fingerprint needs %d bytes, but there are only %zu",
                    __func__, STAVE_FINGERPRINT_BYTES, bytes);
    fingerprint created;
    TRY(identity_create(path, &created));
    memcpy(fingerprint_text, created.text, sizeof created.text);
    return STAVE_OK;
}

void stave_on_link_log(stave_warning_fn receive, void *context) {
    link_set_log(receive, context);
}

stave_status stave_job_links(const stave_job *job, stave_links *links) {
    NEED(job);
    NEED(links);
    const session *parties = session_of(job);
    const link_traffic total = parties ? session_traffic(parties) : (link_traffic){0};
    *links = (stave_links){.count = parties ? session_link_count(parties) : 0,
                           .bytes_sent = total.bytes_sent,
                           .bytes_received = total.bytes_received,
                           .round_trips = total.round_trips};
    return STAVE_OK;
}
