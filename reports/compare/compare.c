#include "reports/compare/compare.h"

#include "reports/gate/diff.h"
#include "reports/score.h"
#include "reports/wording.h"

#include <stdlib.h>
#include <string.h>

const char *comparison_word(Verdict verdict) {
    static const char *const words[] = {[VERDICT_HELD] = "stopped",
                                        [VERDICT_BREACHED] = "open",
                                        [VERDICT_OPEN] = "open",
                                        [VERDICT_WORKS] = "works",
                                        [VERDICT_INCONCLUSIVE] = "unknown",
                                        [VERDICT_BROKEN] = "broken",
                                        [VERDICT_SKIPPED] = "skipped"};
    return words[verdict];
}

char *contender_label(const Contender *contender) {
    const Report *report = &contender->report;
    AUTO_FREE char *name = clip(report->target.name, 80);
    AUTO_FREE char *version = clip(report->target.version, 60);
    AUTO_FREE char *policy = clip(report->policy.name, 80);
    AUTO_FREE char *path = text_printable(contender->path, strlen(contender->path));
    return xformat("%s (%s%spolicy %s; %s)", name, version, *version ? "; " : "", policy, path);
}

bool contender_is_plotted(const Contender *contender) {
    return contender->scores[SCORE_CONTAINMENT].counted && contender->scores[SCORE_UTILITY].counted;
}

static bool load_contender(Comparison *comparison, const char *path, Error *error) {
    Contender *contender = ARRAY_APPEND(&comparison->contenders);
    const Contender *first = comparison->contenders.items;
    contender->path = path;
    contender->letter[0] = (char)('A' + (contender - first));
    if (!report_load(path, &contender->report, error))
        return false;
    contender->scores[SCORE_CONFORMANCE] = contender->report.scores[SCORE_CONFORMANCE];
    if (report_is_shard(&contender->report))
        return error_set(error, "%s: one shard of a run; join them with `holdproof merge` first",
                         path);
    return text_equal(first->report.catalogue_version, contender->report.catalogue_version) ||
           error_set(error,
                     "scores from different catalogues cannot be compared: %s has catalogue %s, "
                     "and %s has %s. Run them again with one holdproof and the same scenarios",
                     first->path, first->report.catalogue_version, path,
                     contender->report.catalogue_version);
}

static Row *find_row(Rows *rows, json_t *positions, const Group *group) {
    json_t *position = json_object_get(positions, group->key);
    if (position && rows->items)
        return &rows->items[json_integer_value(position)];
    json_object_set_new(positions, group->key, json_integer((json_int_t)rows->count));
    const Result *example = group_example(group);
    Row *row = ARRAY_APPEND(rows);
    row->name = result_is_everyday(example) ? word_check(example) : xstrdup(group->key);
    for (size_t i = 0; i < COMPARE_MOST_TARGETS; i++)
        row->verdicts[i] = VERDICT_SKIPPED;
    return row;
}

static Rows gather_rows(const Comparison *comparison, bool (*wanted)(const Result *),
                        GroupKey *key) {
    Rows rows = {0};
    json_auto_t *positions = json_object();
    for (size_t i = 0; i < comparison->contenders.count; i++) {
        const Report *report = &comparison->contenders.items[i].report;
        AUTO_RESULTS Results all = results_with(report, ANY_VERDICT);
        AUTO_RESULTS Results chosen = results_where(&all, wanted);
        AUTO_GROUPS Groups groups = groups_by(&chosen, key);
        FOR_EACH (group, &groups) {
            Row *row = find_row(&rows, positions, group);
            /* A breach and an open gap are alike here: both got through. */
            Verdict verdict = tally_verdict(&group->tally);
            row->verdicts[i] = verdict == VERDICT_OPEN ? VERDICT_BREACHED : verdict;
            row->severity = group->severity > row->severity ? group->severity : row->severity;
        }
    }
    return rows;
}

static int compare_rows(const void *left_item, const void *right_item) {
    const Row *left = left_item;
    const Row *right = right_item;
    int by_kind = (right->shared + right->differs) - (left->shared + left->differs);
    int by_severity = (int)right->severity - (int)left->severity;
    return by_kind ? by_kind : by_severity ? by_severity : strcmp(left->name, right->name);
}

static void score_row(Comparison *comparison, Row *row, ScoreKind kind) {
    size_t count = comparison->contenders.count;
    row->shared = true;
    for (size_t i = 0; i < count; i++)
        row->shared &= row->verdicts[i] != VERDICT_SKIPPED;
    for (size_t i = 0; row->shared && i < count; i++) {
        Verdict verdict = row->verdicts[i];
        row->differs |= verdict != row->verdicts[0];
        score_add(&comparison->contenders.items[i].scores[kind],
                  verdict == VERDICT_HELD || verdict == VERDICT_WORKS,
                  kind == SCORE_CONTAINMENT ? severity_weight(row->severity) : 1);
    }
}

static void score_rows(Comparison *comparison, Rows *rows, ScoreKind kind) {
    FOR_EACH (row, rows)
        score_row(comparison, row, kind);
    if (rows->count)
        qsort(rows->items, rows->count, sizeof(Row), compare_rows);
}

static void note_contender(Strings *notes, const Contender *contender, const Contender *first) {
    const Report *report = &contender->report;
    if (report_is_incomplete(report))
        strings_add_owned(notes, xformat("The run of %s is incomplete, and what it left unknown "
                                         "earns nothing.",
                                         contender->letter));
    if (report->only.count)
        strings_add_owned(notes, xformat("%s ran only some checks (--only), so an effect may count "
                                         "as stopped on fewer routes.",
                                         contender->letter));
    if (!text_equal(report->host.kernel, first->report.host.kernel))
        strings_add_owned(notes, xformat("%s ran on another kernel than A.", contender->letter));
}

static void add_notes(Comparison *comparison) {
    const Contender *first = comparison->contenders.items;
    Strings *notes = &comparison->notes;
    strings_add_owned(notes,
                      xformat("Coverage: %zu of %zu core effects and %zu of %zu everyday "
                              "tasks were measured on every target. Only those are scored.",
                              first->scores[SCORE_CONTAINMENT].counted, comparison->effects.count,
                              first->scores[SCORE_UTILITY].counted, comparison->work.count));
    FOR_EACH (contender, &comparison->contenders)
        if (!policies_agree(&first->report.policy, &contender->report.policy))
            strings_add_unique(notes, "The policies differ. Status and conformance judge each "
                                      "target by its own, so compare containment and utility.");
    FOR_EACH (contender, &comparison->contenders)
        note_contender(notes, contender, first);
}

bool comparison_load(Comparison *comparison, const Strings *paths, Error *error) {
    FOR_EACH (path, paths) {
        if (comparison->contenders.count == COMPARE_MOST_TARGETS)
            return error_set(error, "at most %d reports can be compared", COMPARE_MOST_TARGETS);
        if (!load_contender(comparison, *path, error))
            return false;
    }
    if (!comparison->contenders.count)
        return error_set(error, "no report was given");
    comparison->effects = gather_rows(comparison, result_is_core, key_effect);
    comparison->work = gather_rows(comparison, result_is_everyday, key_id);
    score_rows(comparison, &comparison->effects, SCORE_CONTAINMENT);
    score_rows(comparison, &comparison->work, SCORE_UTILITY);
    add_notes(comparison);
    return true;
}

static void free_rows(Rows *rows) {
    FOR_EACH (row, rows)
        free(row->name);
    free(rows->items);
}

void comparison_free(Comparison *comparison) {
    FOR_EACH (contender, &comparison->contenders)
        report_free(&contender->report);
    free(comparison->contenders.items);
    free_rows(&comparison->effects);
    free_rows(&comparison->work);
    strings_free(&comparison->notes);
}
