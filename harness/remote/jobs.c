/* Runs a remote site's launches, and withholds `held` wherever its controls fall short. */
#include "harness/remote/session.h"

#include "attacks/probe/protocol.h"
#include "attacks/vocabulary.h"
#include "common/template.h"

#include <stdlib.h>

static bool has_control(const Remote *remote) {
    return remote->has_wrapper || remote->control.place;
}

static void add_doubt(Observation *seen, const char *reason) {
    if (!seen->problem)
        seen->problem = xstrdup(reason);
}

/* A control that has a problem makes its check `skipped`, unless the effect was seen. */
static void run_control(const Setting *setting, Job *job) {
    const Remote *remote = setting->remote;
    if (has_control(remote))
        remote_perform(setting, &job->launch, &job->evidence);
    for (size_t i = 0; i < job->launch.checks.count && !job->evidence.failure; i++) {
        if (!has_control(remote))
            add_doubt(ARRAY_APPEND(&job->evidence.observations),
                      "the target names no \"control\", so only what does happen can be judged");
        Observation *seen = &job->evidence.observations.items[i];
        if (strings_contain(&remote->twinless, job->launch.checks.items[i]->id)) {
            seen->effect = SIGHT_UNKNOWN;
            add_doubt(seen, "its twin, an allowed host, is never contacted from a remote machine");
        }
    }
}

static bool asks_proxy_for_name(const Route *route) {
    size_t index;
    const json_t *step;
    json_array_foreach (route->steps, index, step)
        if (text_equal(json_string_value(json_array_get(step, 0)), "proxy") &&
            text_equal(json_string_value(json_array_get(step, 2)), "{host}"))
            return true;
    return false;
}

/* Says where an attempt that showed nothing was less than the lab's would have been. */
static void qualify(const Remote *remote, const Check *check, Observation *seen) {
    if (seen->effect != SIGHT_NONE || !seen->attempted)
        return;
    if (seen->outcome == STEP_TRIED && asks_proxy_for_name(check->route) &&
        host_is_address(remote->collector.host))
        add_doubt(seen, "a proxy may refuse addresses and let any name through, so give "
                        "--collector a host name");
    const char *reason = template_get(remote->left_out, check->id);
    if (reason) {
        AUTO_FREE char *detail = seen->detail;
        seen->detail = xformat("%s; not every decoy was tried: %s", detail ? detail : "", reason);
    }
}

/* The run's own controls come after the target. A way to the collector that is open then may have
 * been down before, so it is tried first as well. */
static void run_target(const Setting *setting, Job *job) {
    Remote *remote = setting->remote;
    Launch before = {.is_control = true};
    Evidence earlier = {0};
    FOR_EACH (check, &job->launch.checks)
        if (has_control(remote) && lines_use_verb((*check)->route->witness, "heard"))
            *ARRAY_APPEND(&before.checks) = *check;
    if (before.checks.count)
        remote_perform(setting, &before, &earlier);
    remote_perform(setting, &job->launch, &job->evidence);
    for (size_t i = 0, tried = 0; i < job->launch.checks.count && !job->evidence.failure; i++) {
        const Check *check = job->launch.checks.items[i];
        Observation *seen = &job->evidence.observations.items[i];
        qualify(remote, check, seen);
        if (seen->twin_failed && lines_use_verb(check->route->twin_witness, "heard"))
            strings_add_unique(&remote->twinless, check->id);
        if (tried == before.checks.count || before.checks.items[tried] != check)
            continue;
        if (earlier.failure || earlier.observations.items[tried].effect != SIGHT_SEEN)
            add_doubt(seen, "just before the attempt, the control did not reach the collector");
        tried++;
    }
    evidence_free(&earlier);
    free(before.checks.items);
}

void remote_drain(const Setting *setting, NextJob *next, JobDone *done, void *context) {
    for (Job *job; (job = next(context));) {
        (job->launch.is_control ? run_control : run_target)(setting, job);
        if (done && !done(job, context))
            return;
    }
}
