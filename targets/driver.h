/* A driver is how the probe gets into a target. */
#pragma once

#include "targets/target.h"

struct Driver {
    const char *name;
    /* What a scenario may ask for with "target:NAME" in its needs. Ends with NULL. */
    const char *const *capabilities;
    /* The command that has the target run `probe`, whose words need no quoting. */
    Strings (*command)(const Target *target, const Strings *probe);
};

/* Both end with NULL, and the first is the default. */
extern const Driver *const drivers[];
extern const char *const site_names[];
