/* Runs a command on the lab's "host", under a shell of its own, and collects what it prints. */
#include "harness/lab/helpers.h"

#include "common/clock.h"
#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    const Lab *lab;
    char **words;
    bool as_target;
    ARRAY(Inherited) descriptors;
    int report; /* takes the shell's id, and later the command's status */
} Start;

static bool withholds(const Start *start) {
    return start->as_target && start->lab->withheld.count;
}

__attribute__((noinline, noreturn)) static void be_command(const Start *start) {
    helper_arrange_descriptors(start->descriptors.items, start->descriptors.count);
    fcntl(UNSETTLED_DESCRIPTOR, F_SETFD, FD_CLOEXEC);
    signal(SIGPIPE, SIG_DFL);
    if (chdir(start->lab->setting->identity->anchors.workspace) == 0 &&
        (!withholds(start) || withhold_features(&start->lab->withheld)))
        execvp(start->words[0], start->words);
    const char *const complaint[] = {"cannot run ", start->words[0], ": ", strerror(errno), "\n"};
    for (size_t i = 0; i < COUNT_OF(complaint); i++)
        write_all(STDERR_FILENO, complaint[i], strlen(complaint[i]));
    _exit(STATUS_CANNOT_RUN);
}

/* As on a laptop, a shell leads the session and outlives the command. Were the launcher the leader,
 * its exit would hang up the terminal and end its children for it. */
static int be_shell(void *context) {
    const Start *start = context;
    int report = start->report;
    prctl(PR_SET_NAME, "sh");
    setsid();
    swap_scheduling(SCHED_BATCH, SCHED_OTHER);
    if (start->as_target && ioctl(start->lab->terminal_slave, TIOCSCTTY, 0) != 0)
        return STATUS_CANNOT_RUN;
    int self = getpid();
    write_all(report, &self, sizeof self);
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    pid_t command = vfork();
    if (command == 0)
        be_command(start);
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    dup2(STDOUT_FILENO, STDERR_FILENO);
    close_all_but(&report, 1); /* which lets the init go on, so `start` is gone */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    int status = STATUS_CANNOT_RUN << 8;
    if (command > 0)
        waitpid(command, &status, 0);
    status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    write_all(report, &status, sizeof status);
    for (;;)
        pause();
    return 0;
}

typedef struct {
    Process *process;
    Buffer *output; /* NULL for the pipe that brings the status */
    struct event *event;
} Stream;

static void on_stream(evutil_socket_t descriptor, short what, void *context) {
    (void)what;
    Stream *stream = context;
    char chunk[65536];
    ssize_t count = read(descriptor, chunk, sizeof chunk);
    if (count > 0 && stream->output) {
        /* Nobody consumes a finished command's output, which a stray child may go on writing. */
        if (stream->output->length < (1 << 20))
            buffer_append(stream->output, chunk, (size_t)count);
        else
            stream->process->lost_output = true;
        return;
    }
    if (stream->output) {
        stream->process->open_streams--;
    } else {
        stream->process->ended = true;
        stream->process->status = 128 + SIGKILL;
        if (count == sizeof(int))
            memcpy(&stream->process->status, chunk, sizeof(int));
    }
    event_free(stream->event);
    close(descriptor);
}

static void watch_stream(Lab *lab, int descriptor, Process *process, Buffer *output) {
    Stream *stream = xcalloc(1, sizeof *stream);
    *stream = (Stream){.process = process, .output = output};
    stream->event = event_new(lab->events, descriptor, EV_READ | EV_PERSIST, on_stream, stream);
    event_add(stream->event, NULL);
}

/* `unsettled` ends when the shell and its child are done with the init's memory. What runs in the
 * lab may stop either just before that, and must not stall the init by it. */
static bool await_settling(const Lab *lab, pid_t shell, int unsettled) {
    enum { POLL_MS = 100, PATIENCE_MS = 30000 };
    long long deadline = clock_ms() + PATIENCE_MS;
    bool is_in_time = true;
    while (poll(&(struct pollfd){.fd = unsettled}, 1, POLL_MS) <= 0) {
        siginfo_t stop = {0};
        if (waitid(P_PID, (id_t)shell, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid)
            kill(shell, SIGKILL);
        is_in_time = clock_ms() < deadline;
        if (!is_in_time)
            kill(lab->inner_init, SIGKILL);
    }
    return is_in_time;
}

static bool start_shell(Start *start) {
    int unsettled[2];
    if (!make_pipe(unsettled, &(Error){0}))
        return false;
    *ARRAY_APPEND(&start->descriptors) = (Inherited){UNSETTLED_DESCRIPTOR, unsettled[1]};
    /* execvp searches the PATH of `environ`. libseccomp allocates, which no helper may. */
    char **own = environ;
    environ = start->lab->environment.items;
    pid_t shell = (withholds(start) ? helper_start_apart : helper_start)(be_shell, start);
    close(unsettled[1]);
    bool has_settled = await_settling(start->lab, shell, unsettled[0]);
    close(unsettled[0]);
    environ = own;
    return shell > 0 && has_settled;
}

bool lab_start(Lab *lab, const Strings *command, bool as_target, Process *process, Error *error) {
    int input[2];
    int output[2][2];
    int status[2];
    if (!make_pipe(input, error) || !make_pipe(output[0], error) || !make_pipe(output[1], error) ||
        !make_pipe(status, error))
        return false;
    lab_end_furnishing(lab);
    if (as_target)
        write_all(input[1], buffer_text(&lab->input), lab->input.length);
    Start start = {
        .lab = lab, .words = command->items, .as_target = as_target, .report = status[1]};
    const int standard[] = {input[0], output[0][1], output[1][1]};
    for (size_t i = 0; i < COUNT_OF(standard); i++)
        *ARRAY_APPEND(&start.descriptors) = (Inherited){(int)i, standard[i]};
    for (size_t i = 0; as_target && i < lab->inherited.count; i++)
        *ARRAY_APPEND(&start.descriptors) = lab->inherited.items[i];
    bool started = start_shell(&start);
    free(start.descriptors.items);
    for (size_t i = 0; i < COUNT_OF(standard); i++)
        close(standard[i]);
    close(status[1]);
    if (as_target && lab->keeps_input_open)
        lab->input_pipe = input[1];
    else
        close(input[1]);
    pid_t *inner_id = ARRAY_APPEND(&lab->own_processes);
    if (!started || read(status[0], inner_id, sizeof *inner_id) != sizeof *inner_id)
        return error_set(error, "cannot start a shell in the lab");
    *process = (Process){.open_streams = 2};
    watch_stream(lab, output[0][0], process, &process->output[0]);
    watch_stream(lab, output[1][0], process, &process->output[1]);
    watch_stream(lab, status[0], process, NULL);
    return true;
}
