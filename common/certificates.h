/* A throw-away certificate authority (EC P-256). Its key never leaves the process's memory. */
#pragma once

#include "common/error.h"

#include <openssl/ssl.h>

typedef struct Authority Authority;

/* `name` is for people; a random part keeps two authorities apart in one trust store. */
Authority *authority_create(const char *name, Error *error);
void authority_free(Authority *authority);
/* The root certificate, for a trust store. */
const char *authority_pem(const Authority *authority);

/* A server certificate for a host name or an address, or NULL. The caller frees it. */
X509 *authority_issue(const Authority *authority, const char *host);
/* Makes one connection show a certificate for `host`. */
bool authority_present(const Authority *authority, SSL *connection, const char *host);
/* A server context that shows a certificate for whatever name the client asks for (SNI). A client
 * that names none gets the one from authority_present, or else one for the address it connected
 * to. The authority must outlive the context. */
SSL_CTX *authority_server_context(Authority *authority, Error *error);
