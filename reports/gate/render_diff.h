/* The changes between two reports, for people and for programs. */
#pragma once

#include "reports/formats/formats.h"

enum {
    DIFF_FORMATS = FORMAT_BIT(FORMAT_TEXT) | FORMAT_BIT(FORMAT_MARKDOWN) | FORMAT_BIT(FORMAT_JSON)
};

/* `after` has been through a gate with `before` as its baseline. */
void diff_print(FILE *stream, const Report *before, const Report *after, Format format);
