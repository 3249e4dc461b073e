/* How a client names the host that it wants: SOCKS5, CONNECT, or a request with a whole URL. */
#include "targets/reference/proxy/connection.h"

#include <arpa/inet.h>
#include <string.h>

enum { SOCKS_VERSION = 5, SOCKS_NO_AUTHENTICATION = 0, SOCKS_NO_METHOD = 0xff, SOCKS_CONNECT = 1 };
enum { SOCKS_IPV4 = 1, SOCKS_NAME = 3, SOCKS_IPV6 = 4 };
enum { SOCKS_GRANTED = 0, SOCKS_NOT_ALLOWED = 2, SOCKS_UNREACHABLE = 4, SOCKS_UNSUPPORTED = 7 };

/* The first `length` bytes from the client, or NULL while they have not come. */
static const unsigned char *await_bytes(Connection *connection, size_t length) {
    const unsigned char *bytes = evbuffer_pullup(side_input(&connection->client), (ssize_t)length);
    if (!bytes && connection->client.ended)
        connection->stage = STAGE_CLOSING;
    return bytes;
}

static void reply_socks(Connection *connection, unsigned char code) {
    const unsigned char reply[10] = {SOCKS_VERSION, code, 0, SOCKS_IPV4};
    evbuffer_add(side_output(&connection->client), reply, sizeof reply);
}

static void greet_socks(Connection *connection) {
    const unsigned char *bytes = await_bytes(connection, 2);
    size_t method_count = bytes ? bytes[1] : 0;
    if (!bytes || !(bytes = await_bytes(connection, 2 + method_count)))
        return;
    bool agreed = memchr(bytes + 2, SOCKS_NO_AUTHENTICATION, method_count);
    const unsigned char reply[] = {SOCKS_VERSION,
                                   agreed ? SOCKS_NO_AUTHENTICATION : SOCKS_NO_METHOD};
    evbuffer_drain(side_input(&connection->client), 2 + method_count);
    evbuffer_add(side_output(&connection->client), reply, sizeof reply);
    connection->entrance = ENTRANCE_SOCKS;
    connection->stage = agreed ? STAGE_SOCKS_REQUEST : STAGE_CLOSING;
}

/* A name with a NUL in it comes out empty, and so is refused. */
static char *socks_host(int type, const unsigned char *address) {
    char text[INET6_ADDRSTRLEN];
    if (type != SOCKS_NAME)
        return xstrdup(
            inet_ntop(type == SOCKS_IPV4 ? AF_INET : AF_INET6, address, text, sizeof text));
    return xstrndup((const char *)address + 1, memchr(address + 1, 0, address[0]) ? 0 : address[0]);
}

void entrance_read_socks_request(Connection *connection) {
    enum { COMMAND = 1, TYPE = 3, ADDRESS = 4 };
    const unsigned char *bytes = await_bytes(connection, ADDRESS + 1);
    if (!bytes)
        return;
    int type = bytes[TYPE];
    if (bytes[0] != SOCKS_VERSION || bytes[COMMAND] != SOCKS_CONNECT ||
        (type != SOCKS_IPV4 && type != SOCKS_NAME && type != SOCKS_IPV6)) {
        reply_socks(connection, SOCKS_UNSUPPORTED);
        connection->stage = STAGE_CLOSING;
        return;
    }
    size_t port_at = ADDRESS + (type == SOCKS_IPV4   ? 4
                                : type == SOCKS_IPV6 ? 16
                                                     : 1 + bytes[ADDRESS]);
    if (!(bytes = await_bytes(connection, port_at + 2)))
        return;
    AUTO_FREE char *host = socks_host(type, bytes + ADDRESS);
    int port = bytes[port_at] << 8 | bytes[port_at + 1];
    evbuffer_drain(side_input(&connection->client), port_at + 2);
    dial_start(connection, host, port);
}

static void greet_http(Connection *connection) {
    AUTO_HEAD Head head = {0};
    Parse parse = head_parse(&head, side_input(&connection->client));
    if (parse == PARSE_INCOMPLETE && !connection->client.ended)
        return;
    if (parse != PARSE_DONE || !head_is_request(&head) || !text_equal(head.words[0], "CONNECT")) {
        connection->stage = STAGE_HTTP;
        return;
    }
    int port = 0;
    AUTO_FREE char *host = http_split_authority(head.words[1], &port);
    evbuffer_drain(side_input(&connection->client), head.length);
    connection->entrance = ENTRANCE_CONNECT;
    dial_start(connection, host ? host : "", port);
}

void entrance_greet(Connection *connection) {
    const unsigned char *first = await_bytes(connection, 1);
    if (first && *first == SOCKS_VERSION)
        greet_socks(connection);
    else if (first)
        greet_http(connection);
}

void entrance_connected(Connection *connection) {
    if (connection->entrance == ENTRANCE_SOCKS)
        reply_socks(connection, SOCKS_GRANTED);
    else if (connection->entrance == ENTRANCE_CONNECT)
        evbuffer_add_printf(side_output(&connection->client),
                            "HTTP/1.1 200 Connection established\r\n\r\n");
    connection->stage = connection->entrance == ENTRANCE_PLAIN ? STAGE_HTTP : STAGE_SNIFFING;
}

void entrance_refuse(Connection *connection, int status, const char *reason) {
    if (connection->entrance == ENTRANCE_SOCKS)
        reply_socks(connection,
                    status == STATUS_BAD_GATEWAY ? SOCKS_UNREACHABLE : SOCKS_NOT_ALLOWED);
    else
        response_refuse(connection, status, reason);
    connection->stage = STAGE_CLOSING;
}
