// Makes a link to each of a job's other parties.
#include "federated/link/link_set.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "federated/link/address.h"
#include "federated/link/endpoint.h"

// How often a listener looks at the links that it has, while it waits for more.
static const double CHECK_SECONDS = 0.25;

// Until the set is complete, each link is at its place in --trust, and the other places are NULL.
static void add_link(link_set *set, party_link *link) {
    party_link **place = &set->links[link_trust_index(link)];
    link_log(set->endpoint, *place ? "linked again to %s" : "linked to %s", link_name(link));
    link_close(*place);
    *place = link;
}

static stave_status connect_to(link_set *set, const char *address) {
    party_link *link;
    TRY(link_connect(set->endpoint, address, &link));
    const party_link *earlier = set->links[link_trust_index(link)];
    if (!earlier) {
        add_link(set, link);
        return STAVE_OK;
    }
    link_close(link);
    return FAIL(STAVE_ERROR_USAGE,
                "--connect %s leads to the same identity as %s; each party needs its own", address,
                link_name(earlier));
}

// With no `set`, this only checks how the addresses are written.
static stave_status connect_to_all(link_set *set, const char *list) {
    char *copy;
    TRY(host_copy_text(&copy, list));
    stave_status status = STAVE_OK;
    for (char *rest = copy, *address; !status && (address = strsep(&rest, ","));) {
        address += strspn(address, " ");
        status =
            set ? connect_to(set, address) : address_parse(address, false, &(network_address){0});
    }
    free(copy);
    return status;
}

// The place in --trust of a party that is still awaited, or -1. A feature party may trust several
// label holders, but works with the first that comes.
static int find_awaited(const link_set *set) {
    int awaited = -1;
    for (int i = set->count - 1; i >= 0; i--) {
        if (!set->links[i]) awaited = i;
        if (set->links[i] && link_peer_role(set->links[i]) == ROLE_HOLDER) return -1;
    }
    return awaited;
}

static stave_status accept_the_rest(link_set *set, link_listener *listener, bool has_link) {
    const link_endpoint *endpoint = set->endpoint;
    double since = clock_seconds();
    for (int awaited; (awaited = find_awaited(set)) >= 0;) {
        if (has_link && clock_seconds() > since + endpoint->timeout)
            return FAIL(STAVE_ERROR_COMM,
                        "the party with the fingerprint %s has not connected within %g s of the "
                        "one before; start it sooner, raise --timeout, or take it out of --trust",
                        endpoint->trusted[awaited].text, endpoint->timeout);
        for (int i = 0; i < set->count; i++)
            if (set->links[i]) TRY(link_check(set->links[i]));
        party_link *link;
        TRY(link_accept(listener, CHECK_SECONDS, &link));
        if (!link) continue;
        add_link(set, link);
        has_link = true;
        since = clock_seconds();
    }
    return STAVE_OK;
}

stave_status link_set_open(const stave_options *options, link_set *set) {
    const bool holds =
        options->label || options->label_file || options->label_upper_bound || options->lead;
    if (options->connect) TRY(connect_to_all(NULL, options->connect));
    TRY(link_endpoint_open(options, holds ? ROLE_HOLDER : ROLE_UNDECIDED, &set->endpoint));
    const int places = set->endpoint->trusted_count;
    TRY(host_allocate((void *)&set->links, places, sizeof(party_link *)));
    set->count = places;
    link_listener *listener = NULL;
    stave_status status =
        options->listen ? link_listen(set->endpoint, options->listen, &listener) : STAVE_OK;
    if (!status && options->connect) status = connect_to_all(set, options->connect);
    if (!status && listener) status = accept_the_rest(set, listener, options->connect);
    link_listener_close(listener);
    set->count = 0;
    for (int i = 0; i < places; i++)
        if (set->links[i]) set->links[set->count++] = set->links[i];
    return status;
}

void link_set_close(link_set *set) {
    for (int i = 0; i < set->count; i++) link_close(set->links[i]);
    free((void *)set->links);
    link_endpoint_close(set->endpoint);
    *set = (link_set){0};
}
