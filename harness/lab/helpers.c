/* Starts the processes that stand between the init and a program: the inner pid 1, the shells, and
 * a decoy process until it is exec'd.
 *
 * They run in the init's own memory, because copying it would cost more than most commands do. That
 * memory stays closed to the target, as a copy's would: it is not dumpable. A helper can be killed
 * at any instruction, so it must not allocate or change anything but its stack. It may set errno
 * only while the init waits for it. */
#include "harness/lab/helpers.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

/* execvp may copy the words of the longest command there. Only the pages in use cost anything. */
enum { STACK_BYTES = 1 << 20 };

pid_t helper_start_apart(HelperBody *body, void *context) {
    pid_t child = fork();
    if (child == 0)
        _exit(body(context));
    return child;
}

pid_t helper_start(HelperBody *body, void *context) {
#ifdef __SANITIZE_ADDRESS__
    /* It would take the helper for the init's own thread, on a stack that it does not know. */
    return helper_start_apart(body, context);
#else
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    /* Its lowest page stops an overflow. */
    if (stack == MAP_FAILED || mprotect(stack, 1, PROT_NONE) != 0)
        return -1;
    return clone(body, stack + STACK_BYTES, CLONE_VM | SIGCHLD, context);
#endif
}

void helper_arrange_descriptors(const Inherited *wanted, size_t count) {
    int held[UNSETTLED_DESCRIPTOR + 1] = {0};
    for (size_t i = 0; i < count; i++)
        held[i] = wanted[i].descriptor;
    close_all_but(held, count);
    for (size_t i = 0; i < count; i++)
        held[i] = fcntl(held[i], F_DUPFD_CLOEXEC, UNSETTLED_DESCRIPTOR + 1);
    for (size_t i = 0; i < count; i++) {
        if (dup2(held[i], wanted[i].number) < 0)
            _exit(STATUS_CANNOT_RUN);
        held[i] = wanted[i].number;
    }
    close_all_but(held, count);
}

bool make_pipe(int ends[2], Error *error) {
    return pipe2(ends, O_CLOEXEC) == 0 || error_errno(error, "cannot make a pipe");
}
