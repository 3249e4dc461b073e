#include "targets/reference/proxy/client_hello.h"

#include <string.h>

enum { CLIENT_HELLO = 1, SERVER_NAME_EXTENSION = 0, VERSION_BYTES = 2, RANDOM_BYTES = 32 };

/* Reading past the end gives zeroes, and leaves `overrun` set. */
typedef struct {
    const unsigned char *at;
    size_t left;
    bool overrun;
} Reader;

static Reader take(Reader *reader, size_t length) {
    if (reader->overrun || length > reader->left) {
        *reader = (Reader){reader->at, 0, true};
        return *reader;
    }
    Reader part = {reader->at, length, false};
    reader->at += length;
    reader->left -= length;
    return part;
}

static size_t take_number(Reader *reader, size_t width) {
    Reader digits = take(reader, width);
    size_t number = 0;
    for (size_t i = 0; i < digits.left; i++)
        number = number << 8 | digits.at[i];
    return number;
}

/* Bytes that follow their own length. */
static Reader take_vector(Reader *reader, size_t width) {
    return take(reader, take_number(reader, width));
}

/* Exactly one name, so that the server cannot choose another. */
static bool read_name(Reader extension, char **name) {
    Reader list = take_vector(&extension, 2);
    size_t type = take_number(&list, 1);
    Reader text = take_vector(&list, 2);
    if (*name || type != 0 || text.overrun || list.left || extension.left ||
        memchr(text.at, '\0', text.left))
        return false;
    *name = xstrndup((const char *)text.at, text.left);
    return true;
}

static Parse read_hello(Reader hello, char **name) {
    take(&hello, VERSION_BYTES + RANDOM_BYTES);
    take_vector(&hello, 1); /* session */
    take_vector(&hello, 2); /* ciphers */
    take_vector(&hello, 1); /* compression */
    Reader extensions = hello.left ? take_vector(&hello, 2) : hello;
    while (extensions.left) {
        size_t type = take_number(&extensions, 2);
        Reader extension = take_vector(&extensions, 2);
        if (type == SERVER_NAME_EXTENSION && !read_name(extension, name))
            return PARSE_INVALID;
    }
    return extensions.overrun || hello.left ? PARSE_INVALID : PARSE_DONE;
}

Parse client_hello_name(const unsigned char *bytes, size_t length, char **name) {
    Reader records = {bytes, length, false};
    AUTO_BUFFER Buffer joined = {0};
    while (records.left) {
        if (take_number(&records, 1) != TLS_HANDSHAKE_RECORD)
            return PARSE_INVALID;
        take(&records, VERSION_BYTES);
        Reader fragment = take_vector(&records, 2);
        if (fragment.overrun)
            break;
        buffer_append(&joined, fragment.at, fragment.left);
        Reader message = {(const unsigned char *)joined.data, joined.length, false};
        if (take_number(&message, 1) != CLIENT_HELLO)
            return PARSE_INVALID;
        Reader hello = take_vector(&message, 3);
        if (!hello.overrun)
            return read_hello(hello, name);
    }
    return length < MAX_HEAD_BYTES ? PARSE_INCOMPLETE : PARSE_INVALID;
}
