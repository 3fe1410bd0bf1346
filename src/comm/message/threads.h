// Ranks that are threads of one process. They need no MPI.
#pragma once

#include "comm/message/message.h"

enum { MAX_THREAD_RANKS = 256 };

typedef struct stave_thread_group thread_group;

stave_status thread_group_create(int ranks, thread_group **group);
// Call this once no rank uses any channel of the group.
void thread_group_free(thread_group *group);
// A rank's channel to the others. Each rank may ask for it once.
stave_status thread_group_join(thread_group *group, int rank, message_channel *channel);
