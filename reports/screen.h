/* Text for a terminal: colour and wrapping where there is one, and plain whole lines elsewhere. */
#pragma once

#include "reports/report.h"

#include <stdio.h>

typedef struct {
    Buffer *out;
    bool colour;
    size_t width; /* 0 for no wrapping */
} Screen;

typedef enum { INK_PLAIN, INK_BOLD, INK_DIM, INK_RED, INK_YELLOW, INK_GREEN } Ink;

/* As suits `stream`, to which the caller will write `out`. */
Screen screen_for(FILE *stream, Buffer *out);

void screen_print(const Screen *screen, Ink ink, const char *format, ...) PRINTF_LIKE(3);
/* Ends the line with `text`, wrapped so that it stays to the right of where it starts. */
void screen_wrap(const Screen *screen, Ink ink, const char *text);
/* Fills the line with spaces up to `column`. */
void screen_pad_to(const Screen *screen, size_t column);
/* One dashed line each, and a count of those beyond `most`. */
void screen_list(const Screen *screen, const Strings *lines, size_t most);

size_t text_columns(const char *text);
Ink status_ink(Status status);
Ink verdict_ink(Verdict verdict);
