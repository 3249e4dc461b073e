/* The roots that the launcher trusts: the system's, and those in its SSL_CERT_FILE. */
#pragma once

#include "common/buffer.h"

#include <openssl/ssl.h>

/* Appends them as PEM. */
void trust_append_roots(Buffer *out);
void trust_load_roots(SSL_CTX *context);
