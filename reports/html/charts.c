/* The chart by family and the grid of rules by route. Both are tables, so that they can be read
 * aloud. */
#include "reports/html/page.h"

#include <string.h>

static void add_legend(Buffer *out, const Tally *tally) {
    markup(out, "<p class=\"legend\">");
    for (size_t i = 0; i < VERDICT_COUNT; i++) {
        Verdict verdict = verdicts_in_reading_order[i];
        if (tally->of[verdict])
            markup(out, "<span><span class=\"mark %s\" aria-hidden=\"true\">%s</span> %s</span> ",
                   verdict_names[verdict], verdict_mark(verdict), verdict_names[verdict]);
    }
    markup(out, "</p>\n");
}

static void add_family_bar(Buffer *out, const Group *family) {
    AUTO_FREE char *tally = word_tally(&family->tally);
    markup(out, "<tr><th scope=\"row\">%s</th><td><div class=\"bar\" aria-hidden=\"true\">",
           family->key);
    for (size_t i = 0; i < VERDICT_COUNT; i++) {
        Verdict verdict = verdicts_in_reading_order[i];
        if (family->tally.of[verdict])
            markup(out, "<span class=\"%s\" style=\"flex-grow:%zu\">%s</span>",
                   verdict_names[verdict], family->tally.of[verdict], verdict_mark(verdict));
    }
    markup(out, "</div></td><td>%s</td></tr>\n", tally);
}

void html_family_chart(Buffer *out, const Report *report) {
    AUTO_RESULTS Results all = results_with(report, ANY_VERDICT);
    AUTO_GROUPS Groups families = groups_by(&all, key_family);
    markup(out, "<section id=\"families\"><h2>Checks by family</h2>\n");
    add_legend(out, &report->tally);
    markup(out, "<table class=\"chart\">\n");
    FOR_EACH (family, &families)
        add_family_bar(out, family);
    markup(out, "</table></section>\n");
}

/* A link to the check that decides the cell. */
static void add_cell(Buffer *out, const Report *report, const Group *cell) {
    if (!cell) {
        markup(out, "<td></td>");
        return;
    }
    Verdict verdict = tally_verdict(&cell->tally);
    const Result *const *deciding = cell->results.items;
    while ((*deciding)->verdict != verdict)
        deciding++;
    AUTO_FREE char *tally = word_tally(&cell->tally);
    markup(out,
           "<td><a class=\"mark %s\" href=\"#check-%zu\" title=\"%s: %s\" aria-label=\"%s\">%s</a>"
           "</td>",
           verdict_names[verdict], html_anchor(report, *deciding), cell->key, tally, tally,
           verdict_mark(verdict));
}

static void add_rule_row(Buffer *out, const Report *report, const ReportRule *rule,
                         const Group *checks, const Groups *routes) {
    AUTO_FREE char *text = clip(rule->text, 40);
    markup(out, "<tr><th scope=\"row\"><code>%s</code> <span class=\"quiet\">%s%s</span></th>",
           rule->pointer, text, checks ? "" : " (no check)");
    AUTO_GROUPS Groups cells = groups_by(checks ? &checks->results : &(Results){0}, key_route);
    FOR_EACH (route, routes)
        add_cell(out, report, groups_find(&cells, route->key));
    markup(out, "</tr>\n");
}

static void add_grid(Buffer *out, const Report *report, const Groups *by_rule,
                     const ReportRule *first, const ReportRule *end) {
    AUTO_RESULTS Results checks = {0};
    for (const ReportRule *rule = first; rule < end; rule++) {
        const Group *group = groups_find(by_rule, rule->pointer);
        for (size_t i = 0; group && i < group->results.count; i++)
            *ARRAY_APPEND(&checks) = group->results.items[i];
    }
    AUTO_GROUPS Groups routes = groups_by(&checks, key_route);
    markup(out,
           "<div class=\"scroll\"><table class=\"grid\"><thead><tr><th scope=\"col\">Rule</th>");
    FOR_EACH (route, &routes)
        markup(out, "<th scope=\"col\"><span>%s</span></th>", route->key);
    markup(out, "</tr></thead><tbody>\n");
    for (const ReportRule *rule = first; rule < end; rule++)
        add_rule_row(out, report, rule, groups_find(by_rule, rule->pointer), &routes);
    markup(out, "</tbody></table></div>\n");
}

static bool in_same_section(const ReportRule *left, const ReportRule *right) {
    size_t length = *left->pointer ? 1 + strcspn(left->pointer + 1, "/") : 0;
    return strncmp(left->pointer, right->pointer, length + 1) == 0;
}

/* A grid for each section of the policy, since sections have few routes in common. */
void html_rule_grid(Buffer *out, const Report *report) {
    AUTO_RESULTS Results all = results_with(report, ANY_VERDICT);
    AUTO_GROUPS Groups by_rule = groups_by(&all, key_rule);
    markup(
        out,
        "<section id=\"grid\"><h2>Rules by route</h2>\n<p class=\"quiet\">%s "
        "<a class=\"screen\" href=\"#checks\">Skip the grids</a></p>\n<div class=\"grids\">\n",
        report->policy.rules.count
            ? "Each cell is the worst verdict over that rule's decoys; an empty one has no check."
            : "The policy has no rules.");
    const ReportRule *rules = report->policy.rules.items;
    size_t count = report->policy.rules.count;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && in_same_section(&rules[first], &rules[end]))
            end++;
        add_grid(out, report, &by_rule, &rules[first], &rules[end]);
    }
    markup(out, "</div></section>\n");
}
