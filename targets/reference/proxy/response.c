/* Passes each response back, and finds its end so that the next request can be checked. */
#include "targets/reference/proxy/connection.h"

#include <stdlib.h>
#include <string.h>

enum { SWITCHING_PROTOCOLS = 101, FIRST_FINAL_STATUS = 200, NO_CONTENT = 204, NOT_MODIFIED = 304 };

void response_refuse(Connection *connection, int status, const char *reason) {
    const Exchange *exchange = &connection->exchange;
    const char *phrase = status == STATUS_FORBIDDEN     ? "Forbidden"
                         : status == STATUS_BAD_GATEWAY ? "Bad Gateway"
                                                        : "Bad Request";
    AUTO_FREE char *body = xformat("holdproof-sandbox: %s\n", reason);
    if (!(exchange->active && exchange->response_begun))
        evbuffer_add_printf(side_output(&connection->client),
                            "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
                            "Connection: close\r\n\r\n%s",
                            status, phrase, strlen(body), body);
    connection->stage = STAGE_CLOSING;
}

static bool is_scrubbed(const Connection *connection) {
    return connection->exchange.scrubber.secrets.count > 0;
}

static void send_scrubbed(Connection *connection, struct evbuffer *source, size_t length, bool last,
                          bool as_chunk) {
    struct evbuffer *output = side_output(&connection->client);
    AUTO_BUFFER Buffer clean = {0};
    scrubber_feed(&connection->exchange.scrubber, evbuffer_pullup(source, (ssize_t)length), length,
                  last, &clean);
    evbuffer_drain(source, length);
    if (as_chunk && clean.length)
        evbuffer_add_printf(output, "%zx\r\n", clean.length);
    evbuffer_add(output, clean.data, clean.length);
    if (as_chunk)
        evbuffer_add_printf(output, "%s%s", clean.length ? "\r\n" : "", last ? "0\r\n\r\n" : "");
}

/* What cannot be framed can still be passed on, as the last thing on the connection. */
static void take_unframed(Connection *connection) {
    if (is_scrubbed(connection)) {
        response_refuse(connection, STATUS_BAD_GATEWAY,
                        "the response cannot be checked for secrets");
        return;
    }
    connection->exchange.response = (Body){BODY_UNTIL_CLOSE, 0};
    connection->exchange.response_begun = true;
}

static bool is_compressed(const Head *head) {
    const char *coding = head_find(head, "Content-Encoding");
    return head_count(head, "Content-Encoding") > 1 ||
           (coding && strcasecmp(coding, "identity") != 0);
}

static void take_head(Connection *connection, const Head *head) {
    Exchange *exchange = &connection->exchange;
    long status = strtol(head->words[1], NULL, 10);
    bool bodiless = exchange->head_only || status < FIRST_FINAL_STATUS || status == NO_CONTENT ||
                    status == NOT_MODIFIED;
    Body body = bodiless ? (Body){BODY_DONE, 0} : body_after(head, BODY_UNTIL_CLOSE);
    if (!text_starts_with(head->words[0], "HTTP/1.") || body.state == BODY_INVALID ||
        (is_scrubbed(connection) && body.state != BODY_DONE && is_compressed(head))) {
        take_unframed(connection);
        return;
    }
    send_scrubbed(connection, side_input(&connection->server), head->length, true, false);
    exchange->response = body;
    exchange->response_chunked = body.state == BODY_CHUNK_SIZE;
    exchange->response_begun = status >= FIRST_FINAL_STATUS;
    if (status == SWITCHING_PROTOCOLS)
        connection->stage = exchange->may_upgrade ? STAGE_RELAYING : STAGE_CLOSING;
}

/* False while the head has not all come. */
static bool read_head(Connection *connection) {
    struct evbuffer *input = side_input(&connection->server);
    AUTO_HEAD Head head = {0};
    Parse parse = head_parse(&head, input);
    if (parse == PARSE_INCOMPLETE && !connection->server.ended)
        return false;
    if (parse == PARSE_DONE)
        take_head(connection, &head);
    else if (evbuffer_get_length(input))
        take_unframed(connection);
    else
        response_refuse(connection, STATUS_BAD_GATEWAY,
                        connection->intercepted ? "the host gave no answer over verified TLS"
                                                : "the host gave no answer");
    return true;
}

static void move_body(Connection *connection) {
    Exchange *exchange = &connection->exchange;
    struct evbuffer *input = side_input(&connection->server);
    if (!is_scrubbed(connection)) {
        body_move(&exchange->response, input, side_output(&connection->client), true);
        return;
    }
    struct evbuffer *content = evbuffer_new();
    body_move(&exchange->response, input, content, false);
    bool last = exchange->response.state == BODY_DONE ||
                (exchange->response.state == BODY_UNTIL_CLOSE && connection->server.ended);
    send_scrubbed(connection, content, evbuffer_get_length(content), last,
                  exchange->response_chunked);
    evbuffer_free(content);
}

void response_advance(Connection *connection) {
    Exchange *exchange = &connection->exchange;
    if (!exchange->active || !side_has_room(&connection->client))
        return;
    while (connection->stage == STAGE_HTTP && !exchange->response_begun)
        if (!read_head(connection))
            return;
    if (connection->stage != STAGE_HTTP)
        return;
    if (exchange->response.state != BODY_DONE)
        move_body(connection);
    if (exchange->response.state == BODY_DONE && exchange->request.state == BODY_DONE)
        exchange->active = false;
    else if (exchange->response.state == BODY_DONE || exchange->response.state == BODY_INVALID ||
             connection->server.ended)
        connection->stage = STAGE_CLOSING;
}
