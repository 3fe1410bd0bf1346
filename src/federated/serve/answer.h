// A server's side of one link: answering the label holder's messages.
#pragma once

#include "federated/link/link.h"
#include "federated/serve/served_table.h"

// Answers until the holder leaves, the link fails or a message is refused, and logs which it was.
void answer_holder(const served_table *served, const link_endpoint *endpoint, party_link *link);
