// What tests of links share: identities, and learning a listener's port from its log.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "harness.h"

typedef struct {
    const char *path;
    char fingerprint[STAVE_FINGERPRINT_BYTES];
} test_identity;

static inline test_identity new_identity(void) {
    static int count;
    char name[32];
    (void)snprintf(name, sizeof name, "identity-%d.pem", count++);
    test_identity made = {.path = test_path(name)};
    ASSERT_OK(stave_identity_create(made.path, made.fingerprint, sizeof made.fingerprint));
    return made;
}

// Pass one, zeroed, to stave_on_link_log() with note_address().
typedef struct {
    char text[64];
    atomic_bool known;
} heard_address;

static inline void note_address(void *context, const char *line) {
    heard_address *address = context;
    if (!address->known && sscanf(line, "listening on %63s", address->text) == 1)
        address->known = true;
}

static inline const char *await_address(const heard_address *address) {
    while (!address->known) usleep(1000);
    return address->text;
}
