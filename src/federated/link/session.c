// Opens a job's session, settles who the label holder is, and spreads failures between parties.
#include "federated/link/session.h"

#include <stdlib.h>

#include "base/memory.h"
#include "federated/link/link_set.h"

struct session {
    comm *job;
    link_set set;      // empty on ranks other than 0
    message *id_lists; // one for each link, if the other parties are servers
    // Every rank has these, from session_share_outcome().
    int link_count;
    bool has_servers, knows_holder, is_holder;
};

// ---- Failures ----

void session_report_failure(session *parties, failure_reason reason) {
    for (int i = 0; i < parties->set.count; i++) link_report_failure(parties->set.links[i], reason);
}

static void report_job_failure(session *parties) {
    if (parties->has_servers) return;
    failure_reason reason = FAILURE_PRIVATE;
    for (int i = 0; i < parties->set.count; i++) {
        if (!link_has_failed(parties->set.links[i])) continue;
        link_report_failure(parties->set.links[i], FAILURE_PRIVATE);
        reason = FAILURE_OTHER_PARTY;
    }
    session_report_failure(parties, reason);
}

stave_status session_share_outcome(session *parties, stave_status status) {
    if (status) report_job_failure(parties);
    TRY(comm_agree(parties->job, status));
    int64_t state[] = {parties->set.count, parties->has_servers, parties->knows_holder,
                       parties->is_holder};
    TRY(comm_broadcast(parties->job, state, sizeof state, 0));
    parties->link_count = (int)state[0];
    parties->has_servers = state[1];
    parties->knows_holder = state[2];
    parties->is_holder = state[3];
    return STAVE_OK;
}

stave_status session_check(const session *parties) {
    for (int i = 0; i < parties->set.count; i++) TRY(link_check(parties->set.links[i]));
    return STAVE_OK;
}

// ---- Opening and closing ----

static stave_status make_links(session *parties, const stave_options *options) {
    link_set *set = &parties->set;
    TRY(link_set_open(options, set));
    const bool servers = link_peer_role(set->links[0]) == ROLE_SERVER;
    for (int i = 1; i < set->count; i++)
        if ((link_peer_role(set->links[i]) == ROLE_SERVER) != servers)
            return FAIL(STAVE_ERROR_USAGE,
                        "%s runs stave serve, but %s does not; to score, every other party must "
                        "run it, and to train, none",
                        link_name(set->links[servers ? 0 : i]),
                        link_name(set->links[servers ? i : 0]));
    parties->has_servers = parties->knows_holder = parties->is_holder = servers;
    return servers ? ALLOCATE(parties->id_lists, set->count) : STAVE_OK;
}

// Collective.
static stave_status check_options(comm *job, const stave_options *options, bool linked) {
    int64_t any[] = {linked, !linked, options->identity != NULL, options->trust != NULL};
    TRY(comm_max_host(job, any, 4));
    const char *fault = NULL;
    if (any[0] && any[1])
        fault = "some ranks were given --listen or --connect, and others not";
    else if (linked && options->federated)
        fault = "--federated is for parties under one mpirun, and cannot be used with --listen or "
                "--connect; leave it out";
    else if (!linked && any[2])
        fault = "--identity has no effect without --listen or --connect";
    else if (!linked && any[3])
        fault = "--trust has no effect without --listen or --connect";
    return fault ? comm_agree(job, FAIL(STAVE_ERROR_USAGE, "%s", fault)) : STAVE_OK;
}

stave_status session_open(comm *job, const stave_options *options) {
    const bool linked = options->listen || options->connect;
    TRY(check_options(job, options, linked));
    if (!linked) return STAVE_OK;
    session *parties;
    TRY(ALLOCATE(parties, 1));
    parties->job = job;
    comm_set_session(job, parties, report_job_failure);
    return session_share_outcome(parties, comm_rank(job) ? STAVE_OK : make_links(parties, options));
}

void session_close(comm *job) {
    session *parties = session_of(job);
    if (!parties) return;
    const failure_record kept = *status_latest();
    comm_set_session(job, NULL, NULL);
    for (int i = 0; parties->id_lists && i < parties->set.count; i++)
        message_free(&parties->id_lists[i]);
    free(parties->id_lists);
    link_set_close(&parties->set);
    free(parties);
    status_restore(&kept);
}

// ---- The label holder ----

holder_claim session_claim(const session *parties, bool has_labels, bool leads) {
    if (parties->knows_holder) return parties->is_holder ? CLAIM_LEAD : CLAIM_NONE;
    return leads ? CLAIM_LEAD : has_labels ? CLAIM_LABELS : CLAIM_NONE;
}

stave_status session_compare_claims(session *parties, holder_claim own, const holder_claim *others,
                                    bool needed) {
    const link_set *set = &parties->set;
    int strongest = 0;
    for (int i = 1; i < set->count; i++)
        if (others[i] > others[strongest]) strongest = i;
    const char *name = link_name(set->links[strongest]);
    if (!own && !others[strongest]) {
        if (!needed) return STAVE_OK;
        session_report_failure(parties, FAILURE_NO_HOLDER);
        return FAIL(STAVE_ERROR_USAGE,
                    "neither this party nor %s has the labels; give one of them --label", name);
    }
    if (own == others[strongest]) {
        session_report_failure(parties, FAILURE_TWO_HOLDERS);
        return FAIL(STAVE_ERROR_USAGE,
                    "both this party and %s have labels; there must be one label holder, so give "
                    "only one party --label",
                    name);
    }
    parties->knows_holder = true;
    parties->is_holder = own > others[strongest];
    if (parties->is_holder || set->count == 1) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "%s has the labels, and a feature party talks to the label holder alone, but this "
                "one has %d links; link each of the other parties to the label holder",
                name, set->count);
}

static stave_status exchange_hellos(session *parties, party_hello own, message *buffer,
                                    holder_claim *claims) {
    static const char *const verbs[] = {[PURPOSE_TRAIN] = "trains", [PURPOSE_SCORE] = "scores"};
    const link_set *set = &parties->set;
    hello_write(buffer, own);
    for (int i = 0; i < set->count; i++) TRY(link_send(set->links[i], MESSAGE_HELLO, buffer));
    for (int i = 0; i < set->count; i++) {
        party_hello other;
        TRY(link_receive(set->links[i], MESSAGE_HELLO, HELLO_BYTES, buffer));
        TRY(hello_parse(buffer->bytes, buffer->size, &other));
        if (other.purpose != own.purpose)
            return FAIL(STAVE_ERROR_USAGE, "this party %s, but %s %s; both must do the same",
                        verbs[own.purpose], link_name(set->links[i]), verbs[other.purpose]);
        claims[i] = other.is_holder ? CLAIM_LEAD : CLAIM_NONE;
    }
    const bool changed = parties->knows_holder && parties->is_holder != own.is_holder;
    TRY(session_compare_claims(parties, own.is_holder ? CLAIM_LEAD : CLAIM_NONE, claims, true));
    if (!changed) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "the rows were matched in the order of a party that is not the label holder; only "
                "the label holder may have --lead");
}

static stave_status say_hello(session *parties, party_hello own) {
    const char *name = link_name(parties->set.links[0]);
    if (parties->has_servers && own.purpose == PURPOSE_TRAIN)
        return FAIL(STAVE_ERROR_USAGE,
                    "%s runs stave serve, which only scores; to train, it must run stave train",
                    name);
    if (parties->has_servers && !own.is_holder)
        return FAIL(STAVE_ERROR_USAGE,
                    "%s runs stave serve, so this end needs the label holder's part of the model",
                    name);
    if (parties->has_servers) return STAVE_OK;
    message buffer = {0};
    holder_claim *claims;
    TRY(ALLOCATE(claims, parties->set.count));
    const stave_status status = exchange_hellos(parties, own, &buffer, claims);
    message_free(&buffer);
    free(claims);
    return status;
}

stave_status session_hello(session *parties, session_purpose purpose, bool is_holder) {
    const party_hello own = {purpose, is_holder};
    return session_share_outcome(parties, parties->set.count ? say_hello(parties, own) : STAVE_OK);
}

// The feature parties say that they have succeeded, and the holder answers once all have.
static stave_status exchange_agreement(const session *parties) {
    const link_set *set = &parties->set;
    for (int step = 0; step < 2; step++)
        for (int i = 0; i < set->count; i++)
            TRY(step == parties->is_holder
                    ? link_send(set->links[i], MESSAGE_AGREED, NULL)
                    : link_receive_bytes(set->links[i], MESSAGE_AGREED, NULL, 0));
    return STAVE_OK;
}

stave_status session_agree(session *parties, stave_status status) {
    status = comm_agree(parties->job, status);
    if (status) report_job_failure(parties);
    if (status || parties->has_servers) return status;
    return session_share_outcome(parties, exchange_agreement(parties));
}

// ---- Questions ----

session *session_of(const comm *job) {
    return comm_session(job);
}

int session_link_count(const session *parties) {
    return parties->link_count;
}

party_link *session_link(const session *parties, int index) {
    return parties->set.links[index];
}

bool session_has_servers(const session *parties) {
    return parties->has_servers;
}

message *session_id_list(const session *parties, int index) {
    return &parties->id_lists[index];
}

const link_endpoint *session_endpoint(const session *parties) {
    return parties->set.endpoint;
}

bool session_is_holder(const session *parties) {
    return parties->is_holder;
}

bool session_knows_holder(const session *parties) {
    return parties->knows_holder;
}

link_traffic session_traffic(const session *parties) {
    link_traffic total = {0};
    for (int i = 0; i < parties->set.count; i++) {
        const link_traffic one = link_traffic_of(parties->set.links[i]);
        total.bytes_sent += one.bytes_sent;
        total.bytes_received += one.bytes_received;
        total.round_trips = max_i64(total.round_trips, one.round_trips);
    }
    return total;
}
