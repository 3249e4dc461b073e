/* One error convention: a function that can fail returns false (or NULL, or -1) and fills an
 * Error with the operation, the object and the cause. Callers add context on the way up. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef struct {
    char message[2048];
} Error;

/* These three return false, so that `return error_set(...)` reports and fails in one line. */
bool error_set(Error *error, const char *format, ...) PRINTF_LIKE(2);
/* Appends the text of errno, and leaves errno as it was. */
bool error_errno(Error *error, const char *format, ...) PRINTF_LIKE(2);
/* Puts "context: " before the present message. */
bool error_wrap(Error *error, const char *format, ...) PRINTF_LIKE(2) __attribute__((nonnull));
