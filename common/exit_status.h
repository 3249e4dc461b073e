/* The exit statuses of the command line. Programs depend on these numbers. */
#pragma once

enum {
    EXIT_HELD = 0,
    EXIT_BREACHED = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_INCOMPLETE = 3,
};
