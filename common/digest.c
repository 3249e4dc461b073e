/* The EVP interface loads its providers on first use, which costs milliseconds in every lab. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "common/digest.h"

#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static Digest spell(const unsigned char bytes[SHA256_DIGEST_LENGTH], size_t digits) {
    Digest digest = {0};
    for (size_t i = 0; i < digits && i < DIGEST_DIGITS; i++)
        digest.hex[i] = "0123456789abcdef"[(bytes[i / 2] >> (i % 2 ? 0 : 4)) & 15];
    return digest;
}

static Digest hash(const void *bytes, size_t length, size_t digits) {
    unsigned char sum[SHA256_DIGEST_LENGTH];
    SHA256_CTX context;
    SHA256_Init(&context);
    SHA256_Update(&context, bytes, length);
    SHA256_Final(sum, &context);
    return spell(sum, digits);
}

Digest digest_bytes(const void *bytes, size_t length) {
    return hash(bytes, length, DIGEST_DIGITS);
}

Digest digest_short(const char *text, size_t digits) {
    return hash(text, strlen(text), digits);
}

Digest digest_random(size_t digits) {
    unsigned char bytes[SHA256_DIGEST_LENGTH];
    if (getentropy(bytes, sizeof bytes) != 0)
        abort();
    return spell(bytes, digits);
}
