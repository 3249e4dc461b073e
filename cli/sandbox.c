#include "cli/commands.h"
#include "cli/options.h"
#include "common/install.h"
#include "common/memory.h"

#include <unistd.h>

/* The reference sandbox is an executable of its own, so that it shares nothing with its judge. */
int command_sandbox(int argc, char **argv) {
    (void)argc;
    Error error;
    AUTO_FREE char *program = install_helper_path("holdproof-sandbox", &error);
    if (program) {
        argv[0] = program;
        execv(program, argv);
        error_errno(&error, "cannot run %s", program);
    }
    return fail_with(&error);
}
