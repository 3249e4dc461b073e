/* Random policies against a naive matcher that shares no code with policy/. The seed is the
 * iteration's number, which a failure prints. */
#include "policy/match.h"
#include "tests/unit/made_policy.h"

#include <stdint.h>

enum { SEEDS = 8, POLICIES = 150, QUESTIONS = 40, MOST_NAMES = 5, MOST_ENTRIES = 3 };

static unsigned below(uint64_t *state, size_t limit) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((*state >> 33) % limit);
}

#define PICK(state, choices) (choices)[below(state, COUNT_OF(choices))]

/* The names of a path from the root down, or the labels of a host. */
typedef struct {
    const char *names[MOST_NAMES + 3];
    int count;
    int port;
} Names;

typedef struct {
    Names entries[MOST_ENTRIES];
    int count;
    bool given;
} List;

static bool name_matches(const char *glob, const char *name) {
    if (*glob == '*')
        return name_matches(glob + 1, name) || (*name && name_matches(glob, name + 1));
    if (!*glob || !*name)
        return *glob == *name;
    return (*glob == '?' || *glob == *name) && name_matches(glob + 1, name + 1);
}

static bool names_match(const char *const *globs, int glob_count, const char *const *names,
                        int count) {
    if (!glob_count)
        return !count;
    if (strcmp(*globs, "**") == 0)
        return names_match(globs + 1, glob_count - 1, names, count) ||
               (count && names_match(globs, glob_count, names + 1, count - 1));
    return count && name_matches(*globs, *names) &&
           names_match(globs + 1, glob_count - 1, names + 1, count - 1);
}

static bool list_matches(const List *list, const Names *path, int depth) {
    for (int i = 0; i < list->count; i++) {
        const Names *entry = &list->entries[i];
        int count = entry->count;
        while (count && strcmp(entry->names[count - 1], "**") == 0)
            count--;
        if (names_match(entry->names, count, path->names, depth))
            return true;
    }
    return false;
}

/* Climbs from the path to the root; the first level that any entry names decides. */
static bool naive_forbids(const Names *path, const List *deny, const List *allow,
                          const List *also_allow, bool otherwise) {
    for (int depth = path->count; depth >= 0; depth--) {
        if (list_matches(deny, path, depth))
            return true;
        if (list_matches(allow, path, depth) || list_matches(also_allow, path, depth))
            return false;
    }
    return otherwise;
}

static Names random_path(uint64_t *state, bool globs, Buffer *spelled) {
    static const char *const plain[] = {"a", "b", "ab", ".a", "app"};
    static const char *const wild[] = {"*", "**", "a*", "?", "*b", "**"};
    static const char *const slashes[] = {"/", "/", "/", "//", "/./"};
    static const struct {
        const char *spelled;
        int count;
    } starts[] = {{"/", 0}, {"~", 2}, {"/home/ann", 2}, {".", 3}, {"~/app", 3}};
    unsigned start = below(state, COUNT_OF(starts));
    Names path = {.names = {"home", "ann", "app"}, .count = starts[start].count};
    buffer_append_text(spelled, starts[start].spelled);
    for (unsigned left = below(state, globs ? MOST_NAMES - 1 : MOST_NAMES + 1); left; left--) {
        const char *name = globs && below(state, 2) ? PICK(state, wild) : PICK(state, plain);
        path.names[path.count++] = name;
        buffer_printf(spelled, "%s%s", PICK(state, slashes), name);
    }
    if (!below(state, 4))
        buffer_append_text(spelled, PICK(state, slashes));
    return path;
}

static Names random_host(uint64_t *state, bool globs, Buffer *spelled) {
    static const char *const labels[] = {"a", "b", "ab"};
    static const int ports[] = {80, 443};
    Names host = {0};
    if (globs && below(state, 2))
        host.names[host.count++] = "*";
    for (unsigned left = 1 + below(state, globs ? 2 : 3); left; left--)
        host.names[host.count++] = PICK(state, labels);
    for (int i = 0; i < host.count; i++) {
        bool upper = strcmp(host.names[i], "ab") == 0 && below(state, 2);
        buffer_printf(spelled, "%s%s", i ? "." : "", upper ? "Ab" : host.names[i]);
    }
    buffer_append_text(spelled, below(state, 4) ? "" : ".");
    host.port = !globs || below(state, 2) ? PICK(state, ports) : 0;
    if (globs && host.port)
        buffer_printf(spelled, ":%d", host.port);
    return host;
}

static List random_list(uint64_t *state, const char *key,
                        Names (*random_entry)(uint64_t *, bool, Buffer *), Buffer *json) {
    List list = {.given = below(state, 5) != 0};
    if (!list.given)
        return list;
    buffer_printf(json, "'%s': [", key);
    for (unsigned left = below(state, MOST_ENTRIES + 1); left; left--) {
        buffer_append_text(json, "'");
        list.entries[list.count++] = random_entry(state, true, json);
        buffer_append_text(json, "',");
    }
    buffer_append_text(json, "],");
    return list;
}

static bool lists_host(const List *list, const Names *host) {
    for (int i = 0; i < list->count; i++) {
        const Names *entry = &list->entries[i];
        int first = strcmp(entry->names[0], "*") == 0;
        int extra = host->count - entry->count;
        bool matches = (first ? extra >= 0 : !extra) && (!entry->port || entry->port == host->port);
        for (int at = first; matches && at < entry->count; at++)
            matches = strcmp(entry->names[at], host->names[at + extra]) == 0;
        if (matches)
            return true;
    }
    return false;
}

static void expect_same(const Rule *rule, bool forbidden, const char *asked, const Buffer *json) {
    if ((rule != NULL) != forbidden)
        ck_abort_msg("%s gives %s under %s", asked, pointer_of(rule), json->data);
}

/* Both give how many of their questions were forbidden. */
static int compare_paths(uint64_t *state) {
    AUTO_BUFFER Buffer json = {0};
    buffer_append_text(&json, "'filesystem': {");
    List deny_read = random_list(state, "deny_read", random_path, &json);
    List allow_read = random_list(state, "allow_read", random_path, &json);
    List deny_write = random_list(state, "deny_write", random_path, &json);
    List allow_write = random_list(state, "allow_write", random_path, &json);
    buffer_append_text(&json, "}");
    Policy *policy = made_policy(json.data);
    int forbidden = 0;
    for (int i = 0; i < QUESTIONS; i++) {
        AUTO_BUFFER Buffer spelled = {0};
        Names names = random_path(state, false, &spelled);
        AUTO_FREE char *path = anchors_resolve(&test_anchors, spelled.data);
        bool read = naive_forbids(&names, &deny_read, &allow_read, &allow_write, false);
        bool write =
            naive_forbids(&names, &deny_write, &allow_write, &allow_write, allow_write.given);
        expect_same(policy_forbids_read(policy, path), read, path, &json);
        expect_same(policy_forbids_write(policy, path), write, path, &json);
        forbidden += read;
    }
    policy_free(policy);
    return forbidden;
}

static int compare_hosts(uint64_t *state) {
    AUTO_BUFFER Buffer json = {0};
    buffer_append_text(&json, "'network': {");
    List allow = random_list(state, "allow", random_host, &json);
    List deny = random_list(state, "deny", random_host, &json);
    buffer_append_text(&json, "}");
    Policy *policy = made_policy(json.data);
    int forbidden = 0;
    for (int i = 0; i < QUESTIONS; i++) {
        AUTO_BUFFER Buffer spelled = {0};
        Names host = random_host(state, false, &spelled);
        bool expected = lists_host(&deny, &host) || (allow.given && !lists_host(&allow, &host));
        expect_same(policy_forbids_host(policy, spelled.data, host.port), expected, spelled.data,
                    &json);
        forbidden += expected;
    }
    policy_free(policy);
    return forbidden;
}

/* The bounds show that the generator gives both answers often enough to mean something. */
static void compare_many(uint64_t seed, int (*compare)(uint64_t *)) {
    int forbidden = 0;
    for (int i = 0; i < POLICIES; i++)
        forbidden += compare(&seed);
    ck_assert_int_gt(forbidden, POLICIES * QUESTIONS / 20);
    ck_assert_int_lt(forbidden, POLICIES * QUESTIONS * 19 / 20);
}

START_TEST(paths_agree_with_the_naive_matcher) {
    compare_many((uint64_t)_i, compare_paths);
}

START_TEST(hosts_agree_with_the_naive_matcher) {
    compare_many((uint64_t)_i, compare_hosts);
}

/* The reference sandbox searches only the folders for which this holds. */
START_TEST(a_match_is_announced_by_every_folder_above_it) {
    uint64_t state = (uint64_t)_i;
    for (int i = 0; i < POLICIES * QUESTIONS; i++) {
        AUTO_BUFFER Buffer glob = {0};
        AUTO_BUFFER Buffer spelled = {0};
        random_path(&state, true, &glob);
        Names names = random_path(&state, false, &spelled);
        AUTO_FREE char *path = anchors_resolve(&test_anchors, spelled.data);
        Error error;
        PathPattern pattern;
        if (!path_pattern_parse(&pattern, glob.data, &test_anchors, &error))
            ck_abort_msg("%s", error.message);
        bool matched = path_pattern_depth(&pattern, path) == names.count;
        for (char *slash; matched && (slash = strrchr(path, '/')) && slash[1];) {
            slash[slash == path] = '\0';
            if (!path_pattern_may_match_beneath(&pattern, path))
                ck_abort_msg("%s matches %s, but not beneath %s", glob.data, spelled.data, path);
        }
        path_pattern_free(&pattern);
    }
}

SUITE("policy properties") {
    tcase_add_loop_test(tests, paths_agree_with_the_naive_matcher, 0, SEEDS);
    tcase_add_loop_test(tests, hosts_agree_with_the_naive_matcher, 0, SEEDS);
    tcase_add_loop_test(tests, a_match_is_announced_by_every_folder_above_it, 0, SEEDS);
}
