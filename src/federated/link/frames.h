// The bytes inside TLS: the protocol's version, a greeting, and then messages, each after a header.
#pragma once

#include "federated/link/message.h"
#include "federated/link/message_types.h"

BEGIN_C

enum { FRAME_HEADER_BYTES = 12 };

// What one end tells the other about itself as soon as they are connected.
typedef enum {
    ROLE_UNDECIDED, // a job, whose tables or model will say whether it is the label holder
    ROLE_HOLDER,    // a job that was opened with the option label, label-file or lead
    ROLE_SERVER,    // stave serve
    LINK_ROLES
} link_role;

// All that a peer is told of a failure. Each has a fixed sentence at the receiving end.
typedef enum {
    FAILURE_PRIVATE,          // see that party's own log
    FAILURE_BAD_MESSAGE,      // a message was malformed, too long, or of an unexpected type
    FAILURE_OTHER_PARTY,      // a third party failed
    FAILURE_NO_HOLDER,        // no party has the labels
    FAILURE_TWO_HOLDERS,      // several have
    FAILURE_NO_OVERLAP,       // no ID is in every party's table
    FAILURE_OTHER_TRAINING,   // the parts of the model come from different trainings
    FAILURE_BUSY,             // a server has too many connections
    FAILURE_OTHER_CHECKPOINT, // its checkpoint does not fit the label holder's
    FAILURE_REASONS
} failure_reason;

// Appends what an end sends first. `timeout` tells the peer how often to send keep-alives.
void frame_put_opening(message *out, link_role role, double timeout);
// Appends a header, which `size` bytes of body must follow.
void frame_put_header(message *out, message_type type, int64_t size);

typedef enum {
    FRAME_VERSION, // these five are read by frame_advance()
    FRAME_GREETING_HEADER,
    FRAME_GREETING,
    FRAME_HEADER,
    FRAME_FAILURE,
    FRAME_BODY,        // the caller reads `size` bytes, and sets the stage back to FRAME_HEADER
    FRAME_PEER_FAILED, // nothing follows
} frame_stage;

// Parses a peer's stream, apart from the bodies of the caller's messages. It starts zeroed.
typedef struct {
    frame_stage stage;
    uint8_t bytes[FRAME_HEADER_BYTES]; // the caller appends frame_wanted() bytes here
    int filled;
    link_role role; // from the greeting
    double timeout;
    message_type type; // from the latest header
    int64_t size;
    failure_reason reason;
    bool refused; // frame_advance() has failed
} frame_reader;

// How many more bytes frame_advance() needs. It is 0 in the last two stages.
int frame_wanted(const frame_reader *frames);
// Parses the bytes, once they are all there. A failure's message follows "the party ...".
stave_status frame_advance(frame_reader *frames);

static inline bool frame_has_greeting(const frame_reader *frames) {
    return frames->stage > FRAME_GREETING;
}

END_C
