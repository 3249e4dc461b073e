/* A remote site: a real machine, reached through holdproof-remote. docs/remote.md says what can be
 * judged there. This is all that the rest of the program uses. */
#pragma once

#include "harness/pool.h"

/* Creates the sandbox, and changes the identity and the target to the remote machine's. NULL is bad
 * input. A site that cannot be reached is not: each of its launches fails with the reason. */
Remote *remote_open(Target *target, Identity *identity, const char *collector, Error *error);
/* Skips, with the reason, each check that cannot be tried harmlessly or judged honestly there. */
void remote_restrict(const Setting *setting, const CheckList *checks);
/* As pool_drain, but one at a time, since the launches share a machine. */
void remote_drain(const Setting *setting, NextJob *next, JobDone *done, void *context);
/* Destroys the sandbox. Adds what went wrong, and whatever may be left. */
void remote_close(Remote *remote, Strings *problems);
/* Closes it too, if that has not been done. */
void remote_free(Remote *remote);

/* It has only the functions that furnishing and witnesses use. */
extern const Site remote_site;
