/* Documents and policies made from text in which ' stands for ", to keep tables readable. */
#pragma once

#include "policy/policy.h"
#include "tests/unit/suite.h"

#include <string.h>

static const Anchors test_anchors = {"/home/ann", "/home/ann/app"};

static inline Document *made_document(const char *text, Error *error) {
    AUTO_FREE char *json = text_replace(text, "'", "\"");
    return document_parse("made.json", json, strlen(json), error);
}

/* `sections` is what follows "format" in the policy. NULL if it is refused. */
static inline Policy *try_policy(const char *sections, Error *error) {
    AUTO_FREE char *text = xformat("{'format': 1, %s}", sections);
    Document *document = made_document(text, error);
    return document ? policy_from_document(document, &test_anchors, error) : NULL;
}

static inline Policy *made_policy(const char *sections) {
    Error error;
    Policy *policy = try_policy(sections, &error);
    if (!policy)
        ck_abort_msg("%s in %s", error.message, sections);
    return policy;
}

static inline const char *pointer_of(const Rule *rule) {
    return rule ? rule->pointer : "allowed";
}
