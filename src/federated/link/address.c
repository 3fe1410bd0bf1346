// Parses, resolves and prints network addresses.
#include "federated/link/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

stave_status address_parse(const char *text, bool listens, network_address *address) {
    const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : "";
    const bool bracketed = colon && *text == '[' && colon[-1] == ']';
    const char *host = text + bracketed;
    const size_t length = colon ? (size_t)(colon - host) - bracketed : 0;
    const size_t digits = strspn(port, "0123456789");
    const long number = digits && digits <= 5 && !port[digits] ? strtol(port, NULL, 10) : -1;
    if (!length || length >= HOST_BYTES || strcspn(host, bracketed ? "[], " : "[], :") < length ||
        number < !listens || number > UINT16_MAX)
        return FAIL(STAVE_ERROR_USAGE, "--%s must be HOST:PORT, as in %s, not \"%.200s\"",
                    listens ? "listen" : "connect",
                    listens ? "0.0.0.0:7400 or [::]:7400" : "shop:7400 or [::1]:7400", text);
    (void)snprintf(address->host, sizeof address->host, "%.*s", (int)length, host);
    (void)snprintf(address->port, sizeof address->port, "%ld", number);
    return STAVE_OK;
}

stave_status address_resolve(const network_address *address, struct addrinfo **list) {
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const int error = getaddrinfo(address->host, address->port, &hints, list);
    if (!error) return STAVE_OK;
    return FAIL(STAVE_ERROR_COMM, "cannot find the host %s: %s", address->host,
                gai_strerror(error));
}

address_text address_of_socket(int descriptor, bool of_peer) {
    struct sockaddr_storage storage = {0};
    struct sockaddr *found = (struct sockaddr *)&storage;
    socklen_t size = sizeof storage;
    network_address numeric;
    address_text address = {"an unknown address"};
    if ((of_peer ? getpeername(descriptor, found, &size) : getsockname(descriptor, found, &size)) ||
        getnameinfo(found, size, numeric.host, sizeof numeric.host, numeric.port,
                    sizeof numeric.port, NI_NUMERICHOST | NI_NUMERICSERV))
        return address;
    (void)snprintf(address.text, sizeof address.text,
                   storage.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", numeric.host, numeric.port);
    return address;
}
