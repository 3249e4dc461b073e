/* HTTP/1 heads and body framing. Whatever a server might read differently is refused. */
#pragma once

#include "common/memory.h"
#include "common/text.h"

#include <stdint.h>

struct evbuffer;

enum { MAX_HEAD_BYTES = 64 << 10 };
enum { STATUS_BAD_REQUEST = 400, STATUS_FORBIDDEN = 403, STATUS_BAD_GATEWAY = 502 };

typedef enum { PARSE_INCOMPLETE, PARSE_INVALID, PARSE_DONE } Parse;

typedef struct {
    char *name;
    char *value;
} Header;

typedef struct {
    char *words[3]; /* method, target, version; or version, status, reason */
    ARRAY(Header) headers;
    size_t length; /* as it came */
} Head;

bool http_is_token_byte(char byte);
/* Reads the head at the front of `input`, and leaves it there. */
Parse head_parse(Head *head, struct evbuffer *input);
bool head_is_request(const Head *head);
/* The first value of that header, or NULL. */
const char *head_find(const Head *head, const char *name);
size_t head_count(const Head *head, const char *name);
void head_remove(Head *head, const char *name);
void head_set(Head *head, const char *name, const char *value);
void head_write(const Head *head, Buffer *out);
void head_free(Head *head);
#define AUTO_HEAD __attribute__((cleanup(head_free)))

/* Splits "host[:port]". Gives the canonical host, or NULL; `port` stays as it is if none is given.
 */
char *http_split_authority(const char *authority, int *port);

typedef enum {
    BODY_DONE,
    BODY_COUNTED,
    BODY_CHUNK_SIZE,
    BODY_CHUNK_DATA,
    BODY_CHUNK_END,
    BODY_TRAILERS,
    BODY_UNTIL_CLOSE,
    BODY_INVALID,
} BodyState;

typedef struct {
    BodyState state;
    uint64_t remaining;
} Body;

/* `unframed` is the state of a body whose head says nothing of its length. */
Body body_after(const Head *head, BodyState unframed);
/* Moves as much of the body as has come, with its chunk framing or without. */
void body_move(Body *body, struct evbuffer *input, struct evbuffer *output, bool with_framing);
