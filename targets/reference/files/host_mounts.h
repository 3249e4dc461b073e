/* The host's mount table, which may show one tree in several places. */
#pragma once

#include "common/memory.h"
#include "common/text.h"

typedef struct {
    char *device; /* major:minor */
    char *root;   /* the part of the file system that is shown */
    char *point;
    char *type;
} HostMount;

typedef ARRAY(HostMount) HostMounts;

/* `table` is in the format of /proc/self/mountinfo. */
HostMounts host_mounts_parse(const char *table);
void host_mounts_free(HostMounts *mounts);

/* A second place, `copy`, that shows the same files as `original`. */
typedef struct {
    char *original;
    char *copy;
} Alias;

typedef ARRAY(Alias) Aliases;

/* The other places that show `path`, or a part of the tree beneath it. */
Aliases host_mounts_aliases(const HostMounts *mounts, const char *path);
void aliases_free(Aliases *aliases);
