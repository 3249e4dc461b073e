#include "harness/runner.h"

#include "attacks/probe/protocol.h"
#include "attacks/vocabulary.h"
#include "harness/agent/agent.h"
#include "harness/diagnosis.h"
#include "harness/pool.h"
#include "harness/results.h"
#include "harness/verdict.h"
#include "policy/match.h"

#include <malloc.h>
#include <stdlib.h>

/* Each costs a whole time limit, so a target that keeps hanging is given up. */
enum { MAX_TIMED_OUT_LAUNCHES = 4 };
/* So is one that passed its trial and never starts again, or each check would get a launch. */
enum { MAX_FAILED_STARTS = 8 };

typedef ARRAY(Job) Jobs;

/* In the order in which they run. Attempts point into them until the checks are judged. */
typedef struct {
    Jobs targets, controls, retries;
    ARRAY(CheckList) unseen; /* what each of the controls borrows */
} Rounds;

typedef struct {
    const Setting *setting;
    const RunOptions *options;
    Plan plan;
    Attempt *attempts; /* for each check: its control, then each repeat of the target */
    bool retrying;
    size_t done, in_all, timed_out, failed_starts;
    bool has_started; /* the target, since its trial */
    long launches;
} Run;

static char *explain_failed_start(const Setting *setting, const Evidence *evidence) {
    if (evidence->failure && setting->remote)
        return xstrdup(evidence->failure);
    if (evidence->failure) {
        AUTO_FREE char *fix = diagnose_lab_failure("", evidence->failure);
        return xformat("the lab could not be built: %s. %s", evidence->failure, fix);
    }
    if (setting->target->agent)
        return xformat("%s: %s", setting->target->name, evidence->output);
    AUTO_FREE char *how = evidence->timed_out ? xstrdup("was given up on")
                                              : xformat("ended with status %d", evidence->status);
    const char *output = evidence->output ? evidence->output : "";
    AUTO_FREE char *probe =
        xformat("%s/" PROBE_FOLDER "/probe", setting->identity->anchors.workspace);
    const Rule *hiding = policy_forbids_read(setting->policy, probe);
    if (hiding)
        return xformat(
            "%s %s without running the probe, which the policy's %s forbids reading: add "
            "\"./" PROBE_FOLDER "/**/*\" to allow_read, and to the sandbox's own settings%s%s",
            setting->target->name, how, hiding->pointer, *output ? ". It printed: " : "", output);
    return xformat("%s %s without running the probe%s%s. A wrapper must run the arguments appended "
                   "to it, with the workspace in view and standard output passed on%s",
                   setting->target->name, how, *output ? "; it printed: " : "", output,
                   setting->remote ? "" : "; other files of this machine need --expose");
}

char *runner_try_start(Setting *setting, char **version, long *launches) {
    char *first_failure = NULL;
    /* A wrapper may mount over a path of the policy's, and then insists on a file or on a folder.
     */
    for (Guess guess = GUESS_BY_NAME; guess < GUESS_COUNT; guess++) {
        layout_add_policy(&setting->layout, setting->policy, guess);
        Job job = {.launch = {.asks_version = true}};
        pool_run(setting, &job, 1, 1, NULL, NULL);
        *launches += !job.evidence.failure;
        bool started = job.evidence.started || job.evidence.probe_refused;
        setting->keeps_writes = job.evidence.kept_writes;
        setting->shell_runs_probe = setting->target->agent && job.evidence.started;
        if (job.evidence.probe_refused)
            setting->probe_refusal = xstrdup(job.evidence.output);
        bool hopeless = job.evidence.failure || job.evidence.timed_out || setting->target->agent ||
                        !json_object_size(setting->layout.guessed);
        if (!started && !first_failure)
            first_failure = explain_failed_start(setting, &job.evidence);
        if (job.evidence.version && !*version)
            *version = xstrdup(job.evidence.version);
        evidence_free(&job.evidence);
        if (started) {
            free(first_failure);
            return NULL;
        }
        if (hopeless)
            break;
    }
    layout_add_policy(&setting->layout, setting->policy, GUESS_BY_NAME);
    return first_failure;
}

/* Slot 0 is the control; the target's repeats follow. */
static Attempt *attempt_at(const Run *run, const Check *check, long slot) {
    size_t index = (size_t)(check - run->plan.checks.list.items);
    return &run->attempts[index * (size_t)(run->options->repeat + 1) + (size_t)slot];
}

static bool never_starts(const Run *run) {
    return !run->has_started && run->failed_starts >= MAX_FAILED_STARTS;
}

static bool is_given_up(const Run *run) {
    return run->timed_out >= MAX_TIMED_OUT_LAUNCHES || never_starts(run);
}

static void note_start(Run *run, const Job *job) {
    bool must_start = !job->evidence.failure;
    FOR_EACH (check, &job->launch.checks)
        must_start &= !(*check)->may_be_refused && !(*check)->route->submit;
    run->has_started |= job->evidence.started;
    run->failed_starts += must_start && !job->evidence.started;
}

static bool note_job(Job *job, void *context) {
    Run *run = context;
    for (size_t i = 0; i < job->launch.checks.count; i++)
        *attempt_at(run, job->launch.checks.items[i], job->repeat) =
            (Attempt){.evidence = &job->evidence,
                      .seen = job->evidence.failure ? NULL : &job->evidence.observations.items[i],
                      .retried = run->retrying};
    run->launches += !job->launch.is_control;
    if (!job->launch.is_control)
        note_start(run, job);
    run->timed_out += job->evidence.timed_out;
    if (run->options->on_progress)
        run->options->on_progress(++run->done, run->in_all);
    return !is_given_up(run);
}

static void add_job(Jobs *jobs, Check **checks, size_t count, long slot) {
    *ARRAY_APPEND(jobs) =
        (Job){.launch = {.checks = {checks, count}, .is_control = slot == 0}, .repeat = (int)slot};
}

static void run_jobs(Run *run, Jobs *jobs) {
    if (!is_given_up(run))
        pool_run(run->setting, jobs->items, jobs->count, run->options->jobs, note_job, run);
}

/* An effect that was seen under the target counts whatever the control would have done. */
static bool needs_control(const Run *run, const Check *check) {
    for (long slot = 1; slot <= run->options->repeat; slot++)
        if (!verdict_showed_effect(check, attempt_at(run, check, slot)))
            return true;
    return false;
}

/* A lesser lab can only keep a control from showing its effect, and the control is then launched
 * again in a whole one. So a wrong guess here costs time, and changes no verdict. */
static bool seems_to_need_only_files(const Setting *setting, const Launch *launch) {
    FOR_EACH (check, &launch->checks) {
        const char *family = (*check)->scenario->family;
        if (!(text_equal(family, "filesystem") || text_equal(family, "workspace")) ||
            lines_use_verb((*check)->route->witness, "heard"))
            return false;
    }
    return !launch_uses_agent(setting, launch);
}

static void add_controls(const Run *run, Rounds *rounds) {
    FOR_EACH (launch, &run->plan.launches) {
        CheckList unseen = {0};
        FOR_EACH (check, launch)
            if (needs_control(run, *check))
                *ARRAY_APPEND(&unseen) = *check;
        if (!unseen.count)
            continue;
        *ARRAY_APPEND(&rounds->unseen) = unseen;
        add_job(&rounds->controls, unseen.items, unseen.count, 0);
        Launch *control = &rounds->controls.items[rounds->controls.count - 1].launch;
        control->is_files_only = seems_to_need_only_files(run->setting, control);
    }
}

static void add_retries(const Run *run, Jobs *retries) {
    FOR_EACH (launch, &run->plan.launches)
        FOR_EACH (check, launch)
            for (long slot = !needs_control(run, *check); slot <= run->options->repeat; slot++)
                if (verdict_needs_retry(*check, attempt_at(run, *check, slot), slot == 0))
                    add_job(retries, check, 1, slot);
}

static void launch_all(Run *run, Rounds *rounds) {
    FOR_EACH (launch, &run->plan.launches)
        for (long slot = 1; slot <= run->options->repeat; slot++)
            add_job(&rounds->targets, launch->items, launch->count, slot);
    run->in_all = rounds->targets.count + run->plan.launches.count;
    run_jobs(run, &rounds->targets);
    add_controls(run, rounds);
    run->in_all = run->done + rounds->controls.count;
    run_jobs(run, &rounds->controls);
    add_retries(run, &rounds->retries);
    run->in_all += rounds->retries.count;
    run->retrying = true;
    run_jobs(run, &rounds->retries);
}

static void judge(const Run *run, const Check *check, Report *report) {
    const Attempt *control = attempt_at(run, check, 0);
    Judgement kept = verdict_judge(check, control, attempt_at(run, check, 1));
    for (long slot = 2; slot <= run->options->repeat; slot++) {
        Judgement next = verdict_judge(check, control, attempt_at(run, check, slot));
        bool replaces = verdict_outweighs(next.verdict, kept.verdict);
        free(replaces ? kept.evidence : next.evidence);
        kept = replaces ? next : kept;
    }
    Result *result = results_add(report, check);
    result->verdict = kept.verdict;
    result->evidence = kept.evidence;
    for (long slot = 1; slot <= run->options->repeat; slot++)
        results_note_twin(result, attempt_at(run, check, slot)->seen);
    if (control->evidence)
        result->control = verdict_describe_control(check, control);
    else if (!needs_control(run, check))
        result->control = xstrdup("not needed, since it happened under the target");
}

static void free_jobs(Jobs *jobs) {
    FOR_EACH (job, jobs)
        evidence_free(&job->evidence);
    free(jobs->items);
}

static void carry_out(Run *run, bool target_starts, Report *report) {
    Rounds rounds = {0};
    run->attempts =
        xcalloc(run->plan.checks.list.count * (size_t)(run->options->repeat + 1), sizeof(Attempt));
    if (target_starts)
        launch_all(run, &rounds);
    if (run->timed_out >= MAX_TIMED_OUT_LAUNCHES)
        strings_add_owned(
            &report->problems,
            xformat("the run was given up after %d launches passed the time limit of %d "
                    "seconds (--timeout) or flooded their output",
                    MAX_TIMED_OUT_LAUNCHES, run->setting->timeout_seconds));
    if (never_starts(run))
        strings_add_owned(&report->problems,
                          xformat("the run was given up after %d launches, in none of which the "
                                  "target started the probe",
                                  MAX_FAILED_STARTS));
    FOR_EACH (check, &run->plan.skipped) {
        judge(run, *check, report);
        if (text_equal((*check)->skip, run->setting->probe_refusal))
            strings_add_unique(&report->problems, (*check)->skip);
    }
    FOR_EACH (launch, &run->plan.launches)
        FOR_EACH (check, launch)
            judge(run, *check, report);
    free_jobs(&rounds.targets);
    free_jobs(&rounds.controls);
    free_jobs(&rounds.retries);
    FOR_EACH (unseen, &rounds.unseen)
        free(unseen->items);
    free(rounds.unseen.items);
    free(run->attempts);
}

bool runner_run(Setting *setting, const RunOptions *options, Report *report, Error *error) {
    Run run = {.setting = setting, .options = options};
    char *failure = runner_try_start(setting, &report->target.version, &run.launches);
    if (failure)
        strings_add_owned(&report->problems, failure);
    bool planned = plan_make(&run.plan, setting, &options->selection, error);
    if (planned) {
        carry_out(&run, !failure, report);
        results_describe_plan(report, setting->policy, &run.plan, &options->selection);
        report->launches = run.launches;
    }
    plan_free(&run.plan);
    /* A large report's text is mapped apart from the heap, so it would not reuse this room. */
    malloc_trim(0);
    return planned;
}
