/* The helper's main loop: passes on signals, reaps, keeps the time limit, and ends the sandbox. */
#pragma once

#include "targets/reference/sandbox.h"

#include <sys/types.h>

/* Every signal must be blocked, and the current folder must be /proc. */
_Noreturn void reaper_run(const Sandbox *sandbox, pid_t command, int channel);
