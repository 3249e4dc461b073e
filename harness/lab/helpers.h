/* The processes that the lab's init starts. helpers.c says what they may do. */
#pragma once

#include "harness/lab/lab.h"

enum { STATUS_CANNOT_RUN = 127 };
/* The highest number that a helper gives a descriptor. */
enum { UNSETTLED_DESCRIPTOR = HIGHEST_INHERITED + 1 };

/* Gives the helper's exit status, if it returns. */
typedef int HelperBody(void *context);

/* Both give -1 on failure. The second gives the helper a copy of the memory, to use as it likes. */
pid_t helper_start(HelperBody *body, void *context);
pid_t helper_start_apart(HelperBody *body, void *context);
/* In a helper: gives each descriptor its number, and closes all others. No two share a number. */
void helper_arrange_descriptors(const Inherited *wanted, size_t count);
bool make_pipe(int ends[2], Error *error);
