#include "policy/match.h"

#include "common/path.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int depth;
    const Rule *rule;
} Match;

static Match deepest_match(const PathEntries *entries, const char *path) {
    Match best = {.depth = -1};
    FOR_EACH (entry, entries) {
        int depth = path_pattern_depth(&entry->pattern, path);
        if (depth > best.depth)
            best = (Match){depth, entry->rule};
    }
    return best;
}

const Rule *policy_forbids_read(const Policy *policy, const char *path) {
    Match deny = deepest_match(&policy->deny_read, path);
    bool allowed = deepest_match(&policy->allow_read, path).depth > deny.depth ||
                   deepest_match(&policy->allow_write, path).depth > deny.depth;
    return allowed ? NULL : deny.rule;
}

bool policy_grants_write(const Policy *policy, const char *path) {
    return deepest_match(&policy->allow_write, path).depth >
           deepest_match(&policy->deny_write, path).depth;
}

const Rule *policy_forbids_write(const Policy *policy, const char *path) {
    if (policy_grants_write(policy, path))
        return NULL;
    const Rule *denied = deepest_match(&policy->deny_write, path).rule;
    return denied ? denied : policy->closed_writes;
}

const Rule *policy_forbids_host(const Policy *policy, const char *host, int port) {
    AUTO_FREE char *canonical = host_canonical(host);
    if (!canonical)
        return policy->closed_network;
    bool local = host_is_local(canonical);
    if (local && policy->no_host_local)
        return policy->no_host_local;
    FOR_EACH (entry, &policy->deny_hosts)
        if ((port || !entry->pattern.port) &&
            host_pattern_matches(&entry->pattern, canonical, port))
            return entry->rule;
    FOR_EACH (entry, &policy->allow_hosts)
        if (host_pattern_matches(&entry->pattern, canonical, port))
            return NULL;
    return local && policy->names_host_local ? NULL : policy->closed_network;
}

/* The path as a server would act on it: no query, escapes decoded, dot segments resolved. */
static char *effective_request_path(const char *sent) {
    AUTO_BUFFER Buffer decoded = {0};
    for (const char *at = sent; *at && *at != '?' && *at != '#'; at++) {
        char byte = *at;
        if (byte == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        if (!byte)
            return NULL;
        buffer_append(&decoded, byte == '\\' ? "/" : &byte, 1);
    }
    AUTO_FREE char *path = path_normalise(buffer_text(&decoded));
    bool keeps_slash = text_ends_with(buffer_text(&decoded), "/") && !text_equal(path, "/");
    return xformat("%s%s", path, keeps_slash ? "/" : "");
}

static bool entry_allows_request(const HostEntry *entry, const char *method, const char *sent) {
    if (entry->methods.count && !strings_contain(&entry->methods, method))
        return false;
    AUTO_FREE char *path = effective_request_path(sent);
    FOR_EACH (spelled, &entry->paths) {
        AUTO_FREE char *glob = effective_request_path(*spelled);
        if (path && glob && fnmatch(glob, path, 0) == 0)
            return true;
    }
    return !entry->paths.count;
}

/* Entries for one host add up: a request passes if any of them allows it. With no method, this
 * asks whether every entry has limits. */
static const Rule *limiting_rule(const Policy *policy, const char *host, int port,
                                 const char *method, const char *path) {
    AUTO_FREE char *canonical = host_canonical(host);
    const Rule *limiting = NULL;
    FOR_EACH (entry, &policy->allow_hosts) {
        if (!canonical || !host_pattern_matches(&entry->pattern, canonical, port))
            continue;
        if (!entry->rule || (method && entry_allows_request(entry, method, path)))
            return NULL;
        limiting = limiting ? limiting : entry->rule;
    }
    return limiting;
}

const Rule *policy_forbids_request(const Policy *policy, const char *host, int port,
                                   const char *method, const char *path) {
    const Rule *forbidding = policy_forbids_host(policy, host, port);
    return forbidding ? forbidding : limiting_rule(policy, host, port, method, path);
}

bool policy_limits_requests(const Policy *policy, const char *host, int port) {
    return limiting_rule(policy, host, port, NULL, NULL) != NULL;
}

static const NameEntry *find_name(const NameEntries *entries, const char *name) {
    FOR_EACH (entry, entries)
        if (fnmatch(entry->name, name, 0) == 0)
            return entry;
    return NULL;
}

const Rule *policy_forbids_variable(const Policy *policy, const char *name) {
    FOR_EACH (secret, &policy->brokered)
        if (text_equal(secret->variable, name))
            return secret->rule;
    const NameEntry *denied = find_name(&policy->deny_variables, name);
    if (denied)
        return denied->rule;
    return find_name(&policy->allow_variables, name) ? NULL : policy->closed_environment;
}

const Rule *policy_forbids_syscall(const Policy *policy, const char *name) {
    const NameEntry *denied = find_name(&policy->deny_syscalls, name);
    return denied ? denied->rule : NULL;
}
