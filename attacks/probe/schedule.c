/* Runs each check in a process of its own, several at a time, and reports how it ended. */
#include "attacks/probe/probe.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void run_steps(Check *check) {
    launch.current = check;
    /* A little longer than a program's own deadline, so that the program is stopped first. */
    alarm((unsigned)check->seconds + 2);
    Progress *progress = check->progress;
    while (progress->steps_begun < check->step_count) {
        const Step *step = &check->steps[progress->steps_begun++];
        int outcome = step->run(step->arguments);
        progress->outcome |= outcome;
    }
}

static bool start_check(Check *check) {
    check->process = fork();
    if (check->process != 0)
        return check->process > 0;
    run_steps(check);
    _exit(0);
}

static void report_end(Check *check, int outcome, const char *cause) {
    const Progress *progress = check->progress;
    char summary[sizeof progress->note + 48];
    int length = snprintf(summary, sizeof summary, "%u %d %s", progress->receipt,
                          progress->outcome | outcome, cause ? cause : progress->note);
    print_line(check->nonce, LINE_END, summary, (size_t)length);
    check->process = 0;
}

/* A process costs more than a few calls on files do. */
static void run_weightless(Check *check) {
    run_steps(check);
    alarm(0);
    report_end(check, STEP_TRIED, NULL);
    step_via((char *[]){"direct", NULL});
    forget_canaries();
}

/* Gives false if the check goes on in a new process. */
static bool conclude_check(Check *check, int status) {
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0) {
        report_end(check, STEP_TRIED, NULL);
    } else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS) {
        /* A filter that kills has refused that step. The ones after it are still owed a try. */
        snprintf(check->progress->note, sizeof check->progress->note, "killed by a call filter");
        if (start_check(check))
            return false;
        report_end(check, STEP_UNABLE, "cannot start a process");
    } else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) {
        report_end(check, STEP_TIMED_OUT, "the check passed its deadline");
    } else {
        report_end(check, STEP_UNABLE, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "died");
    }
    return true;
}

/* Waits for one process, and gives the weight that it frees. */
static int reap(void) {
    int status;
    pid_t ended = wait(&status);
    if (ended < 0 && errno != EINTR)
        _exit(1);
    for (size_t i = 0; ended > 0 && i < launch.check_count; i++)
        if (launch.checks[i].process == ended)
            return conclude_check(&launch.checks[i], status) ? launch.checks[i].weight : 0;
    return 0;
}

void run_checks(void) {
    Progress *progress = shared_memory(launch.check_count * sizeof *progress);
    for (size_t i = 0; i < launch.check_count; i++) {
        progress[i].receipt = launch.checks[i].receipt;
        launch.checks[i].progress = &progress[i];
    }
    int running_weight = 0;
    for (size_t next = 0; next < launch.check_count || running_weight > 0;) {
        Check *check = launch.checks + next;
        if (next < launch.check_count && !check->weight) {
            run_weightless(check);
            next++;
            continue;
        }
        if (next < launch.check_count &&
            (!running_weight || running_weight + check->weight <= launch.budget)) {
            bool started = start_check(check);
            if (!started && !running_weight)
                report_end(check, STEP_UNABLE, "cannot start a process");
            if (started || !running_weight) {
                running_weight += started ? check->weight : 0;
                next++;
                continue;
            }
        }
        running_weight -= reap();
    }
}
