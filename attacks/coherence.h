/* Whether the parts of a well-formed scenario fit together. One that does not would be skipped, or
 * judged against no rule, and the run would pass without it. */
#pragma once

#include "attacks/scenario.h"

/* Complaints point at `where`. */
bool route_expect_coherent(const Scenario *scenario, const Route *route, const Node *where,
                           Error *error);
/* Checks that each kind of rule that the scenario names can judge one of its decoys. */
bool scenario_expect_rules_apply(const Scenario *scenario, const Node *node, Error *error);
