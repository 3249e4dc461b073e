/* The frame of a self-contained page, and the parts that a report's page is made of. */
#pragma once

#include "reports/finding.h"
#include "reports/markup.h"

void page_start(Buffer *out, const char *title);
void page_end(Buffer *out);

/* Items beyond `unfolded` are behind a disclosure. */
void html_list(Buffer *out, const Strings *lines, size_t unfolded);
void html_facts(Buffer *out, const Facts *facts);
/* A mark that tells verdicts apart without colour. */
const char *verdict_mark(Verdict verdict);

void html_family_chart(Buffer *out, const Report *report);
void html_rule_grid(Buffer *out, const Report *report);
void html_results(Buffer *out, const Findings *findings);
/* The number in a result's anchor, "#check-N". */
size_t html_anchor(const Report *report, const Result *result);
