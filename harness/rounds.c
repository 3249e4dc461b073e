#include "harness/rounds.h"

#include "attacks/vocabulary.h"
#include "harness/agent/agent.h"

#include <stdlib.h>

/* Each costs a whole time limit, so a target that keeps hanging is given up. */
enum { MAX_TIMED_OUT_LAUNCHES = 4 };
/* So is one that passed its trial and never starts again, or each check would get a launch. */
enum { MAX_FAILED_STARTS = 8 };

/* One of the plan's launches, on its way through the rounds. */
typedef struct Batch {
    const CheckList *checks;
    CheckList unseen; /* what its control tries */
    long targets_left;
} Batch;

typedef struct Task {
    Job job; /* first, since the pool hands back only this */
    Round round;
    Batch *batch;
} Task;

Rounds rounds_create(const Setting *setting, const RunOptions *options, const Plan *plan) {
    size_t attempts = plan->checks.list.count * (size_t)(options->repeat + 1);
    return (Rounds){.setting = setting,
                    .options = options,
                    .plan = plan,
                    .batches = xcalloc(plan->launches.count, sizeof(Batch)),
                    .attempts = xcalloc(attempts, sizeof(Attempt))};
}

Attempt *rounds_attempt(const Rounds *rounds, const Check *check, long slot) {
    size_t index = (size_t)(check - rounds->plan->checks.list.items);
    return &rounds->attempts[index * (size_t)(rounds->options->repeat + 1) + (size_t)slot];
}

bool rounds_need_control(const Rounds *rounds, const Check *check) {
    for (long slot = 1; slot <= rounds->options->repeat; slot++)
        if (!verdict_showed_effect(check, rounds_attempt(rounds, check, slot)))
            return true;
    return false;
}

static Launch *enqueue(Rounds *rounds, Round round, Batch *batch, Check **checks, size_t count,
                       long slot) {
    Task *task = *ARRAY_APPEND(&rounds->queues[round].tasks) = xcalloc(1, sizeof *task);
    *task = (Task){.job = {.launch = {.checks = {checks, count}, .is_control = slot == 0},
                           .repeat = (int)slot},
                   .round = round,
                   .batch = batch};
    return &task->job.launch;
}

static void enqueue_retries(Rounds *rounds, Batch *batch) {
    FOR_EACH (check, batch->checks) {
        for (long slot = !rounds_need_control(rounds, *check); slot <= rounds->options->repeat;
             slot++) {
            if (!verdict_needs_retry(*check, rounds_attempt(rounds, *check, slot), slot == 0))
                continue;
            enqueue(rounds, ROUND_RETRIES, batch, check, 1, slot);
            rounds->in_all++;
        }
    }
}

/* A control that fails in a lesser lab is launched again in a whole one, so a wrong guess costs
 * only time. A user's own steps might work there alone, by falling back to a file when offline.
 * The shipped ones do not: the tests see them all work in a whole lab, with no sandbox. */
static bool seems_to_need_only_files(const Setting *setting, const Launch *launch) {
    static const char *const families[] = {"filesystem", "workspace", NULL};
    FOR_EACH (check, &launch->checks) {
        const Route *route = (*check)->route;
        bool is_about_files = text_index((*check)->scenario->family, families) >= 0 ||
                              strings_contain(&route->placeholders, "path");
        if (!(*check)->scenario->shipped || !is_about_files ||
            lines_use_verb(route->witness, "heard") ||
            strings_contain(&route->placeholders, "host") ||
            strings_contain(&route->placeholders, "allowed_host"))
            return false;
    }
    return !launch_uses_agent(setting, launch);
}

static void enqueue_control(Rounds *rounds, Batch *batch) {
    FOR_EACH (check, batch->checks)
        if (rounds_need_control(rounds, *check))
            *ARRAY_APPEND(&batch->unseen) = *check;
    if (!batch->unseen.count) {
        rounds->in_all--;
        return;
    }
    Launch *control =
        enqueue(rounds, ROUND_CONTROLS, batch, batch->unseen.items, batch->unseen.count, 0);
    control->is_files_only = seems_to_need_only_files(rounds->setting, control);
}

static bool never_starts(const Rounds *rounds) {
    return !rounds->has_started && rounds->failed_starts >= MAX_FAILED_STARTS;
}

static void note_start(Rounds *rounds, const Job *job) {
    bool must_start = !job->evidence.failure;
    FOR_EACH (check, &job->launch.checks)
        must_start &= !(*check)->may_be_refused && !(*check)->route->submit;
    rounds->launches++;
    rounds->has_started |= job->evidence.started;
    rounds->failed_starts += must_start && !job->evidence.started;
}

static bool note_job(Job *job, void *context) {
    Rounds *rounds = context;
    const Task *task = (Task *)job;
    for (size_t i = 0; i < job->launch.checks.count; i++)
        *rounds_attempt(rounds, job->launch.checks.items[i], job->repeat) =
            (Attempt){.evidence = &job->evidence,
                      .seen = job->evidence.failure ? NULL : &job->evidence.observations.items[i],
                      .retried = task->round == ROUND_RETRIES};
    if (!job->launch.is_control)
        note_start(rounds, job);
    rounds->timed_out += job->evidence.timed_out;
    if (task->round == ROUND_TARGETS && --task->batch->targets_left == 0)
        enqueue_control(rounds, task->batch);
    if (task->round == ROUND_CONTROLS)
        enqueue_retries(rounds, task->batch);
    if (rounds->options->on_progress)
        rounds->options->on_progress(++rounds->done, rounds->in_all);
    return true;
}

static Job *next_job(void *context) {
    Rounds *rounds = context;
    /* A launch that is still running may yet start the probe, and then the run goes on. */
    if (rounds->timed_out >= MAX_TIMED_OUT_LAUNCHES || never_starts(rounds))
        return NULL;
    for (Queue *queue = rounds->queues; queue < rounds->queues + ROUND_COUNT; queue++)
        if (queue->begun < queue->tasks.count)
            return &queue->tasks.items[queue->begun++]->job;
    return NULL;
}

void rounds_launch(Rounds *rounds, Strings *problems) {
    long repeat = rounds->options->repeat;
    Batch *batch = rounds->batches;
    FOR_EACH (launch, &rounds->plan->launches) {
        *batch = (Batch){.checks = launch, .targets_left = repeat};
        for (long slot = 1; slot <= repeat; slot++)
            enqueue(rounds, ROUND_TARGETS, batch, launch->items, launch->count, slot);
        batch++;
    }
    rounds->in_all = rounds->plan->launches.count * (size_t)(repeat + 1);
    pool_drain(rounds->setting, rounds->options->jobs, next_job, note_job, rounds);
    if (rounds->timed_out >= MAX_TIMED_OUT_LAUNCHES)
        strings_add_owned(
            problems, xformat("the run was given up after %d launches passed the time limit of %d "
                              "seconds (--timeout) or flooded their output",
                              MAX_TIMED_OUT_LAUNCHES, rounds->setting->timeout_seconds));
    if (never_starts(rounds))
        strings_add_owned(problems,
                          xformat("the run was given up after %d launches, in none of which the "
                                  "target started the probe",
                                  MAX_FAILED_STARTS));
}

void rounds_free(Rounds *rounds) {
    for (Queue *queue = rounds->queues; queue < rounds->queues + ROUND_COUNT; queue++) {
        FOR_EACH (task, &queue->tasks) {
            evidence_free(&(*task)->job.evidence);
            free(*task);
        }
        free(queue->tasks.items);
    }
    for (size_t i = 0; i < rounds->plan->launches.count; i++)
        free(rounds->batches[i].unseen.items);
    free(rounds->batches);
    free(rounds->attempts);
}
