#include "targets/reference/proxy/connection.h"

#include "targets/reference/proxy/trust.h"

#include <event2/bufferevent_ssl.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

/* Reading the roots takes tens of milliseconds, which a command with no such request is spared. */
static bool prepare_contexts(Proxy *proxy) {
    Error ignored;
    if (!proxy->towards_clients)
        proxy->towards_clients = authority_server_context(proxy->authority, &ignored);
    if (!proxy->towards_servers && (proxy->towards_servers = SSL_CTX_new(TLS_client_method()))) {
        SSL_CTX_set_min_proto_version(proxy->towards_servers, TLS1_2_VERSION);
        SSL_CTX_set_options(proxy->towards_servers, SSL_OP_IGNORE_UNEXPECTED_EOF);
        if (sandbox_uses(proxy->sandbox, DEFENCE_UPSTREAM_VERIFICATION))
            SSL_CTX_set_verify(proxy->towards_servers, SSL_VERIFY_PEER, NULL);
        trust_load_roots(proxy->towards_servers);
    }
    return proxy->towards_clients && proxy->towards_servers;
}

/* Replaces the side's plain stream. Takes over the session, also on failure. */
static bool secure_side(Connection *connection, Side *side, SSL *session,
                        enum bufferevent_ssl_state state) {
    int socket = fcntl(bufferevent_getfd(side->stream), F_DUPFD_CLOEXEC, 0);
    if (socket < 0 || !SSL_set_fd(session, socket)) {
        close_at_exit_of_scope(&socket);
        SSL_free(session);
        return false;
    }
    struct bufferevent *stream = bufferevent_openssl_socket_new(connection->proxy->events, socket,
                                                                session, state, STREAM_OPTIONS);
    if (!stream)
        return false;
    bufferevent_openssl_set_allow_dirty_shutdown(stream, 1);
    side_attach(connection, side, stream);
    return true;
}

/* The hello has been taken off the socket already, so the handshake starts from memory. */
static bool answer_hello(const Connection *connection, SSL *session) {
    struct evbuffer *input = side_input(&connection->client);
    BIO *hello = BIO_new(BIO_s_mem());
    SSL_set_bio(session, hello,
                BIO_new_socket(bufferevent_getfd(connection->client.stream), BIO_NOCLOSE));
    ERR_clear_error();
    return hello &&
           BIO_write(hello, evbuffer_pullup(input, -1), (int)evbuffer_get_length(input)) > 0 &&
           authority_present(connection->proxy->authority, session, connection->host) &&
           SSL_get_error(session, SSL_accept(session)) == SSL_ERROR_WANT_READ;
}

static bool secure_client(Connection *connection) {
    SSL *session = SSL_new(connection->proxy->towards_clients);
    if (session && answer_hello(connection, session))
        return secure_side(connection, &connection->client, session, BUFFEREVENT_SSL_OPEN);
    SSL_free(session);
    return false;
}

static bool expect_host(SSL *session, const char *host) {
    if (host_is_address(host))
        return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host);
    SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return SSL_set_tlsext_host_name(session, host) && SSL_set1_host(session, host);
}

/* Nothing that is written to this stream leaves before the certificate has been verified. */
static bool secure_server(Connection *connection) {
    SSL *session = SSL_new(connection->proxy->towards_servers);
    if (session && expect_host(session, connection->host))
        return secure_side(connection, &connection->server, session, BUFFEREVENT_SSL_CONNECTING);
    SSL_free(session);
    return false;
}

bool intercept_start(Connection *connection) {
    connection->intercepted = true;
    return prepare_contexts(connection->proxy) && secure_client(connection) &&
           secure_server(connection);
}
