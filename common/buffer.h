/* A growable run of bytes. All zeroes is an empty buffer; the bytes always end with a NUL. */
#pragma once

#include "common/error.h"

#include <stddef.h>

typedef struct {
    char *data;
    size_t length;
    size_t capacity;
} Buffer;

void buffer_append(Buffer *buffer, const void *bytes, size_t length);
void buffer_append_text(Buffer *buffer, const char *text);
void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* Drops the first `length` bytes. */
void buffer_consume(Buffer *buffer, size_t length);
bool buffer_contains(const Buffer *buffer, const char *text);
/* Never NULL. */
const char *buffer_text(const Buffer *buffer);
/* Gives the bytes to the caller, who frees them, and leaves the buffer empty. */
char *buffer_take(Buffer *buffer);
void buffer_free(Buffer *buffer);

#define AUTO_BUFFER __attribute__((cleanup(buffer_free)))
