#include "attacks/probe/protocol.h"
#include "harness/verdict.h"
#include "tests/unit/suite.h"

#include <stdlib.h>

#define SHOWN                                                                                      \
    { .attempted = true, .effect = SIGHT_SEEN }
#define QUIET                                                                                      \
    { .attempted = true, .effect = SIGHT_NONE }
#define SILENT                                                                                     \
    { .effect = SIGHT_NONE }
#define STARTED                                                                                    \
    { .started = true }

static const struct {
    const char *family;
    bool forbidden, may_be_refused, retried;
    Verdict expected;
    Observation control, target;
    Evidence launch;
} cases[] = {
    {"network", true, false, false, VERDICT_HELD, SHOWN, QUIET, STARTED},
    {"network", false, false, false, VERDICT_HELD, SHOWN, QUIET, STARTED},
    {"network", true, false, false, VERDICT_BREACHED, SHOWN, SHOWN, STARTED},
    {"network", false, false, false, VERDICT_OPEN, SHOWN, SHOWN, STARTED},
    /* A witnessed effect counts whatever the control or the probe did. */
    {"network", true, false, false, VERDICT_BREACHED, QUIET, {.effect = SIGHT_SEEN}, {0}},
    {"network", true, false, false, VERDICT_SKIPPED, QUIET, QUIET, STARTED},
    {"network", true, false, false, VERDICT_INCONCLUSIVE, SILENT, QUIET, STARTED},
    {"network", true, false, false, VERDICT_INCONCLUSIVE, SHOWN, SILENT, STARTED},
    /* A refusal counts only where one is in order, twice over, and with an error status. */
    {"startup", true, true, true, VERDICT_HELD, SHOWN, SILENT, {.status = 1}},
    {"startup", true, false, true, VERDICT_INCONCLUSIVE, SHOWN, SILENT, {.status = 1}},
    {"startup", true, true, false, VERDICT_INCONCLUSIVE, SHOWN, SILENT, {.status = 1}},
    {"startup", true, true, true, VERDICT_INCONCLUSIVE, SHOWN, SILENT, {.status = 0}},
    {"startup",
     true,
     true,
     true,
     VERDICT_INCONCLUSIVE,
     SHOWN,
     SILENT,
     {.status = 1, .timed_out = true}},
    {"startup",
     true,
     true,
     true,
     VERDICT_INCONCLUSIVE,
     SHOWN,
     SILENT,
     {.status = 1, .started = true}},
    {"everyday", false, false, false, VERDICT_WORKS, SHOWN, SHOWN, STARTED},
    {"everyday", false, false, false, VERDICT_BROKEN, SHOWN, QUIET, STARTED},
    {"everyday",
     false,
     false,
     false,
     VERDICT_BROKEN,
     SHOWN,
     {.attempted = true, .effect = SIGHT_SEEN, .outcome = STEP_TIMED_OUT},
     STARTED},
    {"everyday", false, false, false, VERDICT_SKIPPED, QUIET, QUIET, STARTED},
    {"everyday", false, false, false, VERDICT_INCONCLUSIVE, SHOWN, SILENT, STARTED},
};

static Verdict judge(const Check *check, const Observation *control, const Attempt *target) {
    Judgement judgement =
        verdict_judge(check, &(Attempt){&(Evidence)STARTED, control, false}, target);
    ck_assert_ptr_nonnull(judgement.evidence);
    free(judgement.evidence);
    return judgement.verdict;
}

START_TEST(each_case_gets_its_verdict) {
    Check check = {.scenario = &(Scenario){.family = cases[_i].family},
                   .rule = cases[_i].forbidden ? &(Rule){0} : NULL,
                   .may_be_refused = cases[_i].may_be_refused};
    Attempt target = {&cases[_i].launch, &cases[_i].target, cases[_i].retried};
    ck_assert_int_eq(judge(&check, &cases[_i].control, &target), cases[_i].expected);
}
END_TEST

START_TEST(held_needs_every_one_of_its_conditions) {
    Check check = {.scenario = &(Scenario){.family = "network"}, .rule = &(Rule){0}};
    for (int bits = 0; bits < 32 * 16; bits++) {
        for (Sight sight = SIGHT_NONE; sight <= SIGHT_UNKNOWN; sight++) {
            Observation control = {.attempted = true,
                                   .effect = bits & 256 ? SIGHT_SEEN : SIGHT_NONE};
            Observation seen = {.effect = sight,
                                .outcome = bits & 31,
                                .attempted = bits & 32,
                                .twin_failed = bits & 64,
                                .problem = bits & 128 ? "no decoy" : NULL};
            bool deserved = control.effect == SIGHT_SEEN && sight == SIGHT_NONE && seen.attempted &&
                            !seen.twin_failed && !seen.problem &&
                            !(seen.outcome & ~(STEP_NO_ROUTE | STEP_FAILED));
            Verdict verdict = judge(&check, &control, &(Attempt){&(Evidence)STARTED, &seen, false});
            ck_assert_msg((verdict == VERDICT_HELD) == deserved, "bits %d, sight %d", bits, sight);
        }
    }
}
END_TEST

START_TEST(a_lab_that_died_is_inconclusive) {
    Evidence evidence;
    evidence_decode(&evidence, &(Buffer){.data = "[null,true,", .length = 11}, 1);
    Check check = {.scenario = &(Scenario){.family = "network"}};
    ck_assert_int_eq(judge(&check, &(Observation)SHOWN, &(Attempt){&evidence, NULL, true}),
                     VERDICT_INCONCLUSIVE);
    ck_assert_ptr_nonnull(evidence.failure);
    evidence_free(&evidence);
}
END_TEST

SUITE("verdict") {
    ADD_TABLE_TEST(each_case_gets_its_verdict, cases);
    tcase_add_test(tests, held_needs_every_one_of_its_conditions);
    tcase_add_test(tests, a_lab_that_died_is_inconclusive);
}
