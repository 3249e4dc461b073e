#include "common/template.h"

#include "common/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The name of the placeholder that opens at `at`, or NULL. */
static char *name_at(const char *text, const char *at) {
    if (*at != '{' || (at > text && at[-1] == '$') || at[1] < 'a' || at[1] > 'z')
        return NULL;
    size_t length = strspn(at + 1, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return at[length + 1] == '}' ? xstrndup(at + 1, length) : NULL;
}

void template_names(const char *text, Strings *names) {
    if (!strchr(text, '{'))
        return;
    json_auto_t *added = json_object();
    FOR_EACH (name, names)
        json_object_set(added, *name, json_true());
    for (const char *at = text; (at = strchr(at, '{')); at++) {
        AUTO_FREE char *name = name_at(text, at);
        if (!name || json_object_get(added, name))
            continue;
        json_object_set(added, name, json_true());
        strings_add(names, name);
    }
}

static bool is_near_miss(const char *word, const char *const *known) {
    enum { LONG_NAME = 7 };
    for (size_t i = 0; known[i]; i++)
        if (text_distance(word, known[i]) <= (strlen(known[i]) >= LONG_NAME ? 2U : 1U))
            return true;
    return false;
}

char *template_find_misspelt(const char *text, const char *const *known) {
    for (const char *at = text; (at = strchr(at, '{')); at++) {
        const char *end = at + 1;
        while (isalnum((unsigned char)*end) || *end == '_' || *end == '-')
            end++;
        if (*end != '}' || (at > text && at[-1] == '$'))
            continue;
        char *word = xstrndup(at + 1, (size_t)(end - at - 1));
        if (text_index(word, known) < 0 && is_near_miss(word, known))
            return word;
        free(word);
    }
    return NULL;
}

bool template_fail_as_unknown(const char *name, const char *const *known, Error *error) {
    AUTO_BUFFER Buffer hint = {0};
    text_suggest(&hint, name, known);
    return error_set(error, "unknown placeholder {%s}%s", name, buffer_text(&hint));
}

char *template_fill(const char *text, const json_t *values) {
    AUTO_BUFFER Buffer out = {0};
    for (const char *at = text; *at;) {
        AUTO_FREE char *name = name_at(text, at);
        if (!name) {
            size_t plain = 1 + strcspn(at + 1, "{");
            buffer_append(&out, at, plain);
            at += plain;
            continue;
        }
        const char *value = template_get(values, name);
        if (!value)
            return NULL;
        buffer_append_text(&out, value);
        at += strlen(name) + 2;
    }
    return buffer_take(&out);
}

void template_set(json_t *values, const char *name, char *text) {
    /* Paths are bytes, which need not be UTF-8. */
    if (text)
        json_object_set_new_nocheck(values, name, json_string_nocheck(text));
    free(text);
}

const char *template_get(const json_t *values, const char *name) {
    return json_string_value(json_object_get(values, name));
}
