/* printf for markup. The format is trusted and every %s is escaped, so that forgetting to escape is
 * not possible. Only %s, %d, %ld, %zu, %g and %% are known. The text must already be printable. */
#pragma once

#include "common/buffer.h"

/* For HTML and XML, in elements and in quoted attributes. */
void markup(Buffer *out, const char *format, ...) PRINTF_LIKE(2);
/* For GitHub's Markdown. */
void markdown(Buffer *out, const char *format, ...) PRINTF_LIKE(2);
