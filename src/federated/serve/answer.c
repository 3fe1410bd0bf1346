// Answering one label holder's messages.
#include "federated/serve/answer.h"

#include <stdlib.h>

#include "federated/serve/messages.h"

typedef struct {
    const served_table *served;
    const link_endpoint *endpoint;
    party_link *link;
    message in, out;
    scoring_request request;
} conversation;

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

// Tells the holder that its message was refused, if a parser has failed.
static stave_status refuse_if_failed(const conversation *talk, stave_status status) {
    if (status)
        link_report_failure(talk->link, status == STAVE_ERROR_INPUT  ? FAILURE_OTHER_TRAINING
                                        : status == STAVE_ERROR_COMM ? FAILURE_BAD_MESSAGE
                                                                     : FAILURE_PRIVATE);
    return status;
}

static stave_status send_id_list(conversation *talk) {
    const served_table *served = talk->served;
    TRY(link_receive(talk->link, MESSAGE_ASK_FOR_IDS, 0, &talk->in));
    return link_send_bytes(talk->link, MESSAGE_ID_LIST, served->listed_ids,
                           served->values.rows * LISTED_ID_BYTES);
}

static stave_status answer_lookup(conversation *talk) {
    const served_table *served = talk->served;
    TRY(link_receive(talk->link, MESSAGE_LOOKUP, MAX_LOOKUP_BYTES, &talk->in));
    TRY(refuse_if_failed(
        talk, lookup_answer(talk->in.bytes, talk->in.size, &served->key, served->threads)));
    const int64_t count = talk->in.size / BLINDED_ID_BYTES;
    link_log(talk->endpoint, "%s looked up %lld ID%s", link_name(talk->link), (long long)count,
             plural(count));
    return link_send(talk->link, MESSAGE_LOOKUP_REPLY, &talk->in);
}

static stave_status accept_request(conversation *talk) {
    const served_table *served = talk->served;
    TRY(link_receive(talk->link, MESSAGE_REQUEST, MAX_REQUEST_BYTES, &talk->in));
    TRY(refuse_if_failed(talk, request_parse(talk->in.bytes, talk->in.size, served->part,
                                             served->values.rows, &talk->request)));
    link_log(talk->endpoint, "%s asked about %lld row%s", link_name(talk->link),
             (long long)talk->request.rows, plural(talk->request.rows));
    acceptance_write(&talk->out, served->part);
    return link_send(talk->link, MESSAGE_ACCEPTANCE, &talk->out);
}

static stave_status answer_question(conversation *talk) {
    const served_table *served = talk->served;
    TRY(link_receive(talk->link, MESSAGE_QUESTION, question_max_bytes(&talk->request), &talk->in));
    TRY(refuse_if_failed(talk, question_answer(talk->in.bytes, talk->in.size, served->part,
                                               &served->values, served->listed_rows, &talk->request,
                                               &talk->out)));
    return link_send(talk->link, MESSAGE_ANSWER, &talk->out);
}

static stave_status answer_messages(conversation *talk) {
    if (link_peer_role(talk->link) == ROLE_SERVER)
        return refuse_if_failed(talk, FAIL(STAVE_ERROR_COMM, "it runs stave serve too"));
    for (;;) {
        message_type type;
        TRY(link_peek(talk->link, &type));
        if (!type) return STAVE_OK;
        TRY(type == MESSAGE_ASK_FOR_IDS ? send_id_list(talk)
            : type == MESSAGE_LOOKUP    ? answer_lookup(talk)
            : type == MESSAGE_QUESTION  ? answer_question(talk)
                                        : accept_request(talk));
    }
}

void answer_holder(const served_table *served, const link_endpoint *endpoint, party_link *link) {
    conversation talk = {.served = served, .endpoint = endpoint, .link = link};
    link_log(endpoint, "%s is connected; its fingerprint is %s", link_name(link),
             link_fingerprint(link));
    const stave_status status = answer_messages(&talk);
    if (!status)
        link_log(endpoint, "%s has left", link_name(link));
    else if (status != STAVE_ERROR_CALLER) // which means that the server is stopping
        link_log(endpoint, "dropped %s: %s", link_name(link), status_message());
    message_free(&talk.in);
    message_free(&talk.out);
    free(talk.request.positions);
}
