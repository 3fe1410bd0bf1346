// Network addresses, which are written HOST:PORT, or [HOST]:PORT for IPv6.
#pragma once

#include <netdb.h>

#include "base/status.h"

BEGIN_C

enum { HOST_BYTES = 256, ADDRESS_BYTES = HOST_BYTES + 16 };

typedef struct {
    char host[HOST_BYTES], port[8];
} network_address;

// Only an address to listen at may have port 0.
stave_status address_parse(const char *text, bool listens, network_address *address);
// The caller frees the list with freeaddrinfo().
stave_status address_resolve(const network_address *address, struct addrinfo **list);

typedef struct {
    char text[ADDRESS_BYTES];
} address_text;

// The numeric address of one end of a socket.
address_text address_of_socket(int descriptor, bool of_peer);

END_C
