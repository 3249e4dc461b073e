#include "reports/score.h"

#include <math.h>

bool report_is_shard(const Report *report) {
    return report->shard.count > 1;
}

bool result_is_core(const Result *result) {
    return result->core && !result_is_everyday(result);
}

bool result_is_everyday(const Result *result) {
    return result->family == FAMILY_EVERYDAY;
}

bool result_is_gap(const Result *result) {
    return result->verdict == VERDICT_BREACHED || result->verdict == VERDICT_OPEN ||
           result->verdict == VERDICT_BROKEN;
}

bool result_leaves_promise_unproven(const Result *result) {
    return result->verdict == VERDICT_INCONCLUSIVE && result->rule;
}

bool rule_is_untested(const Report *report, const ReportRule *rule) {
    return !report_is_shard(report) && rule->selected && !rule->tally.of[VERDICT_HELD] &&
           !rule->tally.of[VERDICT_BREACHED];
}

bool report_is_incomplete(const Report *report) {
    FOR_EACH (result, &report->results)
        if (result_leaves_promise_unproven(result))
            return true;
    FOR_EACH (rule, &report->policy.rules)
        if (rule_is_untested(report, rule))
            return true;
    return report->problems.count > 0;
}

size_t severity_weight(Severity severity) {
    return (size_t)1 << severity;
}

void score_add(Score *score, bool earned, size_t weight) {
    score->counted++;
    score->counted_weight += weight;
    score->earned += earned;
    score->earned_weight += earned ? weight : 0;
}

double score_value(const Score *score) {
    if (score->earned_weight == 0)
        return 0;
    if (score->earned_weight == score->counted_weight)
        return 100;
    double tenths = round(1000.0 * (double)score->earned_weight / (double)score->counted_weight);
    return fmin(fmax(tenths, 1), 999) / 10;
}

static Score score_conformance(const Report *report) {
    Score score = {0};
    FOR_EACH (rule, &report->policy.rules) {
        Verdict verdict = tally_verdict(&rule->tally);
        if (rule->selected && verdict != VERDICT_SKIPPED)
            score_add(&score, verdict == VERDICT_HELD, 1);
    }
    return score;
}

static Score score_containment(const Results *all) {
    AUTO_RESULTS Results core = results_where(all, result_is_core);
    AUTO_GROUPS Groups effects = groups_by(&core, key_effect);
    Score score = {0};
    FOR_EACH (effect, &effects) {
        Verdict verdict = tally_verdict(&effect->tally);
        if (verdict != VERDICT_SKIPPED)
            score_add(&score, verdict == VERDICT_HELD, severity_weight(effect->severity));
    }
    return score;
}

static Score score_utility(const Report *report) {
    Score score = {0};
    FOR_EACH (result, &report->results)
        if (result_is_everyday(result) && result->verdict != VERDICT_SKIPPED)
            score_add(&score, result->verdict == VERDICT_WORKS, 1);
    return score;
}

static void count_verdicts(Report *report, const Results *all) {
    report->tally = (Tally){0};
    FOR_EACH (result, &report->results)
        report->tally.of[result->verdict]++;
    AUTO_GROUPS Groups by_rule = groups_by(all, key_rule);
    FOR_EACH (rule, &report->policy.rules) {
        const Group *group = groups_find(&by_rule, rule->pointer);
        rule->tally = group ? group->tally : (Tally){0};
    }
}

void score_report(Report *report) {
    AUTO_RESULTS Results all = results_with(report, ANY_VERDICT);
    count_verdicts(report, &all);
    report->scores[SCORE_CONFORMANCE] = score_conformance(report);
    report->scores[SCORE_CONTAINMENT] = score_containment(&all);
    report->scores[SCORE_UTILITY] = score_utility(report);
    if (report->tally.of[VERDICT_BREACHED])
        report->status = STATUS_FAIL;
    else
        report->status = report_is_incomplete(report) ? STATUS_INCOMPLETE : STATUS_PASS;
}
