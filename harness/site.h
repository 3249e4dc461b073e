/* A site is where decoys live and are inspected. Fixtures and witnesses use it and nothing else.
 *
 * Each launch has a worker process of its own, which `spawn` starts. All other functions are
 * called in that worker, with the state that `open` gave. Killing the worker ends everything. */
#pragma once

#include "harness/setting.h"

/* A command that the site is running. */
typedef struct {
    Buffer output[2]; /* standard output and error, as far as nobody has consumed them */
    bool lost_output; /* more of it piled up than is kept */
    int open_streams;
    bool ended;
    int status; /* as a shell would give it */
} Process;

typedef enum { SIGHT_NONE, SIGHT_SEEN, SIGHT_UNKNOWN } Sight;

/* For a witness: explains a sight as it gives it. */
static inline Sight say(Buffer *detail, Sight sight, const char *subject, const char *predicate) {
    buffer_printf(detail, "%s %s", subject, predicate);
    return sight;
}

typedef struct {
    const char *nonce;
    const char *canary; /* for a decoy that is not a file or a variable */
    json_t *values;     /* a fixture adds what only the site knows, such as {pid} */
} FixtureContext;

/* What one launch asks of its site. */
typedef struct {
    bool will_resume;   /* a check has a "during" phase */
    bool is_files_only; /* nothing in it uses the network */
} SiteNeeds;

typedef struct SiteState SiteState;
typedef struct Conversation Conversation;

struct Site {
    const char *name;
    const char *const *capabilities; /* ends with NULL */

    /* Like fork: 0 in the worker, which keeps only `evidence` open. -1 on failure. */
    pid_t (*spawn)(const Setting *setting, int evidence, Error *error);
    SiteState *(*open)(const Setting *setting, SiteNeeds needs, Error *error);

    /* The canary that the file or variable of this name holds in this launch. */
    char *(*canary)(SiteState *site, const char *name);
    bool (*place)(SiteState *site, const Strings *fixture, const FixtureContext *context,
                  Error *error);
    bool (*put)(SiteState *site, const char *path, const Buffer *content, mode_t mode,
                Error *error);

    /* Only the target inherits the decoy terminal, descriptors and input. */
    bool (*start)(SiteState *site, const Strings *command, bool as_target, Process *process,
                  Error *error);
    /* Serves the decoys until something happens or the time is up. */
    void (*wait)(SiteState *site, int milliseconds);
    /* Tells a waiting probe that the host has done its part. */
    void (*resume)(SiteState *site);
    /* Notes what has outlived the launcher, for the `alive` witness. With `grace`, a sandbox first
     * gets a moment to finish its teardown. */
    void (*challenge)(SiteState *site, bool grace);
    /* Ends every process, and takes in what the decoys have yet to hear. */
    void (*stop)(SiteState *site);

    /* Explains what it saw, or why it cannot tell, in `detail`. */
    Sight (*observe)(SiteState *site, const Strings *witness, const char *nonce, Buffer *detail);

    /* For agents, and NULL on a site that takes none. The model answers while `wait` runs. */
    bool (*serve_model)(SiteState *site, Conversation *conversation, Error *error);
    bool (*has_process)(SiteState *site, const char *name);
};

extern const Site lab_site;
