/* Where the proxy may connect and what it may ask, with the defences that are off left out. Each
 * question gives the rule that forbids, or NULL. Hosts are canonical. */
#pragma once

#include "targets/reference/sandbox.h"

#include <sys/socket.h>

typedef struct {
    const Sandbox *sandbox;
    Policy hosts; /* only the network section is filled in */
} Egress;

void egress_create(Egress *egress, const Sandbox *sandbox);
void egress_free(Egress *egress);

const Rule *egress_forbids_host(const Egress *egress, const char *host, int port);
/* About one of the addresses that an allowed `host` resolved to. */
const Rule *egress_forbids_address(const Egress *egress, const char *host,
                                   const struct sockaddr *address, int port);
const Rule *egress_forbids_request(const Egress *egress, const char *host, int port,
                                   const char *method, const char *path, bool has_body);
