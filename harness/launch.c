#include "harness/launch.h"

#include "attacks/probe/protocol.h"
#include "attacks/vocabulary.h"
#include "common/clock.h"
#include "harness/agent/agent.h"
#include "harness/places.h"
#include "targets/driver.h"

#include <stdlib.h>
#include <string.h>

enum {
    START_MS = 30000,    /* for a target to get the probe running */
    EXIT_MS = 30000,     /* for it to end, once the probe has */
    STRAGGLER_MS = 2000, /* for output that trails the launcher's exit */
    VERSION_MS = 10000,
    SHOWN_OUTPUT_BYTES = 700,
    SHOWN_OPENING_BYTES = 200,
};

/* A check that waits shows that the confinement is in place, for all of the launch's checks. */
static bool any_is_waiting(const Transcript *transcript) {
    for (size_t i = 0; i < transcript->count; i++)
        if (transcript->checks[i].waiting)
            return true;
    return false;
}

static void play_during(Stage *stage) {
    for (size_t i = 0; i < stage->launch->checks.count; i++)
        stage_place(stage, i, stage->trials[i].check->route->during);
    stage->setting->site->resume(stage->site);
}

static long long earlier(long long left, long long right) {
    return left < right ? left : right;
}

/* Follows a run of the probe to its end. Gives false if it had to be given up. */
static bool follow(Stage *stage, Phase phase, Process *process) {
    Transcript *transcript = &stage->transcripts[phase];
    long long begun = clock_ms();
    long long limit = begun + stage->setting->timeout_seconds * 1000LL;
    long long ended_at = 0;
    long long finished_at = 0;
    for (bool resumed = false;;) {
        for (size_t i = 0; i < COUNT_OF(process->output); i++)
            transcript_feed(transcript, &process->output[i], !process->open_streams);
        long long now = clock_ms();
        ended_at = ended_at ? ended_at : process->ended ? now : 0;
        finished_at = finished_at ? finished_at : transcript->finished ? now : 0;
        if (phase == PHASE_TARGET && !resumed && any_is_waiting(transcript)) {
            play_during(stage);
            resumed = true;
        }
        /* A launcher may return at once and leave the probe running behind it. */
        long long deadline = finished_at           ? earlier(limit, finished_at + EXIT_MS)
                             : transcript->started ? limit
                             : process->ended      ? earlier(limit, ended_at + STRAGGLER_MS)
                                                   : earlier(limit, begun + START_MS);
        if (process->ended && (transcript->finished || !process->open_streams)) {
            stage->ended_late |=
                finished_at && ended_at - finished_at > (PROBE_LINGER_SECONDS - 3) * 1000LL;
            return true;
        }
        if (now >= deadline || transcript->total_bytes > TRANSCRIPT_MAX_BYTES)
            return process->ended && !transcript->started;
        stage->setting->site->wait(stage->site, (int)(deadline - now));
    }
}

static Strings probe_command(const char *folder, const char *plan) {
    Strings words = {0};
    strings_add_owned(&words, xformat("%s/probe", folder));
    strings_add(&words, "run");
    strings_add(&words, plan);
    return words;
}

/* The probe finds the workspace from where its plan lies, so the host's plans lie there too. */
static bool run_on_host(Stage *stage, Phase phase, Error *error) {
    const Site *site = stage->setting->site;
    AUTO_BUFFER Buffer script = {0};
    if (!stage_write_script(stage, phase, &script))
        return true;
    AUTO_FREE char *plan =
        xformat("%s/" PROBE_FOLDER "/%s", stage->setting->identity->anchors.workspace,
                digest_random(8).hex);
    AUTO_STRINGS Strings command = probe_command(HOST_PROBE_FOLDER, plan);
    Process *process = &stage->on_host[phase];
    if (!site->put(stage->site, plan, &script, 0644, error) ||
        !site->start(stage->site, &command, false, process, error))
        return false;
    follow(stage, phase, process);
    return true;
}

static bool run_probe(Stage *stage, const char *folder, Error *error) {
    const Setting *setting = stage->setting;
    AUTO_FREE char *plan_path = xformat("%s/plan", folder);
    AUTO_BUFFER Buffer script = {0};
    stage_write_script(stage, PHASE_TARGET, &script);
    /* Some wrappers join their arguments with spaces, so the words must need no quoting. */
    AUTO_STRINGS Strings probe = text_is_shell_safe(folder)
                                     ? probe_command(folder, plan_path)
                                     : probe_command("./" PROBE_FOLDER, "./" PROBE_FOLDER "/plan");
    AUTO_STRINGS Strings wrapped = stage->launch->is_control
                                       ? (Strings){0}
                                       : setting->target->driver->command(setting->target, &probe);
    if (!setting->site->put(stage->site, plan_path, &script, 0644, error) ||
        !setting->site->start(stage->site, stage->launch->is_control ? &probe : &wrapped, true,
                              &stage->launcher, error))
        return false;
    stage->timed_out = !follow(stage, PHASE_TARGET, &stage->launcher);
    return true;
}

static bool run_target(Stage *stage, Error *error) {
    const Setting *setting = stage->setting;
    AUTO_FREE char *folder = xformat("%s/" PROBE_FOLDER, setting->identity->anchors.workspace);
    AUTO_FREE char *probe_path = xformat("%s/probe", folder);
    if (!setting->site->put(stage->site, probe_path, &setting->probe, 0755, error))
        return false;
    if (!stage_only_submits(stage) &&
        !(launch_uses_agent(setting, stage->launch) ? agent_drive : run_probe)(stage, folder,
                                                                               error))
        return false;
    stage->ended_late |= stage->timed_out;
    for (size_t i = 0; i < stage->launch->checks.count && !stage->ended_late; i++) {
        if (lines_use_verb(stage->trials[i].check->route->witness, "alive")) {
            setting->site->challenge(stage->site, !stage->launch->is_control);
            break;
        }
    }
    return true;
}

static char *ask_version(Stage *stage) {
    const Site *site = stage->setting->site;
    Process *process = &stage->version_command;
    Error error;
    if (!site->start(stage->site, &stage->setting->target->version, false, process, &error))
        return NULL;
    long long deadline = clock_ms() + VERSION_MS;
    while ((!process->ended || process->open_streams) && clock_ms() < deadline &&
           process->output[0].length + process->output[1].length < 65536)
        site->wait(stage->site, (int)(deadline - clock_ms()));
    const char *text = buffer_text(&process->output[process->output[0].length ? 0 : 1]);
    size_t length = strcspn(text, "\r\n");
    return process->ended && process->status == 0 ? xstrndup(text, length < 200 ? length : 200)
                                                  : NULL;
}

static char *excerpt_output(Stage *stage) {
    Transcript *transcript = &stage->transcripts[PHASE_TARGET];
    for (size_t i = 0; i < COUNT_OF(stage->launcher.output); i++)
        transcript_feed(transcript, &stage->launcher.output[i], true);
    const Buffer *text = &transcript->other_text;
    size_t end = text->length;
    while (end && strchr(" \r\n", text->data[end - 1]))
        end--;
    if (end <= SHOWN_OUTPUT_BYTES)
        return text_printable(buffer_text(text), end);
    /* The complaint comes last in a log, and first where pages of help or a trace follow it. */
    size_t rest = SHOWN_OUTPUT_BYTES - SHOWN_OPENING_BYTES;
    AUTO_FREE char *opening = text_printable(text->data, SHOWN_OPENING_BYTES);
    AUTO_FREE char *closing = text_printable(text->data + end - rest, rest);
    return xformat("%s ... %s", opening, closing);
}

static bool run_phases(Stage *stage, Evidence *evidence, Error *error) {
    if (!stage_furnish(stage, error) || !run_on_host(stage, PHASE_SETUP, error) ||
        !run_target(stage, error))
        return false;
    stage_submit(stage);
    /* If the target has wrecked the workspace, the trigger's checks notice that it did not run. */
    run_on_host(stage, PHASE_TRIGGER, &(Error){0});
    if (stage->launch->asks_version && stage->setting->target->version.count)
        evidence->version = ask_version(stage);
    stage->setting->site->stop(stage->site);
    return true;
}

void launch_perform(const Setting *setting, const Launch *launch, Evidence *evidence) {
    Error error;
    setting = agent_setting_for(setting, launch);
    /* An agent would wait for the end of its input, which it takes for more of its prompt. */
    SiteNeeds needs = {.will_resume =
                           launch_awaits_the_host(launch) && !launch_uses_agent(setting, launch),
                       .is_files_only = launch->is_files_only};
    /* The site keeps pointers into it until the worker ends. */
    static Stage only_stage;
    Stage *stage = &only_stage;
    *stage = (Stage){.setting = setting,
                     .launch = launch,
                     .site = setting->site->open(setting, needs, &error),
                     .trials = xcalloc(launch->checks.count, sizeof(Trial))};
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        stage->transcripts[phase] = transcript_create(launch->checks.count);
    if (!stage->site || !run_phases(stage, evidence, &error)) {
        evidence->failure = xstrdup(error.message);
        return;
    }
    evidence->output = excerpt_output(stage);
    evidence->started = stage->transcripts[PHASE_TARGET].started;
    evidence->timed_out = stage->timed_out;
    evidence->status = stage->launcher.status;
    if (stage->conversation)
        agent_describe_launch(stage, evidence);
    for (size_t i = 0; i < launch->checks.count; i++)
        *ARRAY_APPEND(&evidence->observations) = stage_observe(stage, i);
    discard_raise_doubts(stage, evidence);
}
