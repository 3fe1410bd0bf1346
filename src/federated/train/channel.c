// Sending on a party's links, and passing what rank 0 receives on to the party's other ranks.
#include "federated/train/channel.h"

stave_status send_to_all_parties(const session *parties, message_type type, message *out) {
    for (int i = 0; i < session_link_count(parties); i++)
        TRY(link_send(session_link(parties, i), type, out));
    message_reset(out);
    return STAVE_OK;
}

holder_channel channel_open(comm *ranks) {
    return (holder_channel){.ranks = ranks,
                            .link = comm_rank(ranks) ? NULL : session_link(session_of(ranks), 0)};
}

void channel_close(holder_channel *channel) {
    message_free(&channel->in);
    message_free(&channel->out);
}

stave_status channel_peek(holder_channel *channel, message_type *type) {
    if (channel->link) TRY(link_peek(channel->link, type));
    int64_t number = channel->link ? *type : 0;
    TRY(comm_broadcast(channel->ranks, &number, sizeof number, 0));
    *type = (message_type)number;
    return STAVE_OK;
}

stave_status channel_receive(holder_channel *channel, message_type type, int64_t limit) {
    message *in = &channel->in;
    if (channel->link) TRY(link_receive(channel->link, type, limit, in));
    int64_t size = in->size;
    TRY(comm_broadcast(channel->ranks, &size, sizeof size, 0));
    if (!channel->link) {
        message_reset(in);
        if (size && !message_put_space(in, size))
            return FAIL(STAVE_ERROR_MEMORY, "out of host memory for a message");
    }
    return comm_broadcast(channel->ranks, in->bytes, size, 0);
}

stave_status channel_send(holder_channel *channel, message_type type) {
    if (channel->link) TRY(link_send(channel->link, type, &channel->out));
    message_reset(&channel->out);
    return STAVE_OK;
}
