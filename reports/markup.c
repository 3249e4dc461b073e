#include "reports/markup.h"

#include "common/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

typedef void Escape(Buffer *out, const char *text);

static const char *entity_for(char character) {
    static const char special[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    const char *found = strchr(special, character);
    return found ? entities[found - special] : NULL;
}

static void escape_markup(Buffer *out, const char *text) {
    for (; *text; text++)
        if (entity_for(*text))
            buffer_append_text(out, entity_for(*text));
        else
            buffer_append(out, text, 1);
}

/* GitHub makes links of bare addresses. */
static bool starts_link(const char *text, const char *at) {
    return text_starts_with(at, "://") ||
           (*at == '.' && at - text >= 3 && strncasecmp(at - 3, "www", 3) == 0);
}

static bool starts_list(const char *text, const char *at) {
    size_t digits = at - text < 10 ? strspn(text, "0123456789") : 0;
    return (at == text && strchr("-+=", *at)) ||
           (digits && at == text + digits && strchr(".)", *at));
}

static void escape_markdown(Buffer *out, const char *text) {
    for (const char *at = text; *at; at++) {
        if (strchr("\\`*_[]|~#$", *at) || starts_link(text, at) || starts_list(text, at))
            buffer_printf(out, "\\%c", *at);
        else if (strchr("&<>", *at))
            buffer_append_text(out, entity_for(*at));
        else if (*at == '@') /* mail addresses and mentions are found after escapes are undone */
            buffer_append_text(out, "@<!-- -->");
        else
            buffer_append(out, at, 1);
    }
}

static void format_escaped(Buffer *out, Escape *escape, const char *format, va_list arguments) {
    for (const char *at; (at = strchr(format, '%'));) {
        buffer_append(out, format, (size_t)(at - format));
        format = at + 2 + (at[1] == 'l' || at[1] == 'z');
        if (at[1] == 's')
            escape(out, va_arg(arguments, const char *));
        else if (at[1] == 'd')
            buffer_printf(out, "%d", va_arg(arguments, int));
        else if (text_starts_with(at, "%ld"))
            buffer_printf(out, "%ld", va_arg(arguments, long));
        else if (text_starts_with(at, "%zu"))
            buffer_printf(out, "%zu", va_arg(arguments, size_t));
        else if (at[1] == 'g')
            buffer_printf(out, "%g", va_arg(arguments, double));
        else if (at[1] == '%')
            buffer_append_text(out, "%");
        else
            abort();
    }
    buffer_append_text(out, format);
}

void markup(Buffer *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    format_escaped(out, escape_markup, format, arguments);
    va_end(arguments);
}

void markdown(Buffer *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    format_escaped(out, escape_markdown, format, arguments);
    va_end(arguments);
}
