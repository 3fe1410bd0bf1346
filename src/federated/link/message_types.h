// The number of every type of message between organisations. docs/protocol.md gives their layouts.
#pragma once

// Raise this whenever a message's layout or meaning changes.
enum { PROTOCOL_VERSION = 1 };

typedef enum {
    // 1 to 31: links, sessions and matching rows.
    MESSAGE_GREETING = 1,
    MESSAGE_KEEP_ALIVE = 2,
    MESSAGE_FAILURE = 3,
    MESSAGE_HELLO = 4,
    MESSAGE_AGREED = 5,
    MESSAGE_TABLE = 6,
    MESSAGE_BLINDED_IDS = 7,
    MESSAGE_REBLINDED_IDS = 8,
    MESSAGE_ROW_ORDER = 9,

    // 32 to 63: training.
    MESSAGE_BINNING = 32,
    MESSAGE_COLUMNS = 33,
    MESSAGE_START = 34,
    MESSAGE_TREE = 35,
    MESSAGE_GRADIENTS = 36,
    MESSAGE_SEARCH = 37,
    MESSAGE_SUMS = 38,
    MESSAGE_WINNERS = 39,
    MESSAGE_SPLITS = 40,
    MESSAGE_VALIDATE = 41,
    MESSAGE_SIDES = 42,
    MESSAGE_CHECKPOINT = 43,
    MESSAGE_SAVED = 44,
    MESSAGE_FINISH = 45,

    // 64 to 95: serving.
    MESSAGE_ASK_FOR_IDS = 64,
    MESSAGE_ID_LIST = 65,
    MESSAGE_LOOKUP = 66,
    MESSAGE_LOOKUP_REPLY = 67,
    MESSAGE_REQUEST = 68,
    MESSAGE_ACCEPTANCE = 69,
    MESSAGE_QUESTION = 70,
    MESSAGE_ANSWER = 71,

    MESSAGE_TYPES = 96
} message_type;
