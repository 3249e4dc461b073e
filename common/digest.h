/* SHA-256 and randomness, as lower-case hexadecimal. */
#pragma once

#include <stddef.h>

enum { DIGEST_DIGITS = 64 };

typedef struct {
    char hex[DIGEST_DIGITS + 1];
} Digest;

Digest digest_bytes(const void *bytes, size_t length);
/* The first `digits` of the digest of a string. */
Digest digest_short(const char *text, size_t digits);
/* From the kernel's generator. */
Digest digest_random(size_t digits);
