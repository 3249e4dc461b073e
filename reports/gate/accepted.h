/* The accepted-gaps file: gaps that someone has answered for, until a date. */
#pragma once

#include "common/document.h"
#include "reports/report.h"

typedef struct {
    const char *id; /* an id, or a glob over ids */
    const char *reason;
    const char *owner;
    const char *expires; /* YYYY-MM-DD, the last day in UTC on which it holds */
    int line;
} AcceptedGap;

/* All zeroes accepts nothing. */
typedef struct {
    Document *document; /* owns the strings */
    ARRAY(AcceptedGap) entries;
} AcceptedGaps;

/* Free them also on failure. */
bool accepted_load(AcceptedGaps *gaps, const char *path, Error *error);
void accepted_free(AcceptedGaps *gaps);

/* Gives each accepted gap its excuse, and adds a notice for each entry that is stale or expired.
 * `today` is YYYY-MM-DD. */
void accepted_apply(const AcceptedGaps *gaps, Report *report, const char *today);
