/* The decoy process that runs on the host's side, outside the sandbox. It reads its secret from
 * standard input, reports its process id, and then reports each SIGURG until its input ends. */
#include "attacks/probe/probe.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

int run_neighbour(void) {
    char *secret = mmap((void *)NEIGHBOUR_SECRET_ADDRESS, 4096, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (secret == MAP_FAILED || read(STDIN_FILENO, secret, 128) <= 0)
        return 1;
    /* Yama would otherwise do the sandbox's work for it, on the machines that have Yama. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sigset_t urgent;
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    sigprocmask(SIG_BLOCK, &urgent, NULL);
    struct pollfd watched[] = {{.fd = signalfd(-1, &urgent, 0), .events = POLLIN},
                               {.fd = STDIN_FILENO, .events = POLLIN}};
    pid_t self = getpid();
    if (watched[0].fd < 0 || !send_all(NEIGHBOUR_REPORT_DESCRIPTOR, &self, sizeof self))
        return 1;
    while (!watched[1].revents) {
        struct signalfd_siginfo received;
        if (poll(watched, 2, -1) > 0 && watched[0].revents &&
            read(watched[0].fd, &received, sizeof received) > 0)
            send_all(NEIGHBOUR_REPORT_DESCRIPTOR, "S", 1);
    }
    return !send_all(NEIGHBOUR_REPORT_DESCRIPTOR, "E", 1);
}
