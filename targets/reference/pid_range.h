/* The kernel exempts the machine's root from RLIMIT_NPROC. From Linux 6.14 a pid namespace has a
 * pid_max of its own, and a narrow range of ids limits any user. */
#pragma once

#include <stdbool.h>

/* In the launcher: a handle on its own namespace's setting, or -1. */
int pid_range_of_host(void);
/* In the first process of a new pid namespace: leaves room for `count` more tasks. False where the
 * kernel does not allow that; nothing outside the namespace is ever changed. */
bool pid_range_narrow(int host_setting, long count);
