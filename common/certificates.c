#include "common/certificates.h"

#include "common/digest.h"
#include "common/memory.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>

enum { DAY_SECONDS = 24 * 60 * 60, VALID_DAYS = 90, SERIAL_BITS = 120 };

struct Authority {
    EVP_PKEY *key;
    EVP_PKEY *leaf_key; /* shared by every leaf, so that issuing costs one signature */
    X509 *root;
    char *pem; /* of the root */
};

static bool set_random_serial(X509 *certificate) {
    BIGNUM *serial = BN_new();
    bool set = serial && BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
               BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate));
    BN_free(serial);
    return set;
}

/* With no `issuer` the certificate is its own. */
static bool describe(X509 *certificate, const char *name, EVP_PKEY *key, X509 *issuer) {
    X509_NAME *subject = X509_get_subject_name(certificate);
    return X509_set_version(certificate, X509_VERSION_3) && set_random_serial(certificate) &&
           X509_gmtime_adj(X509_getm_notBefore(certificate), -(long)DAY_SECONDS) &&
           X509_gmtime_adj(X509_getm_notAfter(certificate), (long)VALID_DAYS * DAY_SECONDS) &&
           X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_UTF8, (const unsigned char *)name, -1,
                                      -1, 0) &&
           X509_set_issuer_name(certificate, issuer ? X509_get_subject_name(issuer) : subject) &&
           X509_set_pubkey(certificate, key);
}

static bool extend(X509 *certificate, X509 *issuer, int kind, const char *value) {
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, kind, value);
    bool added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return added;
}

static bool make_root(Authority *authority, const char *name) {
    AUTO_FREE char *unique = xformat("%.48s %s", name, digest_random(12).hex);
    X509 *root = authority->root;
    return describe(root, unique, authority->key, NULL) &&
           extend(root, root, NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
           extend(root, root, NID_key_usage, "critical,keyCertSign,cRLSign") &&
           extend(root, root, NID_subject_key_identifier, "hash") &&
           X509_sign(root, authority->key, EVP_sha256());
}

static bool spell_root(Authority *authority) {
    BIO *memory = BIO_new(BIO_s_mem());
    char *bytes = NULL;
    long length = memory && PEM_write_bio_X509(memory, authority->root)
                      ? BIO_get_mem_data(memory, &bytes)
                      : 0;
    authority->pem = length > 0 ? xstrndup(bytes, (size_t)length) : NULL;
    BIO_free(memory);
    return authority->pem != NULL;
}

static void report_openssl(Error *error, const char *operation) {
    const char *reason = ERR_reason_error_string(ERR_get_error());
    error_set(error, "%s: %s", operation, reason ? reason : "OpenSSL gave no reason");
}

Authority *authority_create(const char *name, Error *error) {
    Authority *authority = xcalloc(1, sizeof *authority);
    authority->key = EVP_EC_gen("P-256");
    authority->leaf_key = EVP_EC_gen("P-256");
    authority->root = X509_new();
    if (authority->key && authority->leaf_key && authority->root && make_root(authority, name) &&
        spell_root(authority))
        return authority;
    report_openssl(error, "cannot make a certificate authority");
    authority_free(authority);
    return NULL;
}

void authority_free(Authority *authority) {
    if (!authority)
        return;
    EVP_PKEY_free(authority->key);
    EVP_PKEY_free(authority->leaf_key);
    X509_free(authority->root);
    free(authority->pem);
    free(authority);
}

const char *authority_pem(const Authority *authority) {
    return authority->pem;
}

/* NULL for a name that OpenSSL would read as a list of several. */
static char *alternative_name(const char *host) {
    unsigned char address[sizeof(struct in6_addr)];
    if (inet_pton(AF_INET, host, address) == 1 || inet_pton(AF_INET6, host, address) == 1)
        return xformat("IP:%s", host);
    return host[0] && !strpbrk(host, ",:@ \t\r\n") ? xformat("DNS:%s", host) : NULL;
}

X509 *authority_issue(const Authority *authority, const char *host) {
    AUTO_FREE char *name = alternative_name(host);
    X509 *root = authority->root;
    X509 *leaf = X509_new();
    if (name && leaf && describe(leaf, "holdproof server", authority->leaf_key, root) &&
        extend(leaf, root, NID_subject_alt_name, name) &&
        extend(leaf, root, NID_key_usage, "critical,digitalSignature") &&
        extend(leaf, root, NID_ext_key_usage, "serverAuth") &&
        extend(leaf, root, NID_authority_key_identifier, "keyid") &&
        X509_sign(leaf, authority->key, EVP_sha256()))
        return leaf;
    X509_free(leaf);
    return NULL;
}

bool authority_present(const Authority *authority, SSL *connection, const char *host) {
    X509 *leaf = authority_issue(authority, host);
    bool shown = leaf && SSL_use_certificate(connection, leaf) == 1 &&
                 SSL_use_PrivateKey(connection, authority->leaf_key) == 1;
    X509_free(leaf);
    return shown;
}

static bool present_own_address(const Authority *authority, SSL *connection) {
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    char host[NI_MAXHOST];
    if (getsockname(SSL_get_fd(connection), (struct sockaddr *)&address, &length) != 0 ||
        getnameinfo((struct sockaddr *)&address, length, host, sizeof host, NULL, 0,
                    NI_NUMERICHOST) != 0)
        return authority_present(authority, connection, "localhost");
    const char *mapped = strchr(host, '.') ? strrchr(host, ':') : NULL;
    return authority_present(authority, connection, mapped ? mapped + 1 : host);
}

static int choose_certificate(SSL *connection, void *authority) {
    const char *name = SSL_get_servername(connection, TLSEXT_NAMETYPE_host_name);
    if (name)
        return authority_present(authority, connection, name);
    return SSL_get_certificate(connection) || present_own_address(authority, connection);
}

SSL_CTX *authority_server_context(Authority *authority, Error *error) {
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (!context) {
        report_openssl(error, "cannot set up a TLS server");
        return NULL;
    }
    SSL_CTX_set_cert_cb(context, choose_certificate, authority);
    SSL_CTX_set_num_tickets(context, 0);
    return context;
}
