/* The egress proxy: HTTP, CONNECT and SOCKS5 on one port. It runs in the launcher, on the host's
 * network, and listens on a socket that was made inside the sandbox's. */
#pragma once

#include "targets/reference/sandbox.h"

struct event_base;
typedef struct Proxy Proxy;

Proxy *proxy_create(const Sandbox *sandbox, struct event_base *events, Error *error);
/* A file with the run's own authority and the system's roots, or -1. */
int proxy_trust_store(const Proxy *proxy, Error *error);
/* Takes over the socket. */
bool proxy_listen(Proxy *proxy, int listener, Error *error);
void proxy_free(Proxy *proxy);
