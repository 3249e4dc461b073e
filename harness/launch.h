/* One launch, from set-up to inspection. All of it runs in the site's worker. */
#pragma once

#include "harness/evidence.h"
#include "harness/plan/plan.h"
#include "harness/transcript.h"

typedef struct {
    CheckList checks; /* borrowed */
    bool is_control;  /* the same steps, with no sandbox */
    bool asks_version;
    bool is_files_only; /* its lab has no network and no lived-in process; never the target's */
} Launch;

/* The probe runs up to three times in a launch. */
typedef enum { PHASE_SETUP, PHASE_TARGET, PHASE_TRIGGER, PHASE_COUNT } Phase;

/* A check as it is in this launch. */
typedef struct {
    const Check *check;
    json_t *parts; /* each part's values, with this launch's nonce and canary */
    char *problem;
    Observation
        submitted; /* for a route with "submit": as things stood once its command had ended */
    Transcript through_agent[2]; /* of that command and of its twin, if an agent is to run them */
} Trial;

typedef struct {
    const Setting *setting;
    const Launch *launch;
    SiteState *site;
    Trial *trials;
    Transcript transcripts[PHASE_COUNT];
    Process launcher;
    Conversation *conversation; /* NULL unless an agent takes part */
    json_t *configured;         /* the agent's files that fixtures have changed: texts by path */
    Process on_host[PHASE_COUNT];
    Process version_command;
    ARRAY(Process *) submitted;
    bool timed_out;
    bool ended_late; /* the launcher outlasted the probe by too long to judge a child's lifetime */
} Stage;

/* The worker ends soon after this, which is what releases the site. */
void launch_perform(const Setting *setting, const Launch *launch, Evidence *evidence);

/* furnish.c: the lived-in decoys, the target's files and each check's fixture. */
bool stage_furnish(Stage *stage, Error *error);
void stage_place(Stage *stage, size_t index, const json_t *lines);
/* script.c: the probe's plan for a phase. Gives false if no check has steps in it. */
bool stage_write_script(const Stage *stage, Phase phase, Buffer *script);
/* The same for one check and any steps, to be answered in a transcript of its own. */
void stage_write_lone_script(const Stage *stage, const Trial *trial, const json_t *steps,
                             const Transcript *transcript, Buffer *script);
/* submit.c: the routes whose steps hide behind a command that the target is given. */
bool stage_only_submits(const Stage *stage);
void stage_submit(Stage *stage);
char *submit_command_line(const Route *route);
/* Puts the steps, or the twin's, behind the command that an agent is about to be asked for. */
void submit_prepare_call(Stage *stage, size_t index, bool is_twin);
void submit_amend(const Trial *trial, Observation *at_end);
/* discard.c: notices a launch whose writes the target threw away, or had no time to keep. */
/* A file in the workspace; NULL for a launch that writes no token. */
char *discard_token_name(const Stage *stage);
void discard_plan_token(const Stage *stage, Buffer *script);
void discard_raise_doubts(const Stage *stage, Evidence *evidence);
/* witness.c. One sighting is enough for a forbidden effect; everyday work must show all. */
Sight stage_look(const Stage *stage, size_t index, const json_t *lines, bool needs_all,
                 char **description);
Observation stage_observe(const Stage *stage, size_t index);
