/* JSON output. */
#pragma once

#include "reports/report.h"

json_t *strings_to_json(const Strings *strings);
/* The score as a number, or null with nothing to count. */
json_t *score_to_json(const Score *score);
/* Indented, and ASCII only, so that it is safe on a terminal too. Takes over `value`. */
void append_json(Buffer *out, json_t *value);

void render_json(Buffer *out, const Report *report);
