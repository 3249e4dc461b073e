/* Finds what ships with the program, relative to the running executable, so that both the build
 * folder and an installed tree can be moved. Returned strings belong to the caller. */
#pragma once

#include "common/text.h"

/* A file or folder under share/holdproof, or NULL. */
char *install_data_path(const char *relative, Error *error);
/* A program under libexec/holdproof, or NULL. */
char *install_helper_path(const char *name, Error *error);

/* Takes `wanted` as a file if it looks like a path or is one, else as the name of a JSON file in
 * the shipped `folder`. `noun` ("policy", "target") is for the message. */
char *install_find_named(const char *folder, const char *noun, const char *wanted, Error *error);
/* The names that install_find_named knows in `folder`, sorted. */
bool install_list_names(const char *folder, Strings *names, Error *error);
