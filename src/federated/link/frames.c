// Writes and parses the opening of a link, the headers of messages, keep-alives and failures.
#include "federated/link/frames.h"

#include <math.h>
#include <string.h>

static const char MAGIC[] = "StaveFed";

enum { MAGIC_BYTES = sizeof MAGIC - 1, GREETING_BYTES = 8, FAILURE_BYTES = 4 };

void frame_put_header(message *out, message_type type, int64_t size) {
    message_put_u32(out, type);
    message_put_i64(out, size);
}

void frame_put_opening(message *out, link_role role, double timeout) {
    message_put_bytes(out, MAGIC, MAGIC_BYTES);
    message_put_u32(out, PROTOCOL_VERSION);
    frame_put_header(out, MESSAGE_GREETING, GREETING_BYTES);
    message_put_u32(out, role);
    message_put_u32(out, (uint32_t)fmin(timeout * 1e3, UINT32_MAX));
}

int frame_wanted(const frame_reader *frames) {
    static const int sizes[FRAME_PEER_FAILED + 1] = {[FRAME_VERSION] = MAGIC_BYTES + 4,
                                                     [FRAME_GREETING_HEADER] = FRAME_HEADER_BYTES,
                                                     [FRAME_GREETING] = GREETING_BYTES,
                                                     [FRAME_HEADER] = FRAME_HEADER_BYTES,
                                                     [FRAME_FAILURE] = FAILURE_BYTES};
    return sizes[frames->stage] - frames->filled;
}

static stave_status parse_version(frame_reader *frames, message_reader *in) {
    if (memcmp(message_get_bytes(in, MAGIC_BYTES), MAGIC, MAGIC_BYTES) != 0)
        return FAIL(STAVE_ERROR_COMM, "does not speak Stave's protocol");
    const uint32_t version = message_get_u32(in);
    if (version != PROTOCOL_VERSION)
        return FAIL(STAVE_ERROR_COMM,
                    "speaks version %u of the protocol, but this end speaks version %d; install "
                    "the same release of Stave at both",
                    version, PROTOCOL_VERSION);
    frames->stage = FRAME_GREETING_HEADER;
    return STAVE_OK;
}

static void parse_header(frame_reader *frames, message_reader *in) {
    const uint32_t type = message_get_u32(in);
    const uint64_t size = message_get_u64(in);
    const bool first = frames->stage == FRAME_GREETING_HEADER;
    message_require(in, type > 0 && type < MESSAGE_TYPES, "its type is unknown");
    message_require(in, first == (type == MESSAGE_GREETING), "it is out of order");
    const int64_t fixed = type == MESSAGE_GREETING     ? GREETING_BYTES
                          : type == MESSAGE_FAILURE    ? FAILURE_BYTES
                          : type == MESSAGE_KEEP_ALIVE ? 0
                                                       : -1;
    message_require(in, size <= (uint64_t)(fixed < 0 ? INT64_MAX : fixed), "it is too long");
    if (!message_require(in, (int64_t)size >= fixed, "it is too short")) return;
    frames->type = (message_type)type;
    frames->size = (int64_t)size;
    frames->stage = type == MESSAGE_GREETING     ? FRAME_GREETING
                    : type == MESSAGE_FAILURE    ? FRAME_FAILURE
                    : type == MESSAGE_KEEP_ALIVE ? FRAME_HEADER
                                                 : FRAME_BODY;
}

stave_status frame_advance(frame_reader *frames) {
    message_reader in = message_read(frames->bytes, frames->filled);
    frames->filled = 0;
    if (frames->stage == FRAME_VERSION) return parse_version(frames, &in);
    if (frames->stage == FRAME_GREETING) {
        frames->role = (link_role)message_get_index(&in, LINK_ROLES);
        frames->timeout = message_get_u32(&in) / 1e3;
        if (!in.fault) frames->stage = FRAME_HEADER;
    } else if (frames->stage == FRAME_FAILURE) {
        frames->reason = (failure_reason)message_get_index(&in, FAILURE_REASONS);
        if (!in.fault) frames->stage = FRAME_PEER_FAILED;
    } else {
        parse_header(frames, &in);
    }
    frames->refused = in.fault;
    return in.fault ? FAIL(STAVE_ERROR_COMM, "sent a malformed message: %s", in.fault) : STAVE_OK;
}
