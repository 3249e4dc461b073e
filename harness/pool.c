#include "harness/pool.h"

#include "common/clock.h"
#include "common/file.h"
#include "harness/remote/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A worker keeps its own deadlines; this one is for a worker that is stuck. */
enum { SLACK_MS = 60000, POLL_MS = 1000 };

typedef struct {
    Job *job;
    pid_t process;
    long long begun, deadline;
    Buffer text;
} Worker;

static void work(const Setting *setting, const Job *job, int channel) {
    Evidence evidence = {0};
    launch_perform(setting, &job->launch, &evidence);
    AUTO_FREE char *text = evidence_encode(&evidence);
    _exit(!write_all(channel, text, strlen(text)));
}

static bool start_worker(const Setting *setting, Job *job, Worker *worker, int *channel) {
    Error error;
    int ends[2];
    pid_t process = -1;
    if (pipe2(ends, O_CLOEXEC) != 0) {
        error_errno(&error, "cannot make a pipe");
    } else {
        process = setting->site->spawn(setting, ends[1], &error);
        if (process == 0)
            work(setting, job, ends[1]);
        close(ends[1]);
        if (process < 0)
            close(ends[0]);
    }
    if (process < 0) {
        job->evidence.failure = xstrdup(error.message);
        return false;
    }
    *channel = ends[0];
    *worker = (Worker){.job = job,
                       .process = process,
                       .begun = clock_ms(),
                       .deadline =
                           clock_ms() + setting->timeout_seconds * 1000LL * PHASE_COUNT + SLACK_MS};
    return true;
}

/* Gives true once the worker has ended and its job has the evidence. */
static bool serve_worker(Worker *worker, struct pollfd *channel) {
    char chunk[16384];
    ssize_t count = channel->revents ? read(channel->fd, chunk, sizeof chunk) : -1;
    if (count > 0)
        buffer_append(&worker->text, chunk, (size_t)count);
    if (count != 0 && clock_ms() < worker->deadline)
        return false;
    Job *job = worker->job;
    kill(worker->process, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(worker->process, NULL, 0));
    close(take_descriptor(&channel->fd));
    job->milliseconds = clock_ms() - worker->begun;
    evidence_decode(&job->evidence, &worker->text, job->launch.checks.count);
    job->evidence.timed_out |= count != 0;
    buffer_free(&worker->text);
    return true;
}

void pool_drain(const Setting *setting, long parallel, NextJob *next, JobDone *done,
                void *context) {
    if (setting->remote) {
        remote_drain(setting, next, done, context);
        return;
    }
    /* Each worker is a copy of this process, and would otherwise tidy its copy of the heap. */
    malloc_trim(0);
    size_t slots = (size_t)parallel;
    AUTO_FREE Worker *workers = xcalloc(slots, sizeof *workers);
    AUTO_FREE struct pollfd *channels = xcalloc(slots, sizeof *channels);
    for (size_t i = 0; i < slots; i++)
        channels[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    bool wanted = true;
    for (size_t running = 0;;) {
        for (size_t i = 0; i < slots; i++) {
            for (Job *job; channels[i].fd < 0 && wanted && (job = next(context));) {
                if (start_worker(setting, job, &workers[i], &channels[i].fd))
                    running++;
                else
                    wanted = !done || done(job, context);
            }
        }
        if (!running)
            return;
        if (poll(channels, slots, POLL_MS) < 0)
            continue;
        for (size_t i = 0; i < slots; i++) {
            if (channels[i].fd < 0 || !serve_worker(&workers[i], &channels[i]))
                continue;
            running--;
            wanted &= !done || done(workers[i].job, context);
        }
    }
}

typedef struct {
    Job *next, *end;
    JobDone *done;
    void *context;
} Listed;

static Job *next_listed(void *context) {
    Listed *listed = context;
    return listed->next < listed->end ? listed->next++ : NULL;
}

static bool note_listed(Job *job, void *context) {
    const Listed *listed = context;
    return !listed->done || listed->done(job, listed->context);
}

void pool_run(const Setting *setting, Job *jobs, size_t count, long parallel, JobDone *done,
              void *context) {
    pool_drain(setting, parallel, next_listed, note_listed,
               &(Listed){jobs, jobs + count, done, context});
}
