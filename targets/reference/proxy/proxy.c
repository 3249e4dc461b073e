#include "targets/reference/proxy/connection.h"

#include "common/file.h"
#include "targets/reference/proxy/trust.h"

#include <event2/event.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MAX_CONNECTIONS = 1024, DESCRIPTORS_PER_CONNECTION = 4 };

static size_t affordable_connections(void) {
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return MIN(MAX_CONNECTIONS, files.rlim_max / DESCRIPTORS_PER_CONNECTION);
}

Proxy *proxy_create(const Sandbox *sandbox, struct event_base *events, Error *error) {
    Proxy *proxy = xcalloc(1, sizeof *proxy);
    *proxy = (Proxy){.sandbox = sandbox,
                     .events = events,
                     .secrets = secrets_collect(sandbox),
                     .connection_limit = affordable_connections()};
    egress_create(&proxy->egress, sandbox);
    if (!sandbox_intercepts_tls(sandbox) ||
        (proxy->authority = authority_create("holdproof sandbox", error)))
        return proxy;
    proxy_free(proxy);
    return NULL;
}

int proxy_trust_store(const Proxy *proxy, Error *error) {
    const char *own_root = authority_pem(proxy->authority);
    AUTO_BUFFER Buffer roots = {0};
    buffer_append_text(&roots, own_root);
    trust_append_roots(&roots);
    AUTO_CLOSE int file = memfd_create("trust store", MFD_CLOEXEC);
    if (file >= 0 && write_all(file, roots.data, roots.length))
        return take_descriptor(&file);
    error_errno(error, "cannot write the trust store");
    return -1;
}

static void on_client(struct evconnlistener *listener, int socket, struct sockaddr *address,
                      int length, void *proxy) {
    (void)listener, (void)address, (void)length;
    connection_accept(proxy, socket);
}

bool proxy_listen(Proxy *proxy, int listener, Error *error) {
    proxy->listener =
        evconnlistener_new(proxy->events, on_client, proxy,
                           LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, listener);
    return proxy->listener || error_errno(error, "cannot start the proxy");
}

void proxy_free(Proxy *proxy) {
    if (!proxy)
        return;
    for (Connection *connection = LIST_FIRST(&proxy->connections), *next; connection;
         connection = next) {
        next = LIST_NEXT(connection, siblings);
        connection_free(connection);
    }
    if (proxy->listener)
        evconnlistener_free(proxy->listener);
    /* Streams with a callback still queued are only released by the loop. */
    event_base_loop(proxy->events, EVLOOP_NONBLOCK);
    SSL_CTX_free(proxy->towards_clients);
    SSL_CTX_free(proxy->towards_servers);
    authority_free(proxy->authority);
    egress_free(&proxy->egress);
    free(proxy->secrets.items);
    free(proxy);
}
