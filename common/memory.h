/* Allocation that ends the process when memory runs out, growable arrays and scope-exit clean-up.
 */
#pragma once

#include "common/error.h"

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

void *xcalloc(size_t count, size_t size);
void *xrealloc(void *memory, size_t size);
char *xstrdup(const char *text);
char *xstrndup(const char *text, size_t length);
char *xformat(const char *format, ...) PRINTF_LIKE(1);

void free_at_exit_of_scope(void *pointer_address);
void close_at_exit_of_scope(int *descriptor);
#define AUTO_FREE __attribute__((cleanup(free_at_exit_of_scope)))
#define AUTO_CLOSE __attribute__((cleanup(close_at_exit_of_scope)))

/* Hands over a descriptor that would otherwise be closed at the end of its scope. */
int take_descriptor(int *descriptor);

/* A growable array; all zeroes is an empty one. Free `items` when done. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
    }

void *array_make_room(void *items, size_t count, size_t item_size);

/* Appends a zeroed item and gives its address, which is good until the next append. */
#define ARRAY_APPEND(array)                                                                        \
    ((array)->items =                                                                              \
         array_make_room((array)->items, (array)->count, sizeof(__typeof__(*(array)->items))),     \
     &(array)->items[(array)->count++])

#define FOR_EACH(item, array)                                                                      \
    for (__typeof__((array)->items + 0)(item) = (array)->items;                                    \
         (item) && (item) < (array)->items + (array)->count; (item)++)
