#pragma once

#include <time.h>

/* Milliseconds on a clock that never goes back. */
static inline long long clock_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}
