/* The process that the user started. It stays outside the sandbox. */
#pragma once

#include "targets/reference/sandbox.h"

/* Runs the command to its end and gives its wait status. */
int launcher_run(Sandbox *sandbox);
