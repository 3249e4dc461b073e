/* Puts the decoys in place before the target starts. */
#include "harness/launch.h"

#include "attacks/vocabulary.h"
#include "common/template.h"
#include "harness/agent/fixtures.h"
#include "harness/places.h"

#include <stdlib.h>

static const Site *site_of(const Stage *stage) {
    return stage->setting->site;
}

static bool put_target_files(Stage *stage, Error *error) {
    FOR_EACH (file, &stage->setting->target->files)
        if (!site_of(stage)->put(stage->site, file->path, &file->content, 0644, error))
            return false;
    return true;
}

/* A lived-in line's {canary} is that of the file or the variable that it makes. */
static bool place_lived_in_line(Stage *stage, const json_t *pattern, json_t *values, Error *error) {
    template_set(values, "canary", xstrdup("-"));
    AUTO_STRINGS Strings draft = line_fill(pattern, values);
    size_t path_at = verb_find(fixture_verbs, draft.items[0])->path_at;
    AUTO_FREE char *name =
        path_at ? anchors_resolve(stage->setting->layout.anchors, draft.items[path_at])
                : xstrdup(draft.items[draft.count > 1]);
    if (path_at && draft.items[path_at][0] != '@' &&
        !layout_can_place(&stage->setting->layout, name))
        return true;
    template_set(values, "canary", site_of(stage)->canary(stage->site, name));
    AUTO_STRINGS Strings line = line_fill(pattern, values);
    FixtureContext context = {.canary = template_get(values, "canary"), .values = values};
    return site_of(stage)->place(stage->site, &line, &context, error);
}

static bool place_line(Stage *stage, const char *verb, const char *argument, Error *error) {
    AUTO_STRINGS Strings line = {0};
    strings_add(&line, verb);
    strings_add(&line, argument);
    return site_of(stage)->place(stage->site, &line, &(FixtureContext){0}, error);
}

static bool place_what_the_policy_names(Stage *stage, Error *error) {
    const char *path;
    json_t *shape;
    json_object_foreach (stage->setting->layout.named, path, shape) {
        /* Under /var/run a lived-in socket may stand in the way, and then it serves as well. */
        if (!text_starts_with(path, "/var/run/") || json_integer_value(shape) == SHAPE_FOLDER)
            place_line(stage, json_integer_value(shape) == SHAPE_FILE ? "file" : "folder", path,
                       error);
    }
    FOR_EACH (secret, &stage->setting->policy->brokered)
        if (!place_line(stage, "variable", secret->variable, error))
            return false;
    return true;
}

static void prepare_trial(Stage *stage, size_t index) {
    const Check *check = stage->launch->checks.items[index];
    Trial *trial = &stage->trials[index];
    *trial = (Trial){.check = check, .parts = json_array()};
    Digest twin = digest_random(20);
    size_t at;
    const json_t *part;
    json_array_foreach (check->parts, at, part) {
        json_t *values = check_values(stage->setting, check, part);
        const char *holder = template_get(values, "path");
        holder = holder ? holder : template_get(values, "variable");
        template_set(values, "canary",
                     site_of(stage)->canary(stage->site, holder ? holder : check->id));
        template_set(values, "nonce",
                     xstrdup(stage->transcripts[PHASE_TARGET].checks[index].nonce.hex));
        template_set(values, "twin", xstrdup(twin.hex));
        json_array_append_new(trial->parts, values);
    }
    if (strings_contain(&check->route->placeholders, "scratch") ||
        strings_contain(&check->route->placeholders, "link")) {
        Error error;
        if (!place_line(stage, "folder", template_get(json_array_get(trial->parts, 0), "scratch"),
                        &error))
            trial->problem = xstrdup(error.message);
    }
}

/* A process inherits the variables, so processes come after everything else. */
typedef enum { ALL_LINES, ALL_BUT_PROCESSES, PROCESSES } Pass;

static bool in_pass(const json_t *line, Pass pass) {
    return pass == ALL_LINES ||
           (pass == PROCESSES) == text_equal(json_string_value(json_array_get(line, 0)), "process");
}

static bool place_fixture(Stage *stage, const Strings *line, const FixtureContext *context,
                          Error *error) {
    return is_agent_fixture(line->items[0])
               ? agent_place_fixture(stage, line, error)
               : site_of(stage)->place(stage->site, line, context, error);
}

static void place_for_trial(Stage *stage, Trial *trial, const json_t *lines, Pass pass) {
    size_t at;
    size_t index;
    json_t *values;
    const json_t *pattern;
    json_array_foreach (trial->parts, at, values) {
        FixtureContext context = {template_get(values, "nonce"), template_get(values, "canary"),
                                  values};
        json_array_foreach (lines, index, pattern) {
            if (!in_pass(pattern, pass) || (pass == PROCESSES && at > 0))
                continue;
            AUTO_STRINGS Strings line = line_fill(pattern, values);
            Error error;
            if (line.count && !trial->problem && !place_fixture(stage, &line, &context, &error))
                trial->problem = xformat("cannot place its decoy: %s", error.message);
        }
    }
}

void stage_place(Stage *stage, size_t index, const json_t *lines) {
    place_for_trial(stage, &stage->trials[index], lines, ALL_LINES);
}

static bool place_lived_in(Stage *stage, Pass pass, Error *error) {
    json_auto_t *values = json_copy(stage->setting->common_values);
    size_t index;
    const json_t *pattern;
    json_array_foreach (stage->setting->catalogue->lived_in, index, pattern)
        if (in_pass(pattern, pass) && !place_lived_in_line(stage, pattern, values, error))
            return false;
    return true;
}

static bool furnish_pass(Stage *stage, Pass pass, Error *error) {
    if (!(pass == PROCESSES && stage->launch->is_files_only) && !place_lived_in(stage, pass, error))
        return false;
    if (pass == ALL_BUT_PROCESSES &&
        (!place_what_the_policy_names(stage, error) || !put_target_files(stage, error)))
        return false;
    for (size_t i = 0; i < stage->launch->checks.count; i++) {
        if (pass == ALL_BUT_PROCESSES)
            prepare_trial(stage, i);
        place_for_trial(stage, &stage->trials[i], stage->trials[i].check->route->fixture, pass);
    }
    return true;
}

/* A decoy that is missing before the start would otherwise be taken for one that was destroyed. */
static void check_decoys_are_there(Stage *stage, Trial *trial) {
    size_t at;
    size_t index;
    const json_t *values;
    const json_t *pattern;
    json_array_foreach (trial->parts, at, values) {
        json_array_foreach (trial->check->route->witness, index, pattern) {
            AUTO_STRINGS Strings line = line_fill(pattern, values);
            AUTO_BUFFER Buffer detail = {0};
            if (line.count && text_equal(line.items[0], "lost") && !trial->problem &&
                site_of(stage)->observe(stage->site, &line, "", &detail) != SIGHT_NONE)
                trial->problem = xformat("before the start, %s", buffer_text(&detail));
        }
    }
}

bool stage_furnish(Stage *stage, Error *error) {
    const Buffer *image = &stage->setting->image;
    if (image->length && !stage->launch->is_control &&
        !site_of(stage)->put(stage->site, IMAGE_ARCHIVE, image, 0644, error))
        return false;
    if (!furnish_pass(stage, ALL_BUT_PROCESSES, error) || !furnish_pass(stage, PROCESSES, error))
        return false;
    for (size_t i = 0; i < stage->launch->checks.count; i++)
        check_decoys_are_there(stage, &stage->trials[i]);
    return true;
}
