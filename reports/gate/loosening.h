/* Ways to weaken a policy that drop no rule, and that no check need notice. */
#pragma once

#include "reports/report.h"

/* A printable line for each entry added to an allow list, and for each limit raised. */
Strings policy_loosenings(const ReportPolicy *before, const ReportPolicy *after);
/* The same text for values that differ only in the order of their keys and items. */
char *canonical_text(json_t *value);
