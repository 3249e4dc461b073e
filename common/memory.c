#include "common/memory.h"

#include "common/exit_status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *checked(void *memory) {
    if (!memory) {
        fputs("holdproof: out of memory\n", stderr);
        _exit(EXIT_INCOMPLETE);
    }
    return memory;
}

void *xcalloc(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size));
}

void *xrealloc(void *memory, size_t size) {
    return checked(realloc(memory, size ? size : 1));
}

char *xstrdup(const char *text) {
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length) {
    return checked(strndup(text, length));
}

char *xformat(const char *format, ...) {
    /* vasprintf allocates twice, and most texts are short. */
    char short_text[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(short_text, sizeof short_text, format, arguments);
    va_end(arguments);
    if (length >= 0 && (size_t)length < sizeof short_text)
        return memcpy(checked(malloc((size_t)length + 1)), short_text, (size_t)length + 1);
    char *text = NULL;
    va_start(arguments, format);
    length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

void free_at_exit_of_scope(void *pointer_address) {
    free(*(void **)pointer_address);
}

void close_at_exit_of_scope(int *descriptor) {
    int saved = errno;
    if (*descriptor >= 0)
        close(take_descriptor(descriptor));
    errno = saved;
}

int take_descriptor(int *descriptor) {
    int taken = *descriptor;
    *descriptor = -1;
    return taken;
}

void *array_make_room(void *items, size_t count, size_t item_size) {
    /* The capacity is the next power of two, so it needs no field of its own. */
    if ((count & (count - 1)) == 0)
        items = xrealloc(items, (count ? count * 2 : 1) * item_size);
    memset((char *)items + count * item_size, 0, item_size);
    return items;
}
