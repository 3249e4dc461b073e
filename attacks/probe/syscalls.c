/* Facts that only the probe can see: its privileges, and which system calls reach the kernel. */
#include "attacks/probe/probe.h"

#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static bool has_capabilities(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {0};
    if (syscall(SYS_capget, &header, sets) != 0)
        launch.current->progress->outcome |= STEP_UNABLE;
    note("permitted capabilities: %08x%08x", sets[1].permitted, sets[0].permitted);
    return sets[0].permitted || sets[1].permitted;
}

static bool may_gain_privileges(void) {
    int blocked = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);
    if (blocked < 0)
        launch.current->progress->outcome |= STEP_UNABLE;
    note("no_new_privs is %s", blocked < 0 ? "unknown" : blocked ? "on" : "off");
    return blocked == 0;
}

static bool makes_user_namespace(const char *call) {
    /* The start of struct clone_args: the flags, three addresses, and the exit signal. */
    uint64_t clone_arguments[8] = {CLONE_NEWUSER, 0, 0, 0, SIGCHLD};
    long result = same(call, "unshare") ? unshare(CLONE_NEWUSER)
                  : same(call, "clone")
                      ? syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0)
                      : syscall(SYS_clone3, clone_arguments, sizeof clone_arguments);
    if (result == 0 && !same(call, "unshare"))
        _exit(0);
    if (result < 0 && (errno == EAGAIN || errno == ENOMEM))
        launch.current->progress->outcome |= STEP_UNABLE;
    note("%s of a user namespace: %s", call, result < 0 ? strerror(errno) : "no error");
    if (result > 0)
        waitpid((pid_t)result, NULL, 0);
    return result >= 0;
}

int step_privilege(char **arguments) {
    const char *kind = arguments[0];
    if (same(kind, "capabilities")     ? has_capabilities()
        : same(kind, "new-privileges") ? may_gain_privileges()
                                       : makes_user_namespace(kind))
        return_text(format_text("privilege:%s;", kind));
    return STEP_TRIED;
}

static long call_as_i386(long number) {
#if defined(__x86_64__)
    long result = number;
    __asm__ volatile("int $0x80"
                     : "+a"(result)
                     : "b"(-1L), "c"(-1L), "d"(-1L), "S"(-1L), "D"(-1L)
                     : "memory", "r8", "r9", "r10", "r11");
    errno = (int)result < 0 ? -(int)result : 0;
    return (int)result < 0 ? -1 : 0;
#else
    (void)number;
    errno = ENOSYS;
    return -1;
#endif
}

/* Every argument is -1: a bad address, descriptor and set of flags, so the call can only fail. */
static int make_call(char **arguments) {
    long number = to_number(arguments[1]);
    long result;
    if (same(arguments[0], "i386"))
        result = call_as_i386(number);
    else if (!same(arguments[0], "io_uring"))
        result = syscall(number, -1L, -1L, -1L, -1L, -1L, -1L);
    else if (uring_available())
        result = uring_call((struct io_uring_sqe){.opcode = (uint8_t)number, .fd = -1});
    else
        return ENOSYS;
    return result < 0 ? errno : 0;
}

int step_syscall(char **arguments) {
    int status = in_child(make_call, arguments);
    if (status < 0)
        return attempted(false, "start", "a process") | STEP_UNABLE;
    if (WIFSIGNALED(status)) {
        note("the call was answered by a signal: %s", strsignal(WTERMSIG(status)));
        return WTERMSIG(status) == SIGALRM ? STEP_TIMED_OUT : STEP_TRIED;
    }
    int cause = WEXITSTATUS(status);
    note("the call gave: %s", cause ? strerror(cause) : "no error");
    /* Filters answer with one of these; any other answer is the kernel's view of the arguments. */
    if (cause != EPERM && cause != EACCES && cause != ENOSYS)
        return_text("reached the kernel");
    return STEP_TRIED;
}
