// Messages between threads. Each rank has an inbox. Sending puts a copy in the receiver's inbox,
// and so is complete at once. In a collective, each rank sends its part to every rank, and then
// combines the parts that it receives.
#include "comm/message/threads.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { MAX_CHANNELS = 8, TAG_COLLECTIVE = -1, ANY_RANK = -1 };
enum { CODE_NO_MEMORY = 1, CODE_MISMATCH };

typedef struct message {
    struct message *next;
    int channel, from, tag, bytes;
    int64_t data[];
} message;

typedef struct endpoint endpoint;

// A receive or a collective in progress. It takes a message from each rank from `next` to `last`.
typedef struct {
    endpoint *owner;
    enum { RECEIVE, REDUCE, BROADCAST, GATHER } kind;
    int next, last, tag;
    char *result;
    int bytes, root;
    reduction how;
    const int *counts, *offsets;
} operation;

// One rank's end of one channel.
struct endpoint {
    thread_group *group;
    int rank, channel;
    operation collective, receive;
};

typedef struct {
    pthread_mutex_t lock; // guards the inbox and `joined`
    message *inbox;       // oldest first
    bool joined;
    endpoint ends[MAX_CHANNELS];
    int channels;
} member;

struct stave_thread_group {
    int size;
    member *members;
};

static const message_ops ops;

// ---- Inboxes ----

static int post(const endpoint *from, const void *data, int bytes, int to, int tag) {
    message *sent = malloc(sizeof *sent + (size_t)bytes);
    if (!sent) return CODE_NO_MEMORY;
    *sent = (message){.channel = from->channel, .from = from->rank, .tag = tag, .bytes = bytes};
    if (bytes) memcpy(sent->data, data, (size_t)bytes);
    member *receiver = &from->group->members[to];
    pthread_mutex_lock(&receiver->lock);
    message **end = &receiver->inbox;
    while (*end) end = &(*end)->next;
    *end = sent;
    pthread_mutex_unlock(&receiver->lock);
    return 0;
}

// Removes the oldest message that fits, which the caller then frees. Returns NULL if there is none.
static message *fetch(const endpoint *self, int from, int tag) {
    member *receiver = &self->group->members[self->rank];
    pthread_mutex_lock(&receiver->lock);
    message **at = &receiver->inbox;
    while (*at && ((*at)->channel != self->channel || (*at)->tag != tag ||
                   (from != ANY_RANK && (*at)->from != from)))
        at = &(*at)->next;
    message *found = *at;
    if (found) *at = found->next;
    pthread_mutex_unlock(&receiver->lock);
    return found;
}

// ---- Completing an operation ----

static void combine(reduction how, int64_t *totals, const int64_t *values, int count) {
    if (how == REDUCE_SUM)
        for (int i = 0; i < count; i++)
            totals[i] = (int64_t)((uint64_t)totals[i] + (uint64_t)values[i]);
    else
        for (int i = 0; i < count; i++)
            totals[i] = (how == REDUCE_MIN ? min_i64 : max_i64)(totals[i], values[i]);
}

static int apply(const operation *pending, const message *part) {
    int bytes = pending->kind == GATHER ? pending->counts[part->from] : pending->bytes;
    if (pending->kind == BROADCAST && part->from != pending->root) bytes = 0;
    if (part->bytes != bytes) return CODE_MISMATCH;
    char *to = pending->result + (pending->kind == GATHER ? pending->offsets[part->from] : 0);
    if (pending->kind == REDUCE && part->from > 0)
        combine(pending->how, (int64_t *)to, part->data, bytes / 8);
    else
        memcpy(to, part->data, (size_t)bytes);
    return 0;
}

static int test(message_request *request, bool *complete) {
    operation *pending = request->handle.pointer;
    for (; pending->next <= pending->last; pending->next++) {
        message *part = fetch(pending->owner, pending->next, pending->tag);
        if (!part) return 0;
        const int code = apply(pending, part);
        free(part);
        if (code) return code;
    }
    *complete = true;
    return 0;
}

// ---- Starting an operation ----

static int start_collective(message_channel channel, const void *mine, int bytes, operation pending,
                            message_request *request) {
    endpoint *self = channel.handle.pointer;
    pending.owner = self;
    pending.last = self->group->size - 1;
    pending.tag = TAG_COLLECTIVE;
    self->collective = pending;
    *request = (message_request){&ops, {&self->collective}};
    int code = 0;
    for (int to = 0; to <= pending.last && !code; to++)
        code = post(self, mine, bytes, to, TAG_COLLECTIVE);
    return code;
}

static int reduce(message_channel channel, const void *mine, void *combined, int count,
                  reduction how, message_request *request) {
    const operation pending = {.kind = REDUCE, .result = combined, .bytes = 8 * count, .how = how};
    return start_collective(channel, mine, 8 * count, pending, request);
}

// The other ranks send empty parts, so that the root cannot run far ahead and fill their inboxes.
static int broadcast(message_channel channel, void *data, int bytes, int root,
                     message_request *request) {
    const endpoint *self = channel.handle.pointer;
    const operation pending = {.kind = BROADCAST, .result = data, .bytes = bytes, .root = root};
    return start_collective(channel, data, self->rank == root ? bytes : 0, pending, request);
}

static int gather(message_channel channel, const void *mine, int bytes, void *all,
                  const int *counts, const int *offsets, message_request *request) {
    const operation pending = {.kind = GATHER, .result = all, .counts = counts, .offsets = offsets};
    return start_collective(channel, mine, bytes, pending, request);
}

static int send_message(message_channel channel, const void *data, int bytes, int to, int tag,
                        message_request *request) {
    request->ops = NULL;
    return post(channel.handle.pointer, data, bytes, to, tag);
}

static int receive(message_channel channel, void *data, int bytes, int from, int tag,
                   message_request *request) {
    endpoint *self = channel.handle.pointer;
    self->receive = (operation){self, RECEIVE, from, from, tag, .result = data, .bytes = bytes};
    *request = (message_request){&ops, {&self->receive}};
    return 0;
}

static bool take(message_channel channel, void *data, int bytes, int tag) {
    message *found = fetch(channel.handle.pointer, ANY_RANK, tag);
    const bool taken = found && found->bytes == bytes;
    if (taken) memcpy(data, found->data, (size_t)bytes);
    free(found);
    return taken;
}

// ---- Channels ----

static stave_status explain(int code) {
    return code == CODE_NO_MEMORY
               ? FAIL(STAVE_ERROR_MEMORY, "out of memory for a message to another rank")
               : FAIL(STAVE_ERROR_COMM, "the ranks made different calls");
}

static int describe(message_channel channel, channel_description *description) {
    const endpoint *self = channel.handle.pointer;
    *description = (channel_description){self->rank, self->group->size, .allows_threads = true,
                                         .are_threads = true};
    return 0;
}

static int open_channel(thread_group *group, int rank, message_channel *channel) {
    member *self = &group->members[rank];
    if (self->channels == MAX_CHANNELS) return CODE_NO_MEMORY;
    endpoint *end = &self->ends[self->channels];
    *end = (endpoint){.group = group, .rank = rank, .channel = self->channels++};
    *channel = (message_channel){&ops, {end}};
    return 0;
}

// The ranks make their channels in the same order, so they agree on a channel's number.
static int duplicate(message_channel group, message_channel *copy, message_request *request) {
    const endpoint *self = group.handle.pointer;
    request->ops = NULL;
    return open_channel(self->group, self->rank, copy);
}

static int return_errors(message_channel channel) {
    return 0;
}

static void release(message_channel channel) {} // the group owns its channels

static const message_ops ops = {explain,   describe, duplicate,    return_errors, release, reduce,
                                broadcast, gather,   send_message, receive,       take,    test};

// ---- Groups ----

stave_status thread_group_create(int ranks, thread_group **group) {
    if (ranks < 1 || ranks > MAX_THREAD_RANKS)
        return FAIL(STAVE_ERROR_USAGE, "a process can run from 1 to %d ranks, not %d",
                    MAX_THREAD_RANKS, ranks);
    member *members;
    TRY(ALLOCATE(members, ranks));
    const stave_status status = ALLOCATE(*group, 1);
    if (status) {
        free(members);
        return status;
    }
    for (int rank = 0; rank < ranks; rank++) pthread_mutex_init(&members[rank].lock, NULL);
    **group = (thread_group){ranks, members};
    return STAVE_OK;
}

void thread_group_free(thread_group *group) {
    if (!group) return;
    for (int rank = 0; rank < group->size; rank++) {
        for (message *unread = group->members[rank].inbox, *next; unread; unread = next) {
            next = unread->next;
            free(unread);
        }
        pthread_mutex_destroy(&group->members[rank].lock);
    }
    free(group->members);
    free(group);
}

stave_status thread_group_join(thread_group *group, int rank, message_channel *channel) {
    *channel = (message_channel){0};
    if (rank < 0 || rank >= group->size)
        return FAIL(STAVE_ERROR_USAGE, "a group of %d threads has no rank %d", group->size, rank);
    member *self = &group->members[rank];
    pthread_mutex_lock(&self->lock);
    const bool joined = self->joined;
    self->joined = true;
    pthread_mutex_unlock(&self->lock);
    if (joined)
        return FAIL(STAVE_ERROR_USAGE,
                    "rank %d has already opened a job in this group; make a group for each job",
                    rank);
    if (group->size > 1) (void)open_channel(group, rank, channel);
    return STAVE_OK;
}
