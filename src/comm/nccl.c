// Sums of device memory through NCCL, whose library is loaded when a job first needs it.
#include <dlfcn.h>
#include <nccl.h>
#include <stdio.h>
#include <string.h>

#include "comm/nccl_link.h"

_Static_assert(sizeof(nccl_id) == sizeof(ncclUniqueId), "an nccl_id holds an ncclUniqueId");

#define FUNCTIONS(X)                                                                               \
    X(GetLastError)                                                                                \
    X(GetErrorString)                                                                              \
    X(GetUniqueId) X(CommInitRankConfig) X(AllReduce) X(CommGetAsyncError) X(CommAbort)

static struct {
#define DECLARE(name) __typeof__(nccl##name) *(name);
    FUNCTIONS(DECLARE)
#undef DECLARE
    char failure[MESSAGE_BYTES / 2]; // why it could not be loaded, or empty
} nccl;

// The functions are looked up as a linked program's would be, so that a profiler can wrap them.
static void load(void) {
    bool found = dlopen("libnccl.so.2", RTLD_NOW | RTLD_GLOBAL);
#define FIND(name)                                                                                 \
    if (found) nccl.name = dlsym(RTLD_DEFAULT, "nccl" #name);                                      \
    found = found && nccl.name;
    FUNCTIONS(FIND)
#undef FIND
    if (!found) (void)snprintf(nccl.failure, sizeof nccl.failure, "%s", dlerror());
}

stave_status nccl_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!*nccl.failure) return STAVE_OK;
    return FAIL(STAVE_ERROR_COMM,
                "ranks on several GPUs need NCCL, which cannot be loaded (%s); load your cluster's "
                "NCCL module, so that LD_LIBRARY_PATH has its folder, or run pip install "
                "'stave-boost[nccl]', or pass --comm mpi, which is slower",
                nccl.failure);
}

static stave_status nccl_status(ncclResult_t result) {
    if (result == ncclSuccess || result == ncclInProgress) return STAVE_OK;
    const char *detail = nccl.GetLastError(NULL);
    return FAIL(STAVE_ERROR_COMM, "NCCL failed: %s%s%s", nccl.GetErrorString(result),
                *detail ? ": " : "", detail);
}

static stave_status stopped_error(void) {
    return FAIL(STAVE_ERROR_COMM, "NCCL was stopped after a failure");
}

stave_status nccl_make_id(nccl_id *id) {
    ncclUniqueId made = {{0}};
    TRY(nccl_status(nccl.GetUniqueId(&made)));
    memcpy(id, &made, sizeof made);
    return STAVE_OK;
}

stave_status nccl_start(nccl_link *link, const device *dev, const nccl_id *id, int rank, int size) {
    ncclUniqueId given;
    memcpy(&given, id, sizeof given);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    pthread_mutex_lock(&link->lock);
    link->ordinal = dev->ordinal;
    link->stream = dev->stream;
    // NCCL's thread may write the handle after this returns, so it is not given a local variable.
    const stave_status status =
        link->ended
            ? stopped_error()
            : nccl_status(nccl.CommInitRankConfig(&link->handle, size, given, rank, &config));
    pthread_mutex_unlock(&link->lock);
    return status;
}

stave_status nccl_sum(nccl_link *link, uint64_t *words, int64_t count) {
    pthread_mutex_lock(&link->lock);
    const stave_status status =
        link->ended ? stopped_error()
                    : nccl_status(nccl.AllReduce(words, words, (size_t)count, ncclUint64, ncclSum,
                                                 link->handle, link->stream));
    pthread_mutex_unlock(&link->lock);
    return status;
}

stave_status nccl_poll(nccl_link *link, bool *ready) {
    ncclResult_t state = ncclInProgress;
    pthread_mutex_lock(&link->lock);
    const stave_status status =
        link->ended ? stopped_error() : nccl_status(nccl.CommGetAsyncError(link->handle, &state));
    pthread_mutex_unlock(&link->lock);
    *ready = state == ncclSuccess;
    return status ? status : nccl_status(state);
}

// ncclCommAbort stops the kernels first, but may then wait for a stopped rank of the same node, so
// it gets a thread of its own.
static void *abort_communicator(void *argument) {
    nccl_link *link = argument;
    (void)cudaSetDevice(link->ordinal);
    (void)nccl.CommAbort(link->handle);
    link->ending = false;
    return NULL;
}

// A job that went well ends this way too, once every rank's stream is idle, so that there is
// nothing to abort.
void nccl_end(nccl_link *link) {
    pthread_mutex_lock(&link->lock);
    if (link->handle && !link->ended) {
        link->ending = true;
        pthread_t thread;
        if (pthread_create(&thread, NULL, abort_communicator, link))
            abort_communicator(link);
        else
            pthread_detach(thread);
    }
    link->ended = true;
    pthread_mutex_unlock(&link->lock);
}
