// Every call to MPI. The functions are looked up by name at run time, and mpi.h gives their types.
// The build defines MPI_FAMILY as the name of the table at the end, and may define MPI_FILES.
#include <dlfcn.h>
#include <mpi.h>
#include <string.h>

#include "comm/mpi/library.h"

#ifndef MPI_FILES
#define MPI_FILES
#endif
#ifdef OPEN_MPI
// Open MPI's constants are the addresses of variables in its library.
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, variable) ((type)dlsym(RTLD_DEFAULT, #variable))
static const char *const files[] = {MPI_FILES "libmpi.so.40", NULL};
enum { USES_PMI = false };
#else
// Intel MPI and MVAPICH use MPICH's name for the library, which Debian changes.
static const char *const files[] = {MPI_FILES "libmpi.so.12", "libmpich.so.12", NULL};
enum { USES_PMI = true };
#endif

// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(Init_thread) X(Initialized) X(Finalize) X(Finalized) X(Abort) X(Query_thread)                \
    X(Error_string) X(Comm_rank) X(Comm_size) X(Comm_get_attr) X(Comm_test_inter) X(Comm_idup)     \
    X(Comm_set_errhandler) X(Comm_free) X(Iallreduce) X(Ibcast) X(Iallgatherv) X(Isend) X(Irecv)   \
    X(Iprobe) X(Recv) X(Test)
// clang-format on

static struct {
#define DECLARE(name) __typeof__(MPI_##name) *(name);
    FUNCTIONS(DECLARE)
#undef DECLARE
    MPI_Comm world;
    MPI_Datatype byte, int64, uint64;
    MPI_Op operations[3]; // by reduction
} mpi;

static const message_ops ops;

_Static_assert(MPI_SUCCESS == 0 && sizeof(MPI_Comm) <= sizeof(message_handle) &&
                   sizeof(MPI_Request) <= sizeof(message_handle),
               "MPI's codes and handles fit those of message.h");

static bool bind_functions(void) {
#define FIND(name)                                                                                 \
    mpi.name = dlsym(RTLD_DEFAULT, "MPI_" #name);                                                  \
    if (!mpi.name) return false;
    FUNCTIONS(FIND)
#undef FIND
    mpi.world = MPI_COMM_WORLD;
    mpi.byte = MPI_BYTE;
    mpi.int64 = MPI_INT64_T;
    mpi.uint64 = MPI_UINT64_T;
    mpi.operations[REDUCE_SUM] = MPI_SUM;
    mpi.operations[REDUCE_MIN] = MPI_MIN;
    mpi.operations[REDUCE_MAX] = MPI_MAX;
    return mpi.world;
}

// ---- Handles ----

static MPI_Comm communicator_of(message_channel channel) {
    MPI_Comm communicator;
    memcpy(&communicator, &channel.handle, sizeof(MPI_Comm));
    return communicator;
}

static message_channel channel_of(MPI_Comm communicator) {
    message_channel channel = {.ops = &ops};
    memcpy(&channel.handle, &communicator, sizeof(MPI_Comm));
    return channel;
}

static MPI_Request *handle_of(message_request *request) {
    return (MPI_Request *)&request->handle;
}

// Marks the request as in progress, if the call that began it succeeded.
static int begun(message_request *request, int code) {
    request->ops = code ? NULL : &ops;
    return code;
}

// ---- Messages ----

static stave_status explain(int code) {
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    mpi.Error_string(code, text, &length);
    return FAIL(STAVE_ERROR_COMM, "MPI failed: %s", text);
}

static int describe(message_channel channel, channel_description *description) {
    *description = (channel_description){0};
    int level = 0, *command, known = 0;
    int code = mpi.Comm_rank(communicator_of(channel), &description->rank);
    if (!code) code = mpi.Comm_size(communicator_of(channel), &description->size);
    if (!code) code = mpi.Query_thread(&level);
    if (!code) code = mpi.Comm_get_attr(mpi.world, MPI_APPNUM, (void *)&command, &known);
    description->allows_threads = level == MPI_THREAD_MULTIPLE;
    description->command = known ? *command : 0;
    return code;
}

static int duplicate(message_channel group, message_channel *copy, message_request *request) {
    copy->ops = &ops;
    return begun(request, mpi.Comm_idup(communicator_of(group), (MPI_Comm *)&copy->handle,
                                        handle_of(request)));
}

static int return_errors(message_channel channel) {
    return mpi.Comm_set_errhandler(communicator_of(channel), MPI_ERRORS_RETURN);
}

static void release(message_channel channel) {
    MPI_Comm communicator = communicator_of(channel);
    mpi.Comm_free(&communicator);
}

static int reduce(message_channel channel, const void *mine, void *combined, int count,
                  reduction how, message_request *request) {
    return begun(request,
                 mpi.Iallreduce(mine, combined, count, how == REDUCE_SUM ? mpi.uint64 : mpi.int64,
                                mpi.operations[how], communicator_of(channel), handle_of(request)));
}

static int broadcast(message_channel channel, void *data, int bytes, int root,
                     message_request *request) {
    return begun(request, mpi.Ibcast(data, bytes, mpi.byte, root, communicator_of(channel),
                                     handle_of(request)));
}

static int gather(message_channel channel, const void *mine, int bytes, void *all,
                  const int *counts, const int *offsets, message_request *request) {
    return begun(request, mpi.Iallgatherv(mine, bytes, mpi.byte, all, counts, offsets, mpi.byte,
                                          communicator_of(channel), handle_of(request)));
}

static int send_message(message_channel channel, const void *data, int bytes, int to, int tag,
                        message_request *request) {
    return begun(request, mpi.Isend(data, bytes, mpi.byte, to, tag, communicator_of(channel),
                                    handle_of(request)));
}

static int receive(message_channel channel, void *data, int bytes, int from, int tag,
                   message_request *request) {
    return begun(request, mpi.Irecv(data, bytes, mpi.byte, from, tag, communicator_of(channel),
                                    handle_of(request)));
}

static bool take(message_channel channel, void *data, int bytes, int tag) {
    MPI_Status found;
    int arrived = 0;
    // A probe that finds nothing may itself bring a message in, so probe twice.
    for (int probe = 0; probe < 2 && !arrived; probe++)
        mpi.Iprobe(MPI_ANY_SOURCE, tag, communicator_of(channel), &arrived, &found);
    return arrived && !mpi.Recv(data, bytes, mpi.byte, found.MPI_SOURCE, tag,
                                communicator_of(channel), MPI_STATUS_IGNORE);
}

static int test(message_request *request, bool *complete) {
    int flag = 0;
    const int code = mpi.Test(handle_of(request), &flag, MPI_STATUS_IGNORE);
    *complete = flag;
    return code;
}

static const message_ops ops = {explain,   describe, duplicate,    return_errors, release, reduce,
                                broadcast, gather,   send_message, receive,       take,    test};

// ---- Starting and ending ----

static bool is_started(void) {
    int started = 0;
    mpi.Initialized(&started);
    return started;
}

static bool is_finalized(void) {
    int finalized = 0;
    mpi.Finalized(&finalized);
    return finalized;
}

static int start(void) {
    int level;
    return mpi.Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
}

static void finalize(void) {
    mpi.Finalize();
}

static void abort_all(int exit_status) {
    mpi.Abort(mpi.world, exit_status);
}

static message_channel world(void) {
    return channel_of(mpi.world);
}

static stave_status adopt(const void *communicator, message_channel *channel) {
    MPI_Comm given = *(const MPI_Comm *)communicator;
    if (given == MPI_COMM_NULL) return FAIL(STAVE_ERROR_USAGE, "the communicator is MPI_COMM_NULL");
    *channel = channel_of(given);
    int between_groups;
    TRY(message_status(*channel, mpi.Comm_test_inter(given, &between_groups)));
    if (between_groups) return FAIL(STAVE_ERROR_USAGE, "a job cannot run on an intercommunicator");
    return STAVE_OK;
}

const mpi_library MPI_FAMILY = {files, USES_PMI, bind_functions, &ops,  is_started, is_finalized,
                                start, finalize, abort_all,      world, adopt};
