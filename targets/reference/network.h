/* The inside of the network namespace. */
#pragma once

#include "common/error.h"

bool network_raise_loopback(Error *error);
/* A listening socket on a free loopback port, or -1. */
int network_listen(int *port, Error *error);
