/* Paths as text: nothing here touches the file system. Returned strings belong to the caller. */
#pragma once

#include <stdbool.h>

/* An absolute path with no ".", "..", doubled or trailing slash. */
char *path_normalise(const char *absolute);
/* `path` if it is absolute, else `path` under `base`; normalised. */
char *path_resolve(const char *base, const char *path);
/* The parent of "/" is "/". */
char *path_parent(const char *normalised);
const char *path_name(const char *path);
/* Whether `path` is `folder` or lies beneath it, by whole names. */
bool path_within(const char *path, const char *folder);
