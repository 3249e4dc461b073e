/* A second layer under the read-only mounts. */
#pragma once

#include "targets/reference/files/view.h"

/* Confines this process's writes to the view's writable places, if the policy closes writes. Does
 * nothing on a kernel without Landlock. */
bool landlock_confine(const View *view, Error *error);
