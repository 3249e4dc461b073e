/* The server name in a TLS ClientHello, which may be split over several records. */
#pragma once

#include "targets/reference/proxy/http.h"

enum { TLS_HANDSHAKE_RECORD = 22 };

/* `name` is left NULL if the hello has none; otherwise the caller frees it. */
Parse client_hello_name(const unsigned char *bytes, size_t length, char **name);
