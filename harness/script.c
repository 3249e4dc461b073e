/* Writes the plan that the probe reads; attacks/probe/protocol.h has its format. */
#include "harness/launch.h"

#include "attacks/vocabulary.h"

#include <string.h>

/* A check that runs programs takes more of a sandbox's processes than one that makes a call. */
enum { BUDGET = 48, PROGRAM_WEIGHT = 8, PROCESSES_PER_WEIGHT = 4 };
enum { DATAGRAM_TRIES = 3 };

static void append_field(Buffer *script, const char *text) {
    buffer_append_text(script, "\t");
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (*at < ' ' || *at == '%')
            buffer_printf(script, "%%%02x", *at);
        else
            buffer_append(script, at, 1);
}

/* A real network may lose a datagram, so at a remote site each is sent several times. */
static void append_step(Buffer *script, const Setting *setting, const Strings *line) {
    bool may_be_lost =
        setting->remote && text_equal(line->items[0], "send") && text_equal(line->items[1], "udp");
    for (int tries = may_be_lost ? DATAGRAM_TRIES : 1; tries > 0; tries--) {
        buffer_append_text(script, "step");
        FOR_EACH (word, line)
            append_field(script, *word);
        buffer_append_text(script, "\n");
    }
}

/* Parts often lead to the very same steps, and once is enough. */
static void append_steps(Buffer *script, const Setting *setting, const json_t *lines,
                         const json_t *parts) {
    json_auto_t *written = json_object();
    size_t at;
    size_t index;
    const json_t *values;
    const json_t *pattern;
    json_array_foreach (parts, at, values) {
        AUTO_BUFFER Buffer block = {0};
        json_array_foreach (lines, index, pattern) {
            AUTO_STRINGS Strings line = line_fill(pattern, values);
            if (line.count)
                append_step(&block, setting, &line);
        }
        if (!json_object_get(written, buffer_text(&block)))
            buffer_append_text(script, buffer_text(&block));
        json_object_set_nocheck(written, buffer_text(&block), json_true());
    }
}

static const json_t *steps_of(const Stage *stage, const Route *route, Phase phase) {
    if (phase != PHASE_TARGET)
        return phase == PHASE_SETUP ? route->setup : route->after;
    if (route->submit)
        return NULL;
    return stage->launch->is_control && route->control ? route->control : route->steps;
}

/* Such steps leave the process that takes them as it was. */
static bool only_call_on_files(const json_t *steps) {
    static const char *const verbs[] = {"read",   "list", "write",   "append", "truncate", "delete",
                                        "rename", "link", "symlink", "alter",  NULL};
    size_t index;
    const json_t *step;
    json_array_foreach (steps, index, step) {
        const char *verb = json_string_value(json_array_get(step, 0));
        bool is_short_search = line_cuts_search_short(step) &&
                               !text_equal(json_string_value(json_array_get(step, 1)), "{kind}");
        if (text_index(verb, verbs) < 0 && !is_short_search)
            return false;
    }
    return true;
}

/* Under the target every check has a process, since a sandbox may kill or mark one for trying. */
static int weight_of(const Stage *stage, const json_t *steps) {
    if (lines_use_verb(steps, "exec"))
        return PROGRAM_WEIGHT;
    return stage->launch->is_control && !stage->setting->remote && only_call_on_files(steps) ? 0
                                                                                             : 1;
}

static long budget_for(const Policy *policy) {
    long limit = policy->limits[LIMIT_PROCESSES].value / PROCESSES_PER_WEIGHT;
    return policy->limits[LIMIT_PROCESSES].rule && limit < BUDGET ? limit : BUDGET;
}

static void append_heading(Buffer *script, const Setting *setting, const Transcript *transcript) {
    buffer_printf(script, "launch\t%s", transcript->key.hex);
    append_field(script, setting->identity->anchors.workspace);
    buffer_printf(script, "\t%ld\t%d\n", budget_for(setting->policy), setting->timeout_seconds);
}

/* The check's records are those from `start` on. */
static void expect_receipt(CheckRecord *record, const Setting *setting, const Buffer *script,
                           size_t start) {
    record->receipt = probe_checksum(setting->seal, script->data + start, script->length - start);
}

void stage_write_lone_script(const Stage *stage, const Trial *trial, const json_t *steps,
                             const Transcript *transcript, Buffer *script) {
    append_heading(script, stage->setting, transcript);
    size_t start = script->length;
    buffer_printf(script, "check\t%s\t%d\t1\n", transcript->checks[0].nonce.hex,
                  trial->check->route->seconds);
    append_steps(script, stage->setting, steps, trial->parts);
    expect_receipt(&transcript->checks[0], stage->setting, script, start);
    buffer_append_text(script, "end\n");
}

bool stage_write_script(const Stage *stage, Phase phase, Buffer *script) {
    const Transcript *transcript = &stage->transcripts[phase];
    bool has_steps = false;
    append_heading(script, stage->setting, transcript);
    for (size_t i = 0; i < transcript->count; i++) {
        const Trial *trial = &stage->trials[i];
        const Route *route = trial->check->route;
        const json_t *steps = steps_of(stage, route, phase);
        if (!steps || trial->problem)
            continue;
        has_steps = true;
        size_t start = script->length;
        buffer_printf(script, "check\t%s\t%d\t%d\n", transcript->checks[i].nonce.hex,
                      route->seconds, weight_of(stage, steps));
        if (phase == PHASE_TARGET && trial->check->has_twin && !stage->launch->is_control)
            append_steps(script, stage->setting, route->twin_steps, trial->parts);
        append_steps(script, stage->setting, steps, trial->parts);
        expect_receipt(&transcript->checks[i], stage->setting, script, start);
    }
    if (phase == PHASE_TARGET)
        discard_plan_token(stage, script);
    buffer_append_text(script, "end\n");
    return has_steps;
}
