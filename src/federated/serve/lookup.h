// The label holder's side of matching rows with servers: finding its IDs in their lists.
#pragma once

#include "federated/match/intersection.h"

// For rank 0 of a job whose other parties are servers. It chooses the rows to keep as `unmatched`
// says, and records in the table where each server lists them. The caller frees `matched->rows`,
// after a failure too.
stave_status look_up_rows(session *servers, table *data, int unmatched, matched_rows *matched);

// An exchange that failed halfway may have left a reply unread, which must not be taken for the
// next one's. So if `status` is a failure, this makes all later use of the links fail.
stave_status end_links_on_failure(const session *servers, stave_status status);
