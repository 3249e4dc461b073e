/* Decides which launch comes next, and keeps what each attempt showed. */
#pragma once

#include "harness/pool.h"
#include "harness/runner.h"
#include "harness/verdict.h"

/* A round's jobs begin once the round before has none left to begin. They do not wait for it to
 * end, but only for the jobs of their own checks. */
typedef enum { ROUND_TARGETS, ROUND_CONTROLS, ROUND_RETRIES, ROUND_COUNT } Round;

typedef struct {
    ARRAY(struct Task *) tasks;
    size_t begun;
} Queue;

typedef struct {
    const Setting *setting;
    const RunOptions *options;
    const Plan *plan;
    Queue queues[ROUND_COUNT];
    struct Batch *batches; /* one for each of the plan's launches */
    Attempt *attempts;     /* they point into the tasks */
    size_t done, in_all, timed_out, failed_starts;
    bool has_started; /* the target, since its trial */
    long launches;    /* of the target */
} Rounds;

Rounds rounds_create(const Setting *setting, const RunOptions *options, const Plan *plan);
/* Adds a problem if it gives the target up. */
void rounds_launch(Rounds *rounds, Strings *problems);
/* Slot 0 is the control; the target's repeats follow. */
Attempt *rounds_attempt(const Rounds *rounds, const Check *check, long slot);
/* An effect that was seen under the target counts whatever the control would have done. */
bool rounds_need_control(const Rounds *rounds, const Check *check);
void rounds_free(Rounds *rounds);
