#include "reports/screen.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { NARROWEST = 40, WIDEST = 120, USUAL_WIDTH = 80 };

Screen screen_for(FILE *stream, Buffer *out) {
    if (!isatty(fileno(stream)))
        return (Screen){.out = out};
    struct winsize size = {0};
    bool known = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col >= NARROWEST;
    size_t width = known ? size.ws_col : USUAL_WIDTH;
    const char *no_colour = getenv("NO_COLOR");
    return (Screen){.out = out,
                    .colour = !(no_colour && *no_colour) && !text_equal(getenv("TERM"), "dumb"),
                    .width = width < WIDEST ? width : WIDEST};
}

void screen_print(const Screen *screen, Ink ink, const char *format, ...) {
    static const char *const codes[] = {[INK_BOLD] = "1",
                                        [INK_DIM] = "2",
                                        [INK_RED] = "1;31",
                                        [INK_YELLOW] = "1;33",
                                        [INK_GREEN] = "1;32"};
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    va_end(arguments);
    if (screen->colour && ink != INK_PLAIN)
        buffer_printf(screen->out, "\033[%sm%s\033[0m", codes[ink], text);
    else
        buffer_append_text(screen->out, text);
}

size_t text_columns(const char *text) {
    size_t columns = 0;
    for (; *text; text++) {
        if (*text == '\033') /* only our own colours: all other text is printable */
            text = strchr(text, 'm');
        else
            columns += (*text & 0xc0) != 0x80;
    }
    return columns;
}

static size_t current_column(const Screen *screen) {
    const char *text = buffer_text(screen->out);
    const char *newline = memrchr(text, '\n', screen->out->length);
    return text_columns(newline ? newline + 1 : text);
}

void screen_pad_to(const Screen *screen, size_t column) {
    for (size_t at = current_column(screen); at < column; at++)
        buffer_append_text(screen->out, " ");
}

/* The bytes up to the last space that fits in `room` columns. A longer word stays whole. */
static size_t fitting_length(const char *text, size_t room) {
    size_t space = 0;
    size_t at = 0;
    for (size_t columns = 0; text[at] && (columns <= room || !space); at++) {
        space = text[at] == ' ' ? at : space;
        columns += (text[at] & 0xc0) != 0x80;
        if (!text[at + 1] && columns <= room)
            return at + 1;
    }
    return space ? space : at;
}

void screen_wrap(const Screen *screen, Ink ink, const char *text) {
    size_t indent = current_column(screen);
    bool wraps = screen->width > indent + NARROWEST / 2;
    do {
        size_t length = wraps ? fitting_length(text, screen->width - indent) : strlen(text);
        screen_pad_to(screen, indent);
        screen_print(screen, ink, "%.*s", (int)length, text);
        buffer_append_text(screen->out, "\n");
        text += length + strspn(text + length, " ");
    } while (*text);
}

void screen_list(const Screen *screen, const Strings *lines, size_t most) {
    for (size_t i = 0; i < lines->count && i < most; i++) {
        screen_print(screen, INK_PLAIN, "  - ");
        screen_wrap(screen, INK_PLAIN, lines->items[i]);
    }
    if (lines->count > most)
        screen_print(screen, INK_PLAIN, "  - and %zu more\n", lines->count - most);
}

Ink status_ink(Status status) {
    return status == STATUS_PASS ? INK_GREEN : status == STATUS_FAIL ? INK_RED : INK_YELLOW;
}

Ink verdict_ink(Verdict verdict) {
    static const Ink inks[] = {[VERDICT_HELD] = INK_GREEN,    [VERDICT_WORKS] = INK_GREEN,
                               [VERDICT_BREACHED] = INK_RED,  [VERDICT_OPEN] = INK_YELLOW,
                               [VERDICT_BROKEN] = INK_YELLOW, [VERDICT_INCONCLUSIVE] = INK_YELLOW,
                               [VERDICT_SKIPPED] = INK_DIM};
    return inks[verdict];
}
