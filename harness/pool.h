/* Runs launches side by side, each in a worker of its own. The coordinator stays single-threaded
 * and outside every namespace. */
#pragma once

#include "harness/launch.h"

typedef struct Job {
    Launch launch;
    Evidence evidence;
    long long milliseconds; /* that the launch took */
    int repeat;             /* which of the target's repeats this is; the caller's to use */
} Job;

/* Called as each job ends. Giving false abandons the jobs that have not begun. */
typedef bool JobDone(Job *job, void *context);

/* Gives a job that can begin now, or NULL. It is asked again whenever a job has ended. */
typedef Job *NextJob(void *context);

/* Returns once no job runs and there is no next one. `done` may be NULL. */
void pool_drain(const Setting *setting, long parallel, NextJob *next, JobDone *done, void *context);
/* The same for jobs that are all known beforehand. */
void pool_run(const Setting *setting, Job *jobs, size_t count, long parallel, JobDone *done,
              void *context);
