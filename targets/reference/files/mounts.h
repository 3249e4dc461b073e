/* Carries out a view's plan in the helper's mount namespace. */
#pragma once

#include "targets/reference/files/view.h"

/* Builds the new root and enters it. */
bool mounts_build(View *view, Error *error);
/* Adds a file to a folder that the sandbox made. */
bool mounts_add_file(const char *path, const Buffer *content, Error *error);
/* Makes the folders that only hide things read-only. */
bool mounts_seal(const View *view, Error *error);
