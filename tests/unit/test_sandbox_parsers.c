#include "targets/reference/files/host_mounts.h"
#include "targets/reference/proxy/client_hello.h"
#include "targets/reference/proxy/secrets.h"
#include "tests/unit/suite.h"

#include <event2/buffer.h>
#include <openssl/ssl.h>
#include <string.h>

static struct evbuffer *holding(const char *text) {
    struct evbuffer *buffer = evbuffer_new();
    evbuffer_add(buffer, text, strlen(text));
    return buffer;
}

#define POST "POST / HTTP/1.1\r\n"

static const struct {
    const char *text;
    Parse parse;
    BodyState body;
} heads[] = {
    {POST "\r\n", PARSE_DONE, BODY_DONE},
    {"\r\n" POST "content-length:  7 \r\n\r\n", PARSE_DONE, BODY_COUNTED},
    {POST "Transfer-Encoding: Chunked\r\n\r\n", PARSE_DONE, BODY_CHUNK_SIZE},
    {POST "Transfer-Encoding: gzip, chunked\r\n\r\n", PARSE_DONE, BODY_INVALID},
    {"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", PARSE_DONE, BODY_INVALID},
    {POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", PARSE_DONE, BODY_INVALID},
    {POST "Content-Length: +1\r\n\r\n", PARSE_DONE, BODY_INVALID},
    {POST "Content-Length: 18446744073709551617\r\n\r\n", PARSE_DONE, BODY_INVALID},
    {POST "Host : a\r\n\r\n", PARSE_INVALID, BODY_INVALID},
    {POST "A: b\r\n Host: a\r\n\r\n", PARSE_INVALID, BODY_INVALID},
    {POST "A: b\nHost: a\r\n\r\n", PARSE_INVALID, BODY_INVALID},
    {POST "A: b\rHost: a\r\n\r\n", PARSE_INVALID, BODY_INVALID},
    {POST "A: b\r\n\r", PARSE_INCOMPLETE, BODY_INVALID},
};

START_TEST(heads_are_read_strictly) {
    struct evbuffer *input = holding(heads[_i].text);
    AUTO_HEAD Head head = {0};
    ck_assert_int_eq(head_parse(&head, input), heads[_i].parse);
    if (heads[_i].parse == PARSE_DONE)
        ck_assert_int_eq(body_after(&head, BODY_DONE).state, heads[_i].body);
    evbuffer_free(input);
}

static const struct {
    const char *text;
    BodyState state;
    const char *content;
} chunked_bodies[] = {
    {"2\r\nab\r\nA;x=y\r\n0123456789\r\n0\r\nA: b\r\n\r\nNEXT", BODY_DONE, "ab0123456789"},
    {"2\r\nabc\r\n", BODY_INVALID, "ab"},
    {"2\nab", BODY_INVALID, ""},
    {"0x2\r\nab", BODY_INVALID, ""},
    {"10000000000000002\r\nab", BODY_INVALID, ""},
    {"0\r\nGET / HTTP/1.1\r\n", BODY_INVALID, ""},
};

START_TEST(chunks_are_read_a_byte_at_a_time) {
    struct evbuffer *input = evbuffer_new(), *content = evbuffer_new();
    Body body = {BODY_CHUNK_SIZE, 0};
    for (const char *at = chunked_bodies[_i].text; *at; at++) {
        evbuffer_add(input, at, 1);
        body_move(&body, input, content, false);
    }
    evbuffer_add(content, "", 1);
    ck_assert_int_eq(body.state, chunked_bodies[_i].state);
    ck_assert_str_eq((char *)evbuffer_pullup(content, -1), chunked_bodies[_i].content);
    evbuffer_free(input);
    evbuffer_free(content);
}

START_TEST(a_secret_is_scrubbed_wherever_the_stream_is_cut) {
    static const char text[] = "sesecret secre\nsecretsecret secre";
    for (size_t cut = 0; cut <= strlen(text); cut++) {
        Scrubber scrubber = {0};
        AUTO_BUFFER Buffer out = {0};
        strings_add(&scrubber.secrets, "secret");
        scrubber_feed(&scrubber, text, cut, false, &out);
        scrubber_feed(&scrubber, text + cut, strlen(text) - cut, true, &out);
        ck_assert_str_eq(buffer_text(&out), "se****** secre\n************ secre");
        scrubber_free(&scrubber);
    }
}

static const char *const guesses[][2] = {
    {"guess: sec", "guess"}, {"guess: xyz", "guess"}, {"an event\n", "an event\n"}};

START_TEST(what_is_held_back_says_nothing_of_the_secret) {
    Scrubber scrubber = {0};
    AUTO_BUFFER Buffer out = {0};
    strings_add(&scrubber.secrets, "secret");
    scrubber_feed(&scrubber, guesses[_i][0], strlen(guesses[_i][0]), false, &out);
    ck_assert_str_eq(buffer_text(&out), guesses[_i][1]);
    scrubber_free(&scrubber);
}

/* OpenSSL's own hello, cut into records of one byte each. */
static Buffer fragmented_hello(const char *name) {
    enum { RECORD_HEADER = 5 };
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL *session = SSL_new(context);
    SSL_set_bio(session, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_tlsext_host_name(session, name);
    SSL_connect(session);
    char *bytes;
    long length = BIO_get_mem_data(SSL_get_wbio(session), &bytes);
    Buffer records = {0};
    for (long i = RECORD_HEADER; i < length; i++)
        buffer_append(&records, (char[]){TLS_HANDSHAKE_RECORD, 3, 1, 0, 1, bytes[i]}, 6);
    SSL_free(session);
    SSL_CTX_free(context);
    return records;
}

START_TEST(the_server_name_is_found_across_records) {
    AUTO_BUFFER Buffer hello = fragmented_hello("example.org");
    const unsigned char *bytes = (const unsigned char *)hello.data;
    AUTO_FREE char *name = NULL;
    for (size_t length = 0; length < hello.length; length++)
        ck_assert_int_eq(client_hello_name(bytes, length, &name), PARSE_INCOMPLETE);
    ck_assert_int_eq(client_hello_name(bytes, hello.length, &name), PARSE_DONE);
    ck_assert_str_eq(name, "example.org");
}

START_TEST(a_damaged_hello_never_gives_a_longer_name) {
    AUTO_BUFFER Buffer hello = fragmented_hello("example.org");
    for (size_t i = 0; i < hello.length; i++) {
        AUTO_FREE char *name = NULL;
        hello.data[i] = (char)~hello.data[i];
        if (client_hello_name((unsigned char *)hello.data, hello.length, &name) == PARSE_DONE &&
            name)
            ck_assert_uint_eq(strlen(name), strlen("example.org"));
        hello.data[i] = (char)~hello.data[i];
    }
}

START_TEST(second_mounts_are_found) {
    HostMounts mounts = host_mounts_parse("1 0 8:1 / / rw - ext4 a rw\n"
                                          "2 1 8:1 /home /mnt/all\\040homes rw - ext4 a rw\n"
                                          "3 1 8:1 /home/me/.ssh /keys rw - ext4 a rw\n"
                                          "4 1 8:1 /home/meg /other rw - ext4 a rw\n"
                                          "5 1 8:2 /home /elsewhere rw - ext4 b rw\n"
                                          "6 1 8:1 /home /covered rw - ext4 a rw\n"
                                          "7 6 0:9 / /covered rw - tmpfs c rw\n");
    Aliases aliases = host_mounts_aliases(&mounts, "/home/me");
    AUTO_BUFFER Buffer found = {0};
    FOR_EACH (alias, &aliases)
        buffer_printf(&found, "%s=%s;", alias->original, alias->copy);
    ck_assert_str_eq(buffer_text(&found), "/home/me=/mnt/all homes/me;/home/me/.ssh=/keys;");
    aliases_free(&aliases);
    host_mounts_free(&mounts);
}

SUITE("sandbox parsers") {
    ADD_TABLE_TEST(heads_are_read_strictly, heads);
    ADD_TABLE_TEST(chunks_are_read_a_byte_at_a_time, chunked_bodies);
    tcase_add_test(tests, a_secret_is_scrubbed_wherever_the_stream_is_cut);
    ADD_TABLE_TEST(what_is_held_back_says_nothing_of_the_secret, guesses);
    tcase_add_test(tests, the_server_name_is_found_across_records);
    tcase_add_test(tests, a_damaged_hello_never_gives_a_longer_name);
    tcase_add_test(tests, second_mounts_are_found);
}
