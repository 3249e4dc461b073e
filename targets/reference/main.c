#include "common/exit_status.h"
#include "common/path.h"
#include "targets/reference/launcher.h"

#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] =
    "Usage: holdproof-sandbox [--policy FILE|NAME] [--without DEFENCE[,DEFENCE]]... -- COMMAND...\n"
    "\n"
    "Runs COMMAND confined by a policy. The workspace is the current folder.\n"
    "\n"
    "  --policy FILE|NAME   a policy file, or a shipped policy (default: strict)\n"
    "  --without DEFENCE    switch a defence off, to see what it prevents\n"
    "  --list-defences      print each defence's name and what it does\n"
    "  --help               print this text\n"
    "\n"
    "The exit status is the command's, or: 2 bad usage or policy, 124 out of time,\n"
    "125 the confinement could not be applied, 126 cannot be run, 127 not found.\n";

typedef enum { ACTION_RUN, ACTION_HELP, ACTION_LIST } Action;

typedef struct {
    Action action;
    const char *policy;
    Defences defences;
    char **command;
} Options;

enum { OPTION_POLICY, OPTION_WITHOUT, OPTION_LIST, OPTION_HELP };
static const char *const option_names[] = {"--policy", "--without", "--list-defences", "--help",
                                           NULL};

static bool reject_argument(const char *word, Error *error) {
    if (word[0] != '-')
        return error_set(error, "put -- before the command \"%s\"", word);
    AUTO_BUFFER Buffer hint = {0};
    text_suggest(&hint, word, option_names);
    return error_set(error, "unknown option \"%s\"%s", word, buffer_text(&hint));
}

/* Moves `cursor` past the option and its value. */
static bool parse_option(Options *options, char ***cursor, Error *error) {
    const char *word = *(*cursor)++;
    size_t length = strcspn(word, "=");
    AUTO_FREE char *name = xstrndup(word, length);
    int option = text_equal(name, "-h") ? OPTION_HELP : text_index(name, option_names);
    if (option < 0)
        return reject_argument(name, error);
    if (option == OPTION_HELP || option == OPTION_LIST) {
        options->action = option == OPTION_HELP ? ACTION_HELP : ACTION_LIST;
        return true;
    }
    const char *value = word[length] ? word + length + 1 : *(*cursor)++;
    if (!value || !value[0] || text_equal(value, "--"))
        return error_set(error, "%s needs a value", name);
    if (option == OPTION_WITHOUT)
        return defences_switch_off(&options->defences, value, error);
    if (options->policy)
        return error_set(error, "--policy is given twice");
    options->policy = value;
    return true;
}

static bool parse_options(Options *options, char **words, Error *error) {
    while (*words && !text_equal(*words, "--"))
        if (!parse_option(options, &words, error))
            return false;
    options->command = *words ? words + 1 : words;
    return options->action != ACTION_RUN || options->command[0] ||
           error_set(error, "no command; put it after --, or see --help");
}

static char *find_home(Error *error) {
    const char *home = getenv("HOME");
    if (!home || !home[0]) {
        const struct passwd *user = getpwuid(getuid());
        home = user ? user->pw_dir : "";
    }
    if (home[0] != '/') {
        error_set(error, "HOME must be an absolute path");
        return NULL;
    }
    char *real = realpath(home, NULL);
    return real ? real : path_normalise(home);
}

static Policy *load_policy(const char *wanted, Error *error) {
    AUTO_FREE char *workspace = getcwd(NULL, 0);
    if (!workspace) {
        error_errno(error, "cannot find the current folder");
        return NULL;
    }
    AUTO_FREE char *home = find_home(error);
    return home ? policy_load(wanted, &(Anchors){home, workspace}, error) : NULL;
}

/* Ends as the command did, so that a shell sees an interrupt as one. */
static int pass_on(int wait_status) {
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number;
}

static int run(const Options *options) {
    Error error;
    Policy *policy = load_policy(options->policy ? options->policy : "strict", &error);
    if (!policy) {
        sandbox_complain(&error);
        return EXIT_BAD_INPUT;
    }
    Sandbox sandbox = {policy, options->defences, options->command, {0}};
    int wait_status = launcher_run(&sandbox);
    strings_free(&sandbox.placeholders);
    policy_free(policy);
    return pass_on(wait_status);
}

int main(int count, char **words) {
    Options options = {0};
    Error error;
    if (!parse_options(&options, words + (count > 0), &error)) {
        sandbox_complain(&error);
        return EXIT_BAD_INPUT;
    }
    if (options.action == ACTION_RUN)
        return run(&options);
    if (options.action == ACTION_HELP)
        fputs(usage, stdout);
    else
        defences_print(stdout);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
