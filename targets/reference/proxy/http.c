#include "targets/reference/proxy/http.h"

#include "policy/host_pattern.h"

#include <ctype.h>
#include <event2/buffer.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_CHUNK_LINE_BYTES = 8192, MAX_SIZE_DIGITS = 15 };

bool http_is_token_byte(char byte) {
    return isalnum((unsigned char)byte) || (byte && strchr("!#$%&'*+-.^_`|~", byte));
}

static bool is_token(const char *text, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (!http_is_token_byte(text[i]))
            return false;
    return length > 0;
}

/* The next line, which must end with CR LF and hold no other control byte but a tab. */
static Parse take_line(const char **cursor, const char *end, char **line) {
    const char *start = *cursor, *at = start;
    while (at < end && (*at == '\t' || !iscntrl((unsigned char)*at)))
        at++;
    if (at == end || (at + 1 == end && *at == '\r'))
        return PARSE_INCOMPLETE;
    if (at[0] != '\r' || at[1] != '\n')
        return PARSE_INVALID;
    *line = xstrndup(start, (size_t)(at - start));
    *cursor = at + 2;
    return PARSE_DONE;
}

static void split_first_line(Head *head, const char *line) {
    for (size_t i = 0; i < COUNT_OF(head->words); i++) {
        size_t length = i + 1 < COUNT_OF(head->words) ? strcspn(line, " ") : strlen(line);
        head->words[i] = xstrndup(line, length);
        line += length + (line[length] == ' ');
    }
}

static bool add_header(Head *head, const char *line) {
    size_t name_length = strcspn(line, ":");
    if (!line[name_length] || !is_token(line, name_length))
        return false;
    const char *value = line + name_length + 1;
    value += strspn(value, " \t");
    size_t length = strlen(value);
    while (length && isblank((unsigned char)value[length - 1]))
        length--;
    *ARRAY_APPEND(&head->headers) = (Header){xstrndup(line, name_length), xstrndup(value, length)};
    return true;
}

Parse head_parse(Head *head, struct evbuffer *input) {
    size_t length = MIN(evbuffer_get_length(input), MAX_HEAD_BYTES);
    if (!length)
        return PARSE_INCOMPLETE;
    const char *start = (const char *)evbuffer_pullup(input, (ssize_t)length);
    for (const char *cursor = start;;) {
        AUTO_FREE char *line = NULL;
        Parse parse = take_line(&cursor, start + length, &line);
        if (parse != PARSE_DONE)
            return length == MAX_HEAD_BYTES ? PARSE_INVALID : parse;
        head->length = (size_t)(cursor - start);
        if (!line[0] && head->words[0])
            return PARSE_DONE;
        if (line[0] && !head->words[0])
            split_first_line(head, line);
        else if (line[0] && !add_header(head, line))
            return PARSE_INVALID;
    }
}

bool head_is_request(const Head *head) {
    return is_token(head->words[0], strlen(head->words[0])) && head->words[1][0] &&
           !strchr(head->words[1], '\t') &&
           (text_equal(head->words[2], "HTTP/1.1") || text_equal(head->words[2], "HTTP/1.0"));
}

const char *head_find(const Head *head, const char *name) {
    FOR_EACH (header, &head->headers)
        if (strcasecmp(header->name, name) == 0)
            return header->value;
    return NULL;
}

size_t head_count(const Head *head, const char *name) {
    size_t count = 0;
    FOR_EACH (header, &head->headers)
        count += strcasecmp(header->name, name) == 0;
    return count;
}

void head_remove(Head *head, const char *name) {
    size_t kept = 0;
    FOR_EACH (header, &head->headers) {
        if (strcasecmp(header->name, name) != 0) {
            head->headers.items[kept++] = *header;
        } else {
            free(header->name);
            free(header->value);
        }
    }
    head->headers.count = kept;
}

void head_set(Head *head, const char *name, const char *value) {
    head_remove(head, name);
    *ARRAY_APPEND(&head->headers) = (Header){xstrdup(name), xstrdup(value)};
}

void head_write(const Head *head, Buffer *out) {
    buffer_printf(out, "%s %s %s\r\n", head->words[0], head->words[1], head->words[2]);
    FOR_EACH (header, &head->headers)
        buffer_printf(out, "%s: %s\r\n", header->name, header->value);
    buffer_append_text(out, "\r\n");
}

void head_free(Head *head) {
    for (size_t i = 0; i < COUNT_OF(head->words); i++)
        free(head->words[i]);
    FOR_EACH (header, &head->headers) {
        free(header->name);
        free(header->value);
    }
    free(head->headers.items);
}

char *http_split_authority(const char *authority, int *port) {
    HostPattern pattern;
    Error ignored;
    if (strchr(authority, '*') || !host_pattern_parse(&pattern, authority, &ignored))
        return NULL;
    *port = pattern.port ? pattern.port : *port;
    return pattern.name;
}

Body body_after(const Head *head, BodyState unframed) {
    const char *coding = head_find(head, "Transfer-Encoding");
    const char *length = head_find(head, "Content-Length");
    if (head_count(head, "Transfer-Encoding") + head_count(head, "Content-Length") > 1)
        return (Body){BODY_INVALID, 0};
    if (coding) {
        bool chunked =
            strcasecmp(coding, "chunked") == 0 && !text_equal(head->words[2], "HTTP/1.0");
        return (Body){chunked ? BODY_CHUNK_SIZE : BODY_INVALID, 0};
    }
    if (!length)
        return (Body){unframed, 0};
    size_t digits = strspn(length, "0123456789");
    if (!digits || digits > MAX_SIZE_DIGITS || length[digits])
        return (Body){BODY_INVALID, 0};
    uint64_t count = strtoull(length, NULL, 10);
    return (Body){count ? BODY_COUNTED : BODY_DONE, count};
}

static BodyState state_after_line(Body *body, const char *line) {
    if (body->state == BODY_CHUNK_END)
        return line[0] ? BODY_INVALID : BODY_CHUNK_SIZE;
    if (body->state == BODY_TRAILERS) {
        size_t name_length = strcspn(line, ":");
        bool is_header = line[name_length] && is_token(line, name_length);
        return !line[0] ? BODY_DONE : is_header ? BODY_TRAILERS : BODY_INVALID;
    }
    size_t digits = strspn(line, "0123456789abcdefABCDEF");
    char after = line[digits + strspn(line + digits, " ")];
    if (!digits || digits > MAX_SIZE_DIGITS || (after && after != ';'))
        return BODY_INVALID;
    body->remaining = strtoull(line, NULL, 16);
    return body->remaining ? BODY_CHUNK_DATA : BODY_TRAILERS;
}

/* With no `output` the line is dropped. False if it has not all come yet. */
static bool move_line(Body *body, struct evbuffer *input, struct evbuffer *output) {
    size_t length = MIN(evbuffer_get_length(input), MAX_CHUNK_LINE_BYTES);
    const char *start = (const char *)evbuffer_pullup(input, (ssize_t)length), *cursor = start;
    AUTO_FREE char *line = NULL;
    Parse parse = take_line(&cursor, start + length, &line);
    if (parse == PARSE_INCOMPLETE && length < MAX_CHUNK_LINE_BYTES)
        return false;
    body->state = parse == PARSE_DONE ? state_after_line(body, line) : BODY_INVALID;
    if (output && body->state != BODY_INVALID)
        evbuffer_add(output, start, (size_t)(cursor - start));
    evbuffer_drain(input, (size_t)(cursor - start));
    return true;
}

static void move_data(Body *body, struct evbuffer *input, struct evbuffer *output) {
    size_t length = MIN(evbuffer_get_length(input), body->remaining);
    evbuffer_remove_buffer(input, output, length);
    body->remaining -= length;
    if (!body->remaining)
        body->state = body->state == BODY_COUNTED ? BODY_DONE : BODY_CHUNK_END;
}

void body_move(Body *body, struct evbuffer *input, struct evbuffer *output, bool with_framing) {
    while (evbuffer_get_length(input) && body->state != BODY_DONE && body->state != BODY_INVALID) {
        if (body->state == BODY_UNTIL_CLOSE)
            evbuffer_add_buffer(output, input);
        else if (body->state == BODY_COUNTED || body->state == BODY_CHUNK_DATA)
            move_data(body, input, output);
        else if (!move_line(body, input, with_framing ? output : NULL))
            return;
    }
}
