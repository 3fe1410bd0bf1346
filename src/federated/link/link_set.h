// Making the links of a job: connecting to some parties, and waiting for the others.
#pragma once

#include "federated/link/link.h"

// The links are in the order of --trust. The set starts zeroed.
typedef struct {
    link_endpoint *endpoint;
    party_link **links;
    int count;
} link_set;

// Reads the options listen, connect, identity, trust and timeout. Close the set after a failure
// too.
stave_status link_set_open(const stave_options *options, link_set *set);
void link_set_close(link_set *set);
