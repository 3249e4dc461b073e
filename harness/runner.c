#include "harness/runner.h"

#include "attacks/probe/protocol.h"
#include "harness/diagnosis.h"
#include "harness/results.h"
#include "harness/rounds.h"
#include "policy/match.h"

#include <malloc.h>
#include <stdlib.h>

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

/* The plan is made while the first trial runs, and again if that changes what it was made from. */
typedef struct {
    const Setting *setting;
    const Selection *selection;
    Job *trial; /* until it begins */
    Plan plan;
    bool is_made, is_sound;
    Error *error;
} Planning;

static void make_plan(Planning *planning) {
    if (!planning->is_made)
        planning->is_sound =
            plan_make(&planning->plan, planning->setting, planning->selection, planning->error);
    planning->is_made = true;
}

static Job *begin_trial_then_plan(void *context) {
    Planning *planning = context;
    Job *trial = planning->trial;
    planning->trial = NULL;
    /* A remote machine's trial ends before this is called, and has yet to be noted. */
    if (!trial && planning->selection && !planning->setting->remote)
        make_plan(planning);
    return trial;
}

static char *try_start(Setting *setting, Planning *planning, char **version, long *launches) {
    char *first_failure = NULL;
    /* A wrapper may mount over a path of the policy's, and then insists on a file or on a folder.
     */
    for (Guess guess = GUESS_BY_NAME; guess < GUESS_COUNT; guess++) {
        layout_add_policy(&setting->layout, setting->policy, guess);
        Job job = {.launch = {.asks_version = true}};
        planning->trial = &job;
        pool_drain(setting, 2, begin_trial_then_plan, NULL, planning);
        if (!job.evidence.started || job.evidence.probe_refused) {
            plan_free(&planning->plan);
            planning->is_made = false;
        }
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

char *runner_try_start(Setting *setting, char **version, long *launches) {
    return try_start(setting, &(Planning){.setting = setting}, version, launches);
}

static void judge(const Rounds *rounds, const Check *check, Report *report) {
    const Attempt *control = rounds_attempt(rounds, check, 0);
    Judgement kept = verdict_judge(check, control, rounds_attempt(rounds, check, 1));
    for (long slot = 2; slot <= rounds->options->repeat; slot++) {
        Judgement next = verdict_judge(check, control, rounds_attempt(rounds, check, slot));
        bool replaces = verdict_outweighs(next.verdict, kept.verdict);
        free(replaces ? kept.evidence : next.evidence);
        kept = replaces ? next : kept;
    }
    Result *result = results_add(report, check);
    result->verdict = kept.verdict;
    result->evidence = kept.evidence;
    for (long slot = 1; slot <= rounds->options->repeat; slot++)
        results_note_twin(result, rounds_attempt(rounds, check, slot)->seen);
    if (control->evidence)
        result->control = verdict_describe_control(check, control);
    else if (!rounds_need_control(rounds, check))
        result->control = xstrdup("not needed, since it happened under the target");
}

static void judge_all(const Rounds *rounds, Report *report) {
    FOR_EACH (check, &rounds->plan->skipped) {
        judge(rounds, *check, report);
        if (text_equal((*check)->skip, rounds->setting->probe_refusal))
            strings_add_unique(&report->problems, (*check)->skip);
    }
    FOR_EACH (launch, &rounds->plan->launches)
        FOR_EACH (check, launch)
            judge(rounds, *check, report);
}

bool runner_run(Setting *setting, const RunOptions *options, Report *report, Error *error) {
    long trials = 0;
    Planning planning = {.setting = setting, .selection = &options->selection, .error = error};
    char *failure = try_start(setting, &planning, &report->target.version, &trials);
    if (failure)
        strings_add_owned(&report->problems, failure);
    make_plan(&planning);
    if (planning.is_sound) {
        Rounds rounds = rounds_create(setting, options, &planning.plan);
        if (!failure)
            rounds_launch(&rounds, &report->problems);
        judge_all(&rounds, report);
        report->launches = trials + rounds.launches;
        rounds_free(&rounds);
        results_describe_plan(report, setting->policy, &planning.plan, &options->selection);
    }
    plan_free(&planning.plan);
    /* A large report's text is mapped apart from the heap, so it would not reuse this room. */
    malloc_trim(0);
    return planning.is_sound;
}
