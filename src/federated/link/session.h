// A session: the links of a job that was opened with --listen or --connect.
//
// The job's ranks are all one party, and job_is_federated() is false. Rank 0 holds the links, and
// the other ranks may wait in a collective for as long as it waits for a peer. "Collective" below
// means over this party's ranks. Once a public function fails on any of them, the other parties are
// told, without the message. Servers are not told, so the job can go on to score another table.
//
// Between jobs, opening a table matches its rows with those of the tables that the other parties
// open at that point. Against servers it looks up the IDs of the table's rows.
#pragma once

#include "comm/comm.h"
#include "federated/link/link.h"
#include "federated/link/session_messages.h"

BEGIN_C

typedef struct session session;

// Collective. If the options have listen or connect, makes every link, and attaches the session to
// the job. Otherwise it does nothing.
stave_status session_open(comm *job, const stave_options *options);
// Closes the job's session, if it has one.
void session_close(comm *job);
// The job's session, on every rank, or NULL if it has no links.
session *session_of(const comm *job);

// The label holder has a link to each feature party, in the order of its --trust. A feature party
// has one, to the holder. Every rank knows the count, but only rank 0 may ask for a link.
int session_link_count(const session *parties);
party_link *session_link(const session *parties, int index);
// Whether the other parties are servers (stave serve), and not jobs. Every rank knows.
bool session_has_servers(const session *parties);
// Where rank 0 keeps the list of blinded IDs that came on a link to a server. It starts empty.
message *session_id_list(const session *parties, int index);
// For link_log(). NULL on ranks other than 0, which link_log() accepts.
const link_endpoint *session_endpoint(const session *parties);

// Collective, and every party calls it, before each training or scoring. It fails on all parties
// unless they have one purpose, and exactly one `is_holder`: that which led the matching of rows,
// if there was any. With servers it sends nothing, and only checks for a holder that scores.
stave_status session_hello(session *parties, session_purpose purpose, bool is_holder);
// Known on every rank after session_hello(), or after a table with labels has been opened.
bool session_is_holder(const session *parties);

// Collective, and every party calls it, after session_hello(). Succeeds only if every rank of every
// party passed STAVE_OK. It takes one round trip. With servers it covers only this party's ranks.
stave_status session_agree(session *parties, stave_status status);
// Not collective, and does not wait. On rank 0, fails if another party has failed or gone.
stave_status session_check(const session *parties);
// The sum of the links' bytes, and the most round trips of any. Zeros on ranks other than 0.
link_traffic session_traffic(const session *parties);

// ---- For matching rows ----

// What this party claims for its next table, which may have labels, or the option lead.
holder_claim session_claim(const session *parties, bool has_labels, bool leads);
// On rank 0. Compares this party's claim with that which came on each link, and so settles who the
// label holder is. If no party makes a claim, that fails only if a holder is `needed`.
stave_status session_compare_claims(session *parties, holder_claim own, const holder_claim *others,
                                    bool needed);
// Collective. Shares the outcome of rank 0's work, and who the holder is, with the other ranks.
stave_status session_share_outcome(session *parties, stave_status status);
// Whether it has been settled who the label holder is.
bool session_knows_holder(const session *parties);
// On rank 0. Tells all other parties of a failure.
void session_report_failure(session *parties, failure_reason reason);

END_C
