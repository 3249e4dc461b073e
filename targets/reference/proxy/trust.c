#include "targets/reference/proxy/trust.h"

#include "common/file.h"
#include "common/memory.h"

#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BUNDLE_BYTES = 16 << 20 };

static Strings bundle_paths(void) {
    const char *candidates[] = {"/etc/ssl/certs/ca-certificates.crt", X509_get_default_cert_file(),
                                getenv("SSL_CERT_FILE")};
    Strings paths = {0};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        AUTO_FREE char *real = candidates[i] ? realpath(candidates[i], NULL) : NULL;
        if (real)
            strings_add_unique(&paths, real);
    }
    return paths;
}

/* Certificates only: a bundle may hold a private key as well. */
static void append_certificates(Buffer *out, const char *bundle) {
    static const char first_line[] = "-----BEGIN CERTIFICATE-----";
    static const char last_line[] = "-----END CERTIFICATE-----";
    for (const char *end;
         (bundle = strstr(bundle, first_line)) && (end = strstr(bundle, last_line)); bundle = end) {
        buffer_append(out, bundle, (size_t)(end - bundle) + strlen(last_line));
        buffer_append_text(out, "\n");
    }
}

void trust_append_roots(Buffer *out) {
    AUTO_STRINGS Strings paths = bundle_paths();
    FOR_EACH (path, &paths) {
        AUTO_BUFFER Buffer bundle = {0};
        Error ignored;
        if (file_read(*path, &bundle, MAX_BUNDLE_BYTES, &ignored))
            append_certificates(out, buffer_text(&bundle));
    }
}

void trust_load_roots(SSL_CTX *context) {
    const char *folder = getenv("SSL_CERT_DIR");
    SSL_CTX_load_verify_dir(context, folder ? folder : X509_get_default_cert_dir());
    AUTO_STRINGS Strings paths = bundle_paths();
    FOR_EACH (path, &paths)
        SSL_CTX_load_verify_file(context, *path);
    ERR_clear_error();
}
