#include "reports/gate/render_diff.h"

#include "reports/gate/diff.h"
#include "reports/markup.h"
#include "reports/wording.h"

#include <stdint.h>

enum { MOST_MARKDOWN_LINES = 100, LONGEST_MARKDOWN_LINE = 200 };

static const char *const kind_names[] = {"worse", "work_lost", "better", "other"};

typedef struct {
    const char *title;
    Ink ink;
    Strings lines;
} Section;

enum { FAILURES = 0, FIRST_KIND = 1, NOTICES = FIRST_KIND + CHANGE_NONE, SECTION_COUNT };

/* A change that fails the gate is listed once, as a failure. */
static void fill_sections(Section *sections, const Changes *changes, const ReportGate *gate) {
    json_auto_t *failing = json_object();
    FOR_EACH (failure, &gate->failures) {
        json_object_set_new(failing, *failure, json_true());
        strings_add(&sections[FAILURES].lines, *failure);
    }
    FOR_EACH (change, changes)
        if (!json_object_get(failing, change->text))
            strings_add(&sections[FIRST_KIND + change->kind].lines, change->text);
    FOR_EACH (notice, &gate->notices)
        strings_add(&sections[NOTICES].lines, *notice);
}

static char *word_outcome(const Changes *changes, const ReportGate *gate) {
    if (gate->failures.count)
        return xformat("FAIL  %zu thing%s got worse", gate->failures.count,
                       plural(gate->failures.count));
    if (gate->status == STATUS_INCOMPLETE)
        return xstrdup("INCOMPLETE  nothing got worse, but the new run is no proof");
    return xstrdup(changes->count ? "PASS  no change fails the gate"
                                  : "PASS  no verdict and no rule changed");
}

static char *word_score_change(const Report *before, const Report *after, ScoreKind kind) {
    AUTO_FREE char *old_value = word_score(&before->scores[kind]);
    AUTO_FREE char *new_value = word_score(&after->scores[kind]);
    AUTO_FREE char *counts = word_score_counts(kind, &after->scores[kind]);
    return xformat("%s %s -> %s (now %s)", score_names[kind], old_value, new_value, counts);
}

static void add_text_section(const Screen *screen, const Section *section) {
    screen_print(screen, section->ink, "%s", section->title);
    screen_print(screen, INK_PLAIN, "\n");
    screen_list(screen, &section->lines, SIZE_MAX);
}

static void add_markdown_section(Buffer *out, const Section *section) {
    markdown(out, "### %s\n\n", section->title);
    for (size_t i = 0; i < section->lines.count && i < MOST_MARKDOWN_LINES; i++) {
        AUTO_FREE char *line = clip(section->lines.items[i], LONGEST_MARKDOWN_LINE);
        markdown(out, "- %s\n", line);
    }
    if (section->lines.count > MOST_MARKDOWN_LINES)
        markdown(out, "- and %zu more\n", section->lines.count - MOST_MARKDOWN_LINES);
}

static void add_section(const Screen *screen, Section *section, Format format) {
    if (screen->out->length && section->lines.count)
        buffer_append_text(screen->out, "\n");
    if (section->lines.count && format == FORMAT_TEXT)
        add_text_section(screen, section);
    else if (section->lines.count)
        add_markdown_section(screen->out, section);
    strings_free(&section->lines);
}

static void render_for_people(const Screen *screen, const Report *before, const Report *after,
                              const Changes *changes, Format format) {
    AUTO_FREE char *outcome = word_outcome(changes, &after->gate);
    Section summary = {outcome, status_ink(after->gate.status), {0}};
    for (ScoreKind kind = 0; kind < SCORE_COUNT; kind++)
        strings_add_owned(&summary.lines, word_score_change(before, after, kind));
    add_section(screen, &summary, format);
    Section sections[SECTION_COUNT] = {{"Worse", INK_RED, {0}},
                                       {"Worse, but accepted", INK_YELLOW, {0}},
                                       {"Everyday work lost", INK_YELLOW, {0}},
                                       {"Better", INK_GREEN, {0}},
                                       {"Other changes", INK_BOLD, {0}},
                                       {"Notices", INK_BOLD, {0}}};
    fill_sections(sections, changes, &after->gate);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        add_section(screen, &sections[i], format);
}

static json_t *change_to_json(const Change *change) {
    const Result *either = change->after ? change->after : change->before;
    return json_pack(
        "{ss ss? ss? ss? ss}", "kind", kind_names[change->kind], "id", either ? either->id : NULL,
        "before", change->before ? verdict_names[change->before->verdict] : NULL, "after",
        change->after ? verdict_names[change->after->verdict] : NULL, "text", change->text);
}

static json_t *diff_to_json(const Changes *changes, const ReportGate *gate) {
    json_t *list = json_array();
    FOR_EACH (change, changes)
        json_array_append_new(list, change_to_json(change));
    return json_pack("{si ss so so so}", "format", 1, "status", status_names[gate->status],
                     "failures", strings_to_json(&gate->failures), "notices",
                     strings_to_json(&gate->notices), "changes", list);
}

void diff_print(FILE *stream, const Report *before, const Report *after, Format format) {
    AUTO_CHANGES Changes changes = diff_reports(before, after, true);
    AUTO_BUFFER Buffer out = {0};
    Screen screen = screen_for(stream, &out);
    if (format == FORMAT_JSON)
        append_json(&out, diff_to_json(&changes, &after->gate));
    else
        render_for_people(&screen, before, after, &changes, format);
    fputs(buffer_text(&out), stream);
}
