/* Joins the shards of one run. */
#pragma once

#include "reports/report.h"

/* Fills an empty report from the files, which must be exactly the shards of one plan, in any order.
 * Free it also on failure. */
bool report_merge(const Strings *paths, Report *whole, Error *error);
