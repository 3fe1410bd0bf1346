// How each side of a training uses its links, which only its rank 0 holds.
#pragma once

#include "federated/link/session.h"

BEGIN_C

// On the label holder's rank 0, sends `out` to every feature party, and empties it.
stave_status send_to_all_parties(const session *parties, message_type type, message *out);

// A feature party's link to the label holder, as all of the party's ranks see it.
typedef struct {
    comm *ranks;
    party_link *link; // NULL on ranks other than 0
    message in, out;
} holder_channel;

holder_channel channel_open(comm *ranks);
void channel_close(holder_channel *channel);
// Collective. Waits for the next message, and gives its type, or 0 if the holder has left.
stave_status channel_peek(holder_channel *channel, message_type *type);
// Collective. Gives every rank the next message in `in`.
stave_status channel_receive(holder_channel *channel, message_type type, int64_t limit);
// Sends rank 0's `out`, and empties it on every rank.
stave_status channel_send(holder_channel *channel, message_type type);

END_C
