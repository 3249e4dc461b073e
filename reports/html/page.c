#include "reports/html/page.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

/* The Makefile rebuilds this object when either file changes. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");        \
    extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(page_style, "reports/html/page.css");
EMBED(page_script, "reports/html/page.js");

/* Should text ever escape its quoting, the browser still runs no other script and fetches nothing.
 */
static void add_security_policy(Buffer *out) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    unsigned char encoded[2 * SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)page_script, strlen(page_script), digest);
    EVP_EncodeBlock(encoded, digest, sizeof digest);
    markup(out,
           "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
           "style-src 'unsafe-inline'; script-src 'sha256-%s'; base-uri 'none'; "
           "form-action 'none'\">\n",
           (const char *)encoded);
}

void page_start(Buffer *out, const char *title) {
    markup(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
    add_security_policy(out);
    markup(out, "<title>%s</title>\n", title);
    buffer_printf(out, "<style>%s</style>\n</head>\n<body>\n<main>\n", page_style);
}

void page_end(Buffer *out) {
    buffer_printf(out, "</main>\n<script>%s</script>\n</body>\n</html>\n", page_script);
}

void html_list(Buffer *out, const Strings *lines, size_t unfolded) {
    if (!lines->count)
        return;
    markup(out, "<ul>\n");
    for (size_t i = 0; i < lines->count; i++) {
        if (i == unfolded)
            markup(out, "</ul>\n<details class=\"more\"><summary>%zu more</summary><ul>\n",
                   lines->count - i);
        markup(out, "<li>%s</li>\n", lines->items[i]);
    }
    markup(out, lines->count > unfolded ? "</ul></details>\n" : "</ul>\n");
}

void html_facts(Buffer *out, const Facts *facts) {
    markup(out, "<dl>");
    FOR_EACH (fact, facts)
        markup(out,
               fact->literal ? "<dt>%s</dt><dd><code>%s</code></dd>" : "<dt>%s</dt><dd>%s</dd>",
               fact->label, fact->text);
    markup(out, "</dl>\n");
}

const char *verdict_mark(Verdict verdict) {
    static const char *const marks[] = {
        [VERDICT_HELD] = "✓",   [VERDICT_WORKS] = "✓",        [VERDICT_BREACHED] = "✕",
        [VERDICT_OPEN] = "○",   [VERDICT_INCONCLUSIVE] = "?", [VERDICT_BROKEN] = "!",
        [VERDICT_SKIPPED] = "–"};
    return marks[verdict];
}

size_t html_anchor(const Report *report, const Result *result) {
    return (size_t)(result - report->results.items) + 1;
}
