// What the fuzz targets share: an input as text or as a file, and a job of one rank on the CPU.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "comm/comm.h"
#include "options/options.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static inline void require(bool holds, const char *claim) {
    if (holds) return;
    (void)fprintf(stderr, "It is false that %s. The last message: %s\n", claim, status_message());
    abort();
}

// A copy with a terminator, for free().
static inline char *fuzz_text(const uint8_t *bytes, size_t size) {
    char *text = calloc(size + 1, 1);
    require(text, "the input fits in memory");
    return memcpy(text, bytes, size);
}

// The path of a file in memory, which holds these bytes until the next call.
static inline const char *fuzz_file(const uint8_t *bytes, size_t size) {
    static int descriptor = -1;
    static char path[32];
    if (descriptor < 0) descriptor = memfd_create("input", 0);
    require(!ftruncate(descriptor, 0) && pwrite(descriptor, bytes, size, 0) == (ssize_t)size,
            "the input was written");
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return path;
}

// Options are set once, since that takes longer than reading a small input.
static inline comm *fuzz_job(void) {
    static stave_options options;
    if (!options.threads) {
        options_init(&options);
        require(!options_set(&options, "device", "cpu") && !options_set(&options, "threads", "1"),
                "the options are valid");
    }
    comm *job = NULL;
    require(!comm_open(&options, &job), "a job opens");
    return job;
}
